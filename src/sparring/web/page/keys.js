// The keyboard. Tab, Enter and Space work as on any page, and these come on top.

import { digitsOf, nameTowards } from "./buttons.js";
import { byId } from "./dom.js";

const STEPS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };
const WAYS = { ArrowUp: "up", ArrowDown: "down", ArrowLeft: "left", ArrowRight: "right", " ": "stop" };
const BUTTONS = { h: "hint", r: "ask-review" };

const drops = () => document.querySelector(".board.drop");

export function helpOnKeys(state) {
  const arrows = Object.keys(STEPS).some((key) => nameTowards(state, WAYS[key]))
    ? "The arrow keys move. "
    : document.querySelector(".board") ? "Arrow keys and Enter pick a cell. " : "";
  const digits = drops() ? "A digit picks a column. " : byId("moves").querySelector("kbd") ? "A digit picks a button. " : "";
  return `${arrows}${digits}${state.canJudge ? "H is a hint. " : ""}Esc lets go.`;
}

export function onKey(event, page) {
  const isPress = ["Enter", " "].includes(event.key) && event.target.closest("button, summary");
  if (isPress && event.repeat) event.preventDefault(); // a held key would press whatever comes next
  if (isPress || event.ctrlKey || event.metaKey || event.altKey || event.target.closest("select, dialog")) return;
  const { state } = page;
  const column = drops() && /^[1-9]$/.test(event.key) && `column ${event.key}`;
  const fixed = state.buttons[digitsOf(state.buttons).indexOf(event.key)];
  const name = state.people && ((WAYS[event.key] && nameTowards(state, WAYS[event.key])) || column || fixed);
  const button = byId(BUTTONS[event.key.toLowerCase()]);
  if (name) page.playNamed(name, event.repeat);
  else if (event.key === "Escape") page.letGo();
  else if (button && !button.hidden) event.repeat || button.click();
  else if (!(event.key in STEPS && moveFocus(event.target, ...STEPS[event.key]))) return;
  event.preventDefault();
}

/** Return whether the key was used, which it is anywhere near a board or a picture. */
function moveFocus(from, down, across) {
  const board = from.closest(".board");
  if (!board) {
    const isFree = from === document.body || from.id === "status";
    const first = isFree && (document.querySelector('.cell.open[tabindex="0"]') ?? document.querySelector('.cell[tabindex="0"]'));
    if (first) first.focus();
    return first || (isFree && document.querySelector("#scene img"));
  }
  // The nearest cell that way, since a board may have holes.
  const offset = (cell) => [cell.dataset.row - from.dataset.row, cell.dataset.column - from.dataset.column];
  const ahead = [...board.querySelectorAll(".cell")].filter((cell) => offset(cell)[0] * down + offset(cell)[1] * across > 0);
  const distance = (cell) => Math.abs(offset(cell)[0]) * (across ? 9 : 1) + Math.abs(offset(cell)[1]) * (down ? 2 : 1);
  ahead.toSorted((a, b) => distance(a) - distance(b))[0]?.focus();
  return true;
}
