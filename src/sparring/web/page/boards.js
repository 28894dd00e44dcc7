// Drawing a board: its cells, the pieces on them, and its coordinates.

import { badge, make } from "./dom.js";

const COLOURS = "black blue brown gray green grey orange purple red white yellow".split(" ");
const SEAT_COLOURS = 6;
const WIDE = 7; // cells, past which a board needs more room than a section usually has
const GLYPH = /^[♔-♟⚀-⚅]$/; // chessmen and dice, which need no disc

export const tintOf = (colour, as = "tinted") => (COLOURS.includes(colour) ? `.${as}.${colour}` : "");
const pieceOf = (piece) => `.piece.piece-${Math.abs(piece) % SEAT_COLOURS}`;
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

export const drawPiece = ({ look, piece }) =>
  make(`span.sample.${look}`, { "aria-hidden": "true" }, make(`span${pieceOf(piece)}`));

/** A seat's piece is a disc, one with a colour is a tile, and anything else is its text. */
export function drawContent({ text, piece, colour, isDim }) {
  const isGlyph = GLYPH.test(text);
  // The selector keeps a pawn from becoming an emoji, which has its own colour.
  const letters = text && make("span.letters", { "--letters": text.length }, isGlyph ? `${text}\ufe0e` : text);
  const look = piece !== undefined ? pieceOf(piece) : tintOf(colour) && `.piece${tintOf(colour)}`;
  if (!look && !isGlyph) return letters;
  return make(`span${look || ".piece"}${isGlyph ? ".glyph" : ""}${isDim ? ".dim" : ""}`, {}, letters);
}

const isEmpty = (cell) => !cell.text && cell.piece === undefined && !cell.colour;

/** Where cells share a target, one shows it: the first that is empty, or where a piece would land. */
function leadersOf(part) {
  const cells = part.rows.flat().filter(Boolean);
  const leaders = new Map();
  for (const cell of part.look === "drop" ? cells.toReversed() : cells) {
    const leader = leaders.get(cell.target);
    if (!leader || (!isEmpty(leader) && isEmpty(cell))) leaders.set(cell.target, cell);
  }
  return new Set(leaders.values());
}

export function drawBoard(part, table) {
  const { widths, heights, rowNames, columnNames } = part;
  const leaders = leadersOf(part);
  const cells = part.rows.flatMap((row, r) =>
    row.flatMap((cell, c) => (cell ? drawCell(part, cell, r, c, leaders.has(cell), table) : [])),
  );
  // Tab stops once at a board, and the arrow keys move within it.
  const first = cells.find((cell) => cell.matches(".open")) ?? cells[0];
  if (first) first.tabIndex = 0;
  const names = [
    ...rowNames.map((name, r) => make("span.coordinate.of-row", { "--row": r, "--column": -1 }, name)),
    ...columnNames.map((name, c) => make("span.coordinate", { "--row": heights.length, "--column": c }, name)),
  ];
  const shape = { "--across": sum(widths), "--down": sum(heights), "--widths": widths.map((width) => `minmax(0, ${width * 100}fr)`).join(" ") };
  const look = `.${part.look}${part.isChequered ? ".chequered" : ""}${table.picking.picked.length ? ".picking" : ""}${sum(widths) > WIDE ? ".wide" : ""}`;
  return make(`div.board${look}`, { role: "group", "aria-label": "Board", ...shape }, cells, names);
}

function drawCell(part, cell, r, c, leads, { picking, onPick, played }) {
  const span = cell.span ?? 1;
  const [width, height] = [sum(part.widths.slice(c, c + span)), part.heights[r]];
  const state = leads || part.look !== "drop" ? picking.classesOf(cell.target, played) : "";
  const flags = { ".dark": (r + c) % 2, ".leads": leads, ".thin": Math.min(width, height) < 0.6, [`.${cell.mark}`]: cell.mark };
  const look = Object.keys(flags).filter((name) => flags[name]).join("") + tintOf(cell.ground, "ground");
  const square = part.look !== "drop" && part.rowNames[r] && part.columnNames[c] && `${part.columnNames[c]}${part.rowNames[r]}`;
  const holds = [cell.colour, cell.piece !== undefined && `piece ${cell.piece + 1}`, cell.text].filter(Boolean).join(" ");
  return make(
    `button.cell${look}${state}`,
    {
      "data-key": `${part.board} ${r} ${c}`,
      "data-target": cell.target,
      "data-row": r,
      "data-column": c,
      "aria-label": `${square || `Row ${r + 1}, column ${c + 1}`}: ${holds || "empty"}`,
      title: cell.tip,
      tabindex: -1,
      "--row": r,
      "--column": c,
      "--span": span,
      "--shape": width / height,
      onclick: () => onPick(cell.target, false),
    },
    drawContent(cell),
    leads && state.includes("open") && badge(picking.chanceThrough(cell.target)),
  );
}
