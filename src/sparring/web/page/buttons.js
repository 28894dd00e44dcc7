// The moves that are buttons: in fixed places if the game has few, and word by word if it has many.

import { badge, byId, make } from "./dom.js";
import { noteDeed } from "./guards.js";

const MOST_BUTTONS = 14;
const MOST_LETTERS = 140; // on all of them together
const SHORTEST_SWIPE = 24; // pixels
const DIRECTIONS = {
  up: ["up", "forward", "north"],
  down: ["down", "south"],
  left: ["left", "turn left", "west"],
  right: ["right", "turn right", "east"],
  stop: ["stop", "fire", "noop"],
};
const ARROWS = { up: "▲", down: "▼", left: "◀", right: "▶" };

const directionOf = (name) => Object.keys(DIRECTIONS).find((way) => DIRECTIONS[way].includes(name.toLowerCase()));

/** The name of the move that goes this way, in a game for one. */
export function nameTowards(state, way) {
  const names = [...state.buttons, ...state.moves.map((move) => move.name)];
  return state.players.length === 1 && names.find((name) => directionOf(name) === way);
}

function hasPad({ buttons, players }) {
  const ways = new Set(buttons.map(directionOf));
  return players.length === 1 && ways.size > 1 && ways.size === buttons.length && !ways.has(undefined);
}

const isDigit = (name) => /^\d$/.test(name);

/** The key of each fixed button, which never changes: its own name if that is a digit, and else its place. */
export const digitsOf = (names) => names.map((name, n) => (names.some(isDigit) ? isDigit(name) && name : `${n + 1}`));

const drawMove = (page, move, label = move.name) =>
  make("button.move", { "data-key": `move ${move.name}`, onclick: () => page.play(move) }, label, badge(move.chance));

/** The moves that are left once all their parts are picked, such as the uses of a card. */
export function drawOffer(page) {
  const { picked, ready } = page.picking;
  return picked.length > 0 && ready.length > 0 && make("div.offer", {}, ready.map((move) => drawMove(page, move)));
}

export function drawButtons(page) {
  const { state } = page;
  const moves = state.moves.filter((move) => !move.paths.length);
  const fixed = state.buttons.map((name) => moves.find((move) => move.name === name));
  const [digits, isPad] = [digitsOf(state.buttons), hasPad(state)];
  const buttons = state.buttons.map((name, n) =>
    make(
      isPad ? `button.move.${directionOf(name)}` : "button.move",
      { "data-key": `move ${name}`, "aria-disabled": `${!fixed[n]}`, "aria-label": isPad && name, onclick: () => page.playNamed(name) },
      !isPad && digits[n] && digits[n] !== name && make("kbd", { "aria-hidden": "true" }, digits[n]),
      (isPad && ARROWS[directionOf(name)]) || name,
      badge(fixed[n]?.chance),
    ),
  );
  const others = byWords(page, moves.filter((move) => !fixed.includes(move)));
  byId("pad").replaceChildren(...(isPad ? buttons : []));
  byId("moves").replaceChildren(...(isPad ? [] : buttons), ...others);
  byId("pad").hidden = !(state.people && isPad);
  byId("moves").hidden = !(state.people && ((state.hasButtons && !isPad) || others.length));
  byId("scene").classList.toggle("swiped", isPad);
}

/** Offer the ways in which the names go on, until few are left. */
function byWords(page, moves) {
  const named = moves.map((move) => ({ move, words: move.name.split(" ") }));
  const open = named.filter(({ words }) => page.words.every((word, n) => words[n] === word));
  const goTo = (words) => () => {
    noteDeed();
    page.words = words;
    page.draw();
  };
  const back = page.words.length ? [make("button", { onclick: goTo([]) }, "Back")] : [];
  const letters = open.map(({ move }) => move.name).join("").length;
  if (open.length < 2 || (open.length <= MOST_BUTTONS && letters <= MOST_LETTERS)) return [...back, ...open.map(({ move }) => drawMove(page, move))];
  const depth = sharedWords(open).length;
  const groups = new Map();
  for (const entry of open) groups.set(entry.words[depth], [...(groups.get(entry.words[depth]) ?? []), entry]);
  const buttons = [...groups].flatMap(([word, group]) => {
    if (group.length === 1 || word === undefined) return group.map(({ move }) => drawMove(page, move));
    const [words, chances] = [sharedWords(group), group.flatMap(({ move }) => move.chance ?? [])];
    const best = chances.length ? Math.max(...chances) : undefined;
    return make("button.move.group", { onclick: goTo(words) }, `${words.join(" ")} …`, badge(best));
  });
  return [...back, ...buttons];
}

function sharedWords([first, ...others]) {
  const end = first.words.findIndex((word, n) => others.some(({ words }) => words[n] !== word));
  return end < 0 ? first.words : first.words.slice(0, end);
}

export function followSwipes(page) {
  let start = null;
  byId("scene").addEventListener("pointerdown", (event) => (start = hasPad(page.state) && event));
  document.addEventListener("pointerup", (event) => {
    if (!start) return;
    const [across, down] = [event.clientX - start.clientX, event.clientY - start.clientY];
    const way = Math.abs(across) > Math.abs(down) ? (across > 0 ? "right" : "left") : down > 0 ? "down" : "up";
    const name = Math.hypot(across, down) >= SHORTEST_SWIPE && nameTowards(page.state, way);
    start = null;
    if (name) page.playNamed(name);
  });
}
