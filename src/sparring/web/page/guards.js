// What stands between a stray click and the game, and the notice that says why nothing happened.

import { byId } from "./dom.js";

const DOUBLE_CLICK_MILLISECONDS = 600;

let lastDeedAt = -Infinity;

export const tell = (message) => (byId("notice").textContent = message);

/** Note that a click has changed the game or the page, so that its twin would hit something else. */
export const noteDeed = () => (lastDeedAt = performance.now());

export function guardAgainstDoubleClicks() {
  const isTwin = (event) => event.detail > 1 && performance.now() - lastDeedAt < DOUBLE_CLICK_MILLISECONDS;
  const onClick = (event) => {
    if (!isTwin(event)) return;
    event.stopPropagation();
    tell("A double click counts as one.");
  };
  document.addEventListener("click", onClick, { capture: true });
  document.addEventListener("mousedown", (event) => isTwin(event) && event.preventDefault()); // which would move the focus
}

/** Ask first. Enter, Space and Esc all keep the game as it is. */
export function confirmed(question, yes) {
  const dialog = byId("question");
  dialog.firstElementChild.textContent = question;
  byId("yes").textContent = yes;
  byId("yes").onclick = () => dialog.close("yes");
  byId("no").onclick = () => dialog.close();
  dialog.returnValue = "";
  noteDeed();
  document.activeElement.blur(); // or the focus would come back, and the next Enter ask again
  dialog.showModal();
  return new Promise((answer) => (dialog.onclose = () => answer(dialog.returnValue === "yes")));
}
