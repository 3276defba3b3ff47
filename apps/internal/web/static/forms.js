// Small comforts for forms. They all work without this script.

// The second click of a double click can land on the next page, and press a button there.
document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target instanceof Element && event.target.closest("form button, summary.button")) {
    event.preventDefault();
  }
});

// Sending one form keeps what is typed in the page's others, if the next page has them too.
/** @type {Map<string, string | boolean>} */
const drafts = new Map();
const fields = /** @type {NodeListOf<HTMLInputElement>} */ (
  document.querySelectorAll("form[id][method=post] :is(input, textarea, select):not([type=hidden], [type=password], [type=file])")
);
const earlier = new Map(JSON.parse(sessionStorage.getItem("drafts") ?? "[]"));
sessionStorage.removeItem("drafts");

for (const field of fields) {
  const ticked = field.type === "checkbox";
  const key = [field.form?.getAttribute("action"), field.name, ticked ? field.value : ""].join(" ");
  const note = () => drafts.set(key, ticked ? field.checked : field.value);
  field.addEventListener("input", note);
  field.form?.addEventListener("submit", () => drafts.delete(key));
  if (earlier.has(key)) {
    Object.assign(field, { [ticked ? "checked" : "value"]: earlier.get(key) });
    note();
  }
}
document.addEventListener("submit", () => sessionStorage.setItem("drafts", JSON.stringify([...drafts])));
