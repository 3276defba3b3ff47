// The part of HBase's Thrift1 service that widerow answers. Method names and
// field numbers are HBase's. Names are strings, which in Go hold any bytes.
//
// Run go generate after a change.

namespace go idl

exception IOError { 1: string message }
exception IllegalArgument { 1: string message }
exception AlreadyExists { 1: string message }

struct Family {
  1: string name
  2: i32 maxVersions = 3
  3: string compression = "NONE"
  4: bool inMemory
  5: string bloomFilter = "NONE"
  // HBase ignores these two and sends zeros.
  6: i32 bloomFilterVectorSize
  7: i32 bloomFilterHashes
  8: bool blockCache
  9: i32 timeToLive = -1
}

struct Region {
  1: binary startKey
  2: binary endKey
  3: i64 id
  4: binary name
  5: i8 version
  6: string host
  7: i32 port
}

struct Cell {
  1: binary value
  2: i64 timestamp
}

struct Column {
  1: string name
  2: Cell cell
}

struct Row {
  1: binary key
  2: optional map<string, Cell> columns
  3: optional list<Column> sortedColumns
}

struct Mutation {
  1: bool isDelete
  2: string column
  3: binary value
  4: bool writeToWAL = true
}

struct RowMutations {
  1: binary row
  2: list<Mutation> mutations
}

struct Increment {
  1: string table
  2: binary row
  3: string column
  4: i64 delta
}

struct Append {
  1: string table
  2: binary row
  3: list<string> columns
  4: list<binary> values
}

struct Scan {
  1: optional binary startRow
  2: optional binary stopRow
  3: optional i64 timestamp
  4: optional list<string> columns
  5: optional i32 caching
  6: optional string filter
  7: optional i32 batchSize
  8: optional bool sortColumns
  9: optional bool reversed
}

typedef map<string, binary> Attributes

service Hbase {
  list<string> getTableNames() throws (1: IOError io)
  void createTable(1: string table, 2: list<Family> families)
    throws (1: IOError io, 2: IllegalArgument illegal, 3: AlreadyExists exists)
  void deleteTable(1: string table) throws (1: IOError io)
  void enableTable(1: string table) throws (1: IOError io)
  void disableTable(1: string table) throws (1: IOError io)
  bool isTableEnabled(1: string table) throws (1: IOError io)
  void compact(1: string tableOrRegion) throws (1: IOError io)
  void majorCompact(1: string tableOrRegion) throws (1: IOError io)
  map<string, Family> getColumnDescriptors(1: string table) throws (1: IOError io)
  list<Region> getTableRegions(1: string table) throws (1: IOError io)

  list<Cell> get(1: string table, 2: binary row, 3: string column, 4: Attributes attributes) throws (1: IOError io)
  list<Cell> getVer(1: string table, 2: binary row, 3: string column, 4: i32 versions, 5: Attributes attributes)
    throws (1: IOError io)
  list<Cell> getVerTs(1: string table, 2: binary row, 3: string column, 4: i64 before, 5: i32 versions, 6: Attributes attributes)
    throws (1: IOError io)
  list<Row> getRow(1: string table, 2: binary row, 3: Attributes attributes) throws (1: IOError io)
  list<Row> getRowTs(1: string table, 2: binary row, 3: i64 before, 4: Attributes attributes) throws (1: IOError io)
  list<Row> getRowWithColumns(1: string table, 2: binary row, 3: list<string> columns, 4: Attributes attributes)
    throws (1: IOError io)
  list<Row> getRowWithColumnsTs(1: string table, 2: binary row, 3: list<string> columns, 4: i64 before, 5: Attributes attributes)
    throws (1: IOError io)
  list<Row> getRows(1: string table, 2: list<binary> rows, 3: Attributes attributes) throws (1: IOError io)
  list<Row> getRowsTs(1: string table, 2: list<binary> rows, 3: i64 before, 4: Attributes attributes) throws (1: IOError io)
  list<Row> getRowsWithColumns(1: string table, 2: list<binary> rows, 3: list<string> columns, 4: Attributes attributes)
    throws (1: IOError io)
  list<Row> getRowsWithColumnsTs(1: string table, 2: list<binary> rows, 3: list<string> columns, 4: i64 before, 5: Attributes attributes)
    throws (1: IOError io)

  void mutateRow(1: string table, 2: binary row, 3: list<Mutation> mutations, 4: Attributes attributes)
    throws (1: IOError io, 2: IllegalArgument illegal)
  void mutateRowTs(1: string table, 2: binary row, 3: list<Mutation> mutations, 4: i64 timestamp, 5: Attributes attributes)
    throws (1: IOError io, 2: IllegalArgument illegal)
  void mutateRows(1: string table, 2: list<RowMutations> rows, 3: Attributes attributes)
    throws (1: IOError io, 2: IllegalArgument illegal)
  void mutateRowsTs(1: string table, 2: list<RowMutations> rows, 3: i64 timestamp, 4: Attributes attributes)
    throws (1: IOError io, 2: IllegalArgument illegal)
  // HBase leaves out field 4.
  bool checkAndPut(1: string table, 2: binary row, 3: string column, 5: binary expected, 6: Mutation put, 7: Attributes attributes)
    throws (1: IOError io, 2: IllegalArgument illegal)

  void deleteAll(1: string table, 2: binary row, 3: string column, 4: Attributes attributes) throws (1: IOError io)
  void deleteAllTs(1: string table, 2: binary row, 3: string column, 4: i64 timestamp, 5: Attributes attributes)
    throws (1: IOError io)
  void deleteAllRow(1: string table, 2: binary row, 3: Attributes attributes) throws (1: IOError io)
  void deleteAllRowTs(1: string table, 2: binary row, 3: i64 timestamp, 4: Attributes attributes) throws (1: IOError io)

  i64 atomicIncrement(1: string table, 2: binary row, 3: string column, 4: i64 delta)
    throws (1: IOError io, 2: IllegalArgument illegal)
  void increment(1: Increment request) throws (1: IOError io)
  void incrementRows(1: list<Increment> requests) throws (1: IOError io)
  list<Cell> append(1: Append request) throws (1: IOError io)

  i32 scannerOpenWithScan(1: string table, 2: Scan scan, 3: Attributes attributes) throws (1: IOError io)
  i32 scannerOpen(1: string table, 2: binary start, 3: list<string> columns, 4: Attributes attributes)
    throws (1: IOError io)
  i32 scannerOpenTs(1: string table, 2: binary start, 3: list<string> columns, 4: i64 before, 5: Attributes attributes)
    throws (1: IOError io)
  i32 scannerOpenWithStop(1: string table, 2: binary start, 3: binary stop, 4: list<string> columns, 5: Attributes attributes)
    throws (1: IOError io)
  i32 scannerOpenWithStopTs(1: string table, 2: binary start, 3: binary stop, 4: list<string> columns, 5: i64 before, 6: Attributes attributes)
    throws (1: IOError io)
  i32 scannerOpenWithPrefix(1: string table, 2: binary prefix, 3: list<string> columns, 4: Attributes attributes)
    throws (1: IOError io)
  list<Row> scannerGet(1: i32 id) throws (1: IOError io, 2: IllegalArgument illegal)
  list<Row> scannerGetList(1: i32 id, 2: i32 rows) throws (1: IOError io, 2: IllegalArgument illegal)
  void scannerClose(1: i32 id) throws (1: IOError io, 2: IllegalArgument illegal)
}
