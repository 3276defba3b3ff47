// Keeps the element marked data-live up to date. The pages also work without it.

const retryMillis = 5000;

/** @param {"signed-out" | "offline" | ""} reason why new messages do not appear */
function report(reason) {
  for (const id of ["signed-out", "offline"]) {
    document.getElementById(id)?.toggleAttribute("hidden", id !== reason);
  }
}

/** @param {HTMLElement} list */
function follow(list) {
  let latest = 0;
  let signedOut = false;
  /** @type {EventSource | undefined} */
  let events;
  const fail = () => report(signedOut ? "signed-out" : "offline");

  async function refresh() {
    const turn = ++latest;
    const answer = await fetch(list.dataset.live ?? "", { redirect: "error" });
    const fresh = document.createElement("template");
    fresh.innerHTML = await answer.text(); // the server's template has escaped it
    if (turn !== latest) return;
    report(answer.ok ? "" : "offline");
    // Replacing what has not changed would lose the focus and the selection.
    if (answer.ok && fresh.innerHTML !== list.innerHTML) {
      list.replaceChildren(fresh.content);
    }
  }

  // A hidden tab must not mark messages as read, nor hold one of the browser's few connections.
  function connect() {
    events?.close();
    if (document.hidden) return;
    events = new EventSource("/chat/events");
    events.onmessage = (event) => {
      signedOut = event.data === "signed out"; // and the stream ends
      if (!signedOut) refresh().catch(fail); // the next event tries again
    };
    events.onerror = () => {
      latest++;
      fail();
      if (events?.readyState === EventSource.CLOSED) setTimeout(connect, retryMillis);
    };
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
