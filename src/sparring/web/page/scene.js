// Drawing the parts of a scene: sections, counters, text, pictures, cards and boards.

import { badge, make } from "./dom.js";

const COLOURS = "black blue brown gray green grey orange purple red white yellow".split(" ");
const SHORT_CARD = 6; // letters, up to which it is drawn as a playing card

/** `table` has the `picking`, `onPick(target, asks)`, and the path to point out as `played`. */
export function drawParts(parts, table) {
  return parts.map((part) => {
    const title = part.title && part.title !== "board" && make("h3", {}, part.title);
    return make(`div.part.${part.kind}-part`, {}, title, DRAW[part.kind](part, table));
  });
}

export const drawPiece = ({ look, piece }) =>
  make(`span.sample.${look}`, { "aria-hidden": "true" }, make(`span.piece.piece-${piece}`));

const DRAW = {
  section: (part, table) => drawParts(part.parts, table),
  text: (part) => make(part.text.includes("\n") ? "pre" : "p", {}, part.text),
  picture: (part) => make("img", { src: part.source, alt: "The game" }),
  counters: (part) =>
    part.counters.map(([name, value]) => make("span.counter", {}, make("b", {}, value), name)),
  cards: (part, table) => {
    const size = sizeOf(part.cards);
    return make("div.cards", {}, part.cards.map((card) => drawCard(card, size, table)));
  },
  board: drawBoard,
};

function stateOf(target, { picking, played = [] }) {
  const states = {
    ".open": picking.through(target).length,
    ".picked": picking.picked.includes(target),
    ".played": played.includes(target),
  };
  return Object.keys(states).filter((name) => states[name]).join("");
}

function sizeOf(cards) {
  if (cards.some((card) => card.note || card.footer)) return "large";
  return cards.every((card) => card.text.length <= SHORT_CARD && !card.tip) ? "short" : "chip";
}

function drawCard(card, size, table) {
  const { picking, onPick } = table;
  const canPick = picking.all.some((move) => move.path[0] === card.target);
  const colour = COLOURS.includes(card.colour) ? card.colour : /[♥♦]/.test(card.text) && "red";
  const look = `.card.${size}${colour ? `.tinted.${colour}` : ""}`;
  const attributes = canPick && {
    "data-key": card.target,
    "aria-pressed": `${picking.picked.includes(card.target)}`,
    onclick: () => onPick(card.target, card.asks),
  };
  return make(
    (canPick ? "button" : "span") + look + stateOf(card.target, table),
    { title: card.tip, ...attributes },
    make("span.name", {}, card.text),
    card.note && make("span.note", {}, card.note),
    card.footer && make("span.footer", {}, card.footer),
    badge(picking.chanceThrough(card.target)),
  );
}

function drawBoard(part, table) {
  const { picking, onPick } = table;
  const [rows, columns] = [part.rows.length, part.rows[0].length];
  // A column is picked anywhere, but shows its state where the piece would land.
  const isShown = (cell, r, c) =>
    part.look !== "drop" || (!cell.text && (r === rows - 1 || part.rows[r + 1][c].text));
  const cells = part.rows.flatMap((row, r) =>
    row.map((cell, c) => {
      const state = isShown(cell, r, c) ? stateOf(cell.target, table) : "";
      const shade = (r + c) % 2 ? ".dark" : "";
      return make(
        `button.cell${shade}${state}${cell.isMarked ? ".marked" : ""}`,
        {
          "data-key": `${part.board} ${r} ${c}`,
          "data-target": cell.target,
          "aria-label": `Row ${r + 1}, column ${c + 1}: ${cell.text || "empty"}`,
          tabindex: -1,
          "--row": r,
          onclick: () => onPick(cell.target, false),
        },
        cell.piece === undefined
          ? cell.text && make("span.letters", { "--letters": cell.text.length }, cell.text)
          : make(`span.piece.piece-${cell.piece}`),
        state.includes("open") && badge(picking.chanceThrough(cell.target)),
      );
    }),
  );
  // Tab stops once at a board, and the arrow keys move within it.
  (cells.find((cell) => cell.matches(".open")) ?? cells[0]).tabIndex = 0;
  const shape = { "--rows": rows, "--columns": columns, "data-columns": columns };
  return make(`div.board.${part.look}`, { role: "group", "aria-label": "Board", ...shape }, cells);
}
