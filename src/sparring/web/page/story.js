// Who is playing, by which rules, and what has happened. A seat is "You" or its number, everywhere.

import { drawPiece } from "./boards.js";
import { byId, make } from "./dom.js";

const isOwn = (state, seat) => state.people > 0 && seat === state.seat;
const nameOf = (state, seat) => (isOwn(state, seat) ? "You" : `Seat ${seat + 1}`);

export function drawPlayers(state) {
  const isLone = state.players.length === 1;
  const players = state.players.map((who, seat) =>
    make(
      seat === state.mover ? "li.moving" : "li",
      {},
      state.pieces[seat] && drawPiece(state.pieces[seat]),
      nameOf(state, seat),
      make("span.muted", {}, isOwn(state, seat) ? !isLone && `seat ${seat + 1}` : who),
    ),
  );
  byId("players").replaceChildren(...players);
}

/** A paragraph whose lines are indented is a list or a table, and keeps its lines. */
export function drawRules(rules) {
  const paragraphs = rules.split(/\n\s*\n/).map((text) => make(/^\s/m.test(text) ? "pre" : "p", {}, text));
  byId("rules").hidden = !rules;
  byId("rules").lastChild.replaceChildren(...paragraphs);
}

function drawEntry(state, { number, seat, name, events }) {
  return make(
    number ? "li" : "li.unnumbered",
    { value: number },
    name && make("span.muted", {}, nameOf(state, seat)),
    name,
    events.map((event) => make("span.event", {}, event)),
  );
}

export function drawLog(state) {
  byId("log").replaceChildren(...state.log.map((entry) => drawEntry(state, entry)));
  byId("log").scrollTop = byId("log").scrollHeight;
}

/** All since the seat's own last move, and at the end the scores. */
export function drawLatest(state, reviewed) {
  const own = state.log.findLastIndex((entry) => entry.seat === state.seat);
  const lines = state.log.slice(Math.max(own, 0)).map((entry) => drawEntry(state, entry));
  const scores = state.scores.flatMap((score, seat) =>
    typeof score === "number" ? make("span.score", {}, nameOf(state, seat), make("b", {}, `${+score.toFixed(2)}`)) : [],
  );
  if (scores.length) lines.push(make("li.scores", {}, scores));
  const shown = reviewed ? [make("li", {}, `You played ${reviewed.played.name}.`)] : lines;
  const text = shown.map((line) => line.textContent).join();
  if (text === byId("latest").dataset.text) return; // so that it is read aloud once, and stays scrolled
  byId("latest").dataset.text = text;
  byId("latest").replaceChildren(...shown);
  byId("latest").scrollTop = byId("latest").scrollHeight;
}
