// The keyboard. Tab, Enter and Space work as on any page, and these come on top.

import { byId } from "./dom.js";

const STEPS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };
const MOVES = {
  ArrowUp: ["up", "forward", "north"],
  ArrowDown: ["down", "south"],
  ArrowLeft: ["left", "turn left", "west"],
  ArrowRight: ["right", "turn right", "east"],
  " ": ["stop", "fire", "noop"],
};
const BUTTONS = { h: "hint", u: "undo", r: "ask-review" };

const named = (moves, key) =>
  MOVES[key]?.map((name) => moves.find((move) => move.name.toLowerCase() === name)).find(Boolean);

const isDigit = (move) => /^\d$/.test(move.name);

/** The digit for each move on a button: its own name if that is one, and else its place. */
export const digitsOf = (moves) =>
  moves.map((move, n) => (moves.some(isDigit) ? isDigit(move) && move.name : n < 9 && `${n + 1}`));

export function helpOnKeys(moves) {
  const arrows = Object.keys(STEPS).some((key) => named(moves, key))
    ? "The arrow keys move. "
    : document.querySelector(".board") ? "Arrow keys and Enter pick a cell. " : "";
  return `${arrows}A digit picks a button or a column. H is a hint, U undo, and Esc lets go.`;
}

/** `page` gives the current `picking`, and can `play` a move or `letGo` of what is picked. */
export function onKey(event, page) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("select")) return;
  if (event.key === " " && event.target.closest("button, summary")) return;
  const { all, ready } = page.picking;
  const drop = all.find((move) => move.name === `column ${event.key}`);
  const move = named(all, event.key) ?? drop ?? ready[digitsOf(ready).indexOf(event.key)];
  const button = byId(BUTTONS[event.key.toLowerCase()]);
  if (move) page.play(move, event.repeat);
  else if (event.key === "Escape") page.letGo();
  else if (button && !button.hidden) button.click();
  else if (!(event.key in STEPS && moveFocus(event.target, ...STEPS[event.key]))) return;
  event.preventDefault();
}

/** Return whether the key was used, which it is anywhere near a board or a picture. */
function moveFocus(from, down, across) {
  const board = from.closest(".board");
  if (!board) {
    const first = from === document.body && document.querySelector('.cell[tabindex="0"]');
    if (first) first.focus();
    return first || (from === document.body && document.querySelector("#scene img"));
  }
  const [cells, columns] = [[...board.children], Number(board.dataset.columns)];
  const at = cells.indexOf(from);
  const column = (at % columns) + across;
  if (column >= 0 && column < columns) cells[at + down * columns + across]?.focus();
  return true;
}
