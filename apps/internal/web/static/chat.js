// Keeps the element marked data-live up to date. The pages also work without it.

/** @param {HTMLElement} list */
function follow(list) {
  let latest = 0;
  /** @type {EventSource | undefined} */
  let events;

  async function refresh() {
    const turn = ++latest;
    const answer = await fetch(list.dataset.live ?? "", { redirect: "error" });
    const fresh = document.createElement("template");
    fresh.innerHTML = await answer.text(); // the server's template has escaped it
    // Replacing what has not changed would lose the focus and the selection.
    if (answer.ok && turn === latest && fresh.innerHTML !== list.innerHTML) {
      list.replaceChildren(fresh.content);
    }
  }

  // A hidden tab must not mark messages as read, nor hold one of the browser's few connections.
  function connect() {
    events?.close();
    if (!document.hidden) {
      events = new EventSource("/chat/events");
      events.onmessage = () => refresh().catch(() => undefined); // the next event tries again
    }
  }
  document.addEventListener("visibilitychange", connect);
  connect();
}

const live = document.querySelector("[data-live]");
if (live instanceof HTMLElement) {
  follow(live);
}

// Enter sends, unless it only confirms a Chinese input method's choice.
const draft = document.querySelector("textarea");
draft?.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && !event.shiftKey && !event.isComposing && event.keyCode !== 229) {
    event.preventDefault();
    draft.form?.requestSubmit();
  }
});
