// Drawing the parts of a scene: sections, counters, text, pictures, tables, cards and boards.

import { drawBoard, drawContent, tintOf } from "./boards.js";
import { badge, make } from "./dom.js";

const SHORT_CARD = 6; // letters, up to which it is drawn as a playing card

/** `table` has the `picking`, `onPick(target, asks)`, any `offer`, and the path to point out as `played`. */
export function drawParts(parts, table) {
  return parts.map((part) => {
    const title = part.title && part.title !== "board" && make("h3", {}, part.title);
    const things = part.kind === "board" ? part.rows.flat() : (part.cards ?? []);
    const holdsLastPick = things.some((thing) => thing?.target === table.picking.picked.at(-1));
    const offer = table.picking.picked.length > 0 && holdsLastPick && table.offer;
    return make(`div.part.${part.kind}-part`, {}, title, DRAW[part.kind](part, table), offer);
  });
}

const drawRow = (tag, [first, ...others]) => make("tr", {}, make("th", {}, first), others.map((text) => make(tag, {}, text)));

const DRAW = {
  section: (part, table) => drawParts(part.parts, table),
  text: (part) => make(part.text.includes("\n") ? "pre" : "p", {}, part.text),
  picture: (part) => make("img", { src: part.source, alt: "The game", draggable: "false" }),
  counters: (part) =>
    part.counters.map(([name, value]) => make("span.counter", {}, make("b", {}, value), name)),
  table: (part) => make("table", {}, part.head.length > 0 && drawRow("th", part.head), part.rows.map((row) => drawRow("td", row))),
  cards: (part, table) => {
    const size = sizeOf(part.cards);
    return make("div.cards", {}, part.cards.map((card) => drawCard(card, size, table)));
  },
  board: drawBoard,
};

function sizeOf(cards) {
  if (cards.every((card) => card.isTile)) return "tile";
  if (cards.some((card) => card.note || card.footer)) return "large";
  return cards.every((card) => card.text.length <= SHORT_CARD && !card.tip) ? "short" : "chip";
}

function drawCard(card, size, { picking, onPick, played }) {
  const canPick = picking.names(card.target);
  const tint = size !== "tile" && (tintOf(card.colour) || (/[♥♦]/.test(card.text) && tintOf("red")));
  const look = `.card.${size}${tint || ""}${card.isDim ? ".dim" : ""}${card.text === "?" ? ".face-down" : ""}`;
  const attributes = canPick && {
    "data-key": card.target,
    "aria-pressed": `${picking.picked.includes(card.target)}`,
    onclick: () => onPick(card.target, card.asks),
  };
  return make(
    (canPick ? "button" : "span") + look + picking.classesOf(card.target, played),
    { title: card.tip, ...attributes },
    size === "tile" ? drawContent(card) : make("span.name", {}, card.text),
    card.note && make("span.note", {}, card.note),
    card.footer && make("span.footer", {}, card.footer),
    badge(picking.chanceThrough(card.target)),
  );
}
