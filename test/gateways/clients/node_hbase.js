// Does what the npm client documents: node node_hbase.js PORT TABLE.
const assert = require("node:assert/strict");
const process = require("node:process");
const { promisify } = require("node:util");
const hbase = require("hbase");

const [port, name] = process.argv.slice(2);
const client = hbase({ host: "127.0.0.1", port });
const table = client.table(name);

const call = (target, method, ...args) => promisify(target[method]).apply(target, args);
const values = (cells) => cells.map((cell) => cell.$);
const keys = (cells) => [...new Set(cells.map((cell) => cell.key))];
const scan = (options) => call(table, "scan", options);

async function serverInformation() {
  assert.equal((await call(client, "version")).REST, "0.0.3");
  assert.match((await call(client, "version_cluster")).Version, /^2\.6\./);
  const status = await call(client, "status_cluster");
  assert.equal(status.LiveNodes.length, 1);
  assert.deepEqual(status.DeadNodes, []);
}

async function createAndAlter() {
  assert.equal(await call(table, "exists"), false);
  assert.equal(await call(table, "create", "d"), true);
  assert.equal(await call(table, "exists"), true);
  assert.ok((await call(client, "tables")).some((listed) => listed.name === name));

  await call(table, "update", { ColumnSchema: [{ name: "h", VERSIONS: "5" }] });
  const schema = await call(table, "schema");
  assert.deepEqual(schema.ColumnSchema.map((f) => `${f.name} ${f.VERSIONS}`), ["d 1", "h 5"]);
  const { Region } = await call(table, "regions");
  assert.deepEqual(Region.map((region) => [region.startKey, region.endKey]), [["", ""]]);
}

async function putAndGet() {
  const row = table.row("用户/1, a+b");
  assert.equal(await call(row, "exists"), false);
  await call(row, "put", "d:名字", "张三");
  await call(row, "put", ["d:a", "d:b"], ["1", "2"], [10, 20]);
  assert.equal(await call(row, "exists"), true);
  assert.equal(await call(row, "exists", "d:none"), false);
  assert.deepEqual(values(await call(row, "get")), ["1", "2", "张三"]);
  assert.deepEqual(values(await call(row, "get", "d:名字")), ["张三"]);
  assert.deepEqual(await call(row, "get", ["d:a", "d:b"]), [
    { column: "d:a", timestamp: 10, $: "1" },
    { column: "d:b", timestamp: 20, $: "2" },
  ]);
  await assert.rejects(call(table.row("nobody"), "get"), { code: 404 });
}

async function versions() {
  const row = table.row("history");
  await call(row, "put", [10, 20, 30].map((timestamp) => ({ column: "h:v", timestamp, $: `at ${timestamp}` })));
  assert.deepEqual(values(await call(row, "get", "h:v")), ["at 30"]);
  assert.deepEqual(values(await call(row, "get", "h:v", { v: 2 })), ["at 30", "at 20"]);
  assert.deepEqual(values(await call(row, "get", "h:v", { start: 10, end: 30, v: 5 })), ["at 20", "at 10"]);
  const history = { startRow: "history", endRow: "i" };
  assert.deepEqual(values(await scan({ ...history, maxVersions: 1 })), ["at 30"]);
  assert.deepEqual(values(await scan({ ...history, startTime: 20, endTime: 30 })), ["at 20"]);
}

async function scans() {
  const rows = ["row1", "row2", "row3"];
  await call(table.row(), "put", rows.flatMap((key) => ["d:x", "d:y"].map((column) => ({ key, column, $: key + column }))));
  assert.deepEqual(keys(await call(table.row("row*"), "get")), rows);
  assert.deepEqual(values(await call(table.row("row*"), "get", "d:y")), rows.map((key) => `${key}d:y`));
  assert.deepEqual(keys(await scan({ startRow: "row2", endRow: "row3", batch: 1 })), ["row2"]);
  assert.deepEqual(values(await scan({ column: ["d:x"] })), rows.map((key) => `${key}d:x`));

  const rowFilter = (op, type, value) => ({ type: "RowFilter", op, comparator: { type, value } });
  const filters = [rowFilter("EQUAL", "RegexStringComparator", "^row"), rowFilter("NOT_EQUAL", "BinaryComparator", "row2")];
  assert.deepEqual(keys(await scan({ filter: { type: "FilterList", op: "MUST_PASS_ALL", filters } })), ["row1", "row3"]);
  assert.deepEqual(keys(await scan({ startRow: "row", filter: { type: "PageFilter", value: "2" } })), ["row1", "row2"]);

  const streamed = await table.scan({ startRow: "row", endRow: "rox", batch: 4 }).toArray();
  assert.equal(streamed.length, 6);
}

async function deletes() {
  await call(table.row("row1"), "delete", "d:x");
  assert.deepEqual(values(await call(table.row("row1"), "get")), ["row1d:y"]);
  await call(table.row("row2"), "delete", ["d:x", "d:y"]);
  await call(table.row("row3"), "delete");
  assert.deepEqual(keys(await call(table.row("row*"), "get")), ["row1"]);
  await call(table, "delete");
  assert.equal(await call(table, "exists"), false);
}

async function main() {
  for (const step of [serverInformation, createAndAlter, putAndGet, versions, scans, deletes]) {
    await step();
  }
  process.stdout.write("all done\n");
}

main();
