// The side panels that give the agent's opinion: a hint, and the review.

import { badge, make, percent, worth } from "./dom.js";

const MOST_ADVICE = 8;

export function drawAdvice(moves, basis) {
  const ranked = moves.toSorted((a, b) => a.rank - b.rank).slice(0, MOST_ADVICE);
  const rows = ranked.map((move) => make("li", {}, make("span", {}, move.name), badge(move.chance)));
  return [make("h3", {}, "Hint, from the best move"), make("ol.ranking", {}, rows), make("p.muted", {}, basis)];
}

/** A bar for each move: what it kept, and above that what the best move would have. */
export function drawReview(review, shown, onShow) {
  const bars = (review.moves ?? []).map(({ number, played, best }, index) =>
    make(`button.bar${index === review.worst ? ".worst" : ""}`, {
      "data-key": `review ${index}`,
      "aria-label": `Move ${number}: ${played.name}, ${worth(played.chance)}`,
      "aria-pressed": `${index === shown}`,
      "--played": percent(played.chance),
      "--best": percent(best.chance),
      onclick: () => onShow(index === shown ? null : index),
    }),
  );
  const entry = review.moves?.[shown];
  const line = (verb, move) => make("li", {}, make("span", {}, `${verb} ${move.name}`), badge(move.chance));
  return [
    make("h3", {}, "Review"),
    make("p", { id: "verdict", role: "status" }, review.verdict),
    bars.length && make("div.chart", {}, bars),
    entry && make("ol.ranking", {}, line("You played", entry.played), line("Best was", entry.best)),
    bars.length && make("p.muted", {}, "Each bar is one of your moves. Pick one to see its position."),
    bars.length && make("p.muted", { id: "basis" }, (entry ?? review.moves[0]).basis),
  ].filter(Boolean);
}
