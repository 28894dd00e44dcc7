// The page: it draws the seat's latest state, and turns clicks into requests.

import { drawAdvice, drawReview } from "./advice.js";
import { badge, byId, make, setStakes } from "./dom.js";
import { digitsOf, helpOnKeys, onKey } from "./keys.js";
import { Picking } from "./picking.js";
import { drawParts, drawPiece } from "./scene.js";
import { Refusal, Seat } from "./seat.js";

const LEVELS = 10;
const NOTHING_YET = { parts: [], moves: [], log: [], scores: [] }; // what a failed game leaves out

let seat, state, timer;
let reviewed = null; // which of the review's positions is shown
let isPaused = false;
let isAsking = false;
let lastMoveAt = 0;

const page = {
  picking: new Picking([]),
  /** A key that is held down repeats at the game's own pace. */
  play(move, isRepeat = false) {
    if (isRepeat && performance.now() - lastMoveAt < 1000 / state.movesPerSecond) return;
    lastMoveAt = performance.now();
    ask("move", { action: move.action });
  },
  letGo() {
    [page.picking, reviewed] = [new Picking(state.moves), null];
    draw();
  },
};

const tell = (message) => (byId("notice").textContent = message);

async function ask(verb, details) {
  if (isAsking) return;
  isAsking = true;
  document.body.classList.add("busy");
  tell("");
  try {
    await seat.ask(verb, details);
  } catch (error) {
    tell(error instanceof Refusal ? error.message : "The server does not answer.");
  }
  isAsking = false;
  document.body.classList.remove("busy");
  keepWatching();
}

function pick(target, asks) {
  if (!state.moves.length) return;
  const isLegal = page.picking.all.some((move) => move.path.includes(target));
  page.picking = page.picking.after(target);
  if (page.picking.settled && !asks) return page.play(page.picking.settled);
  tell(isLegal ? "" : "No legal move goes there.");
  draw();
  if (asks && page.picking.picked.length) byId("moves").firstChild?.focus({ preventScroll: true });
}

function onState(given) {
  const earlier = state;
  state = { ...NOTHING_YET, ...given };
  page.picking = new Picking(state.moves, earlier?.ticket === state.ticket ? page.picking.picked : []);
  if (!earlier?.review?.moves || !state.review) reviewed = state.review?.worst ?? null;
  if (earlier?.seat !== state.seat || earlier.level !== state.level) drawChoices();
  draw(JSON.stringify(earlier?.parts) !== JSON.stringify(state.parts));
  keepWatching();
}

function keepWatching() {
  clearTimeout(timer);
  if (state.people || state.isOver || isPaused) return;
  const wait = lastMoveAt + 1000 / state.movesPerSecond - performance.now();
  timer = setTimeout(() => {
    lastMoveAt = performance.now();
    ask("step");
  }, wait);
}

function draw(hasMoved = false) {
  const focused = document.activeElement.dataset?.key;
  setStakes(state.stakes);
  document.title = `${state.status} · ${state.title}`;
  byId("title").textContent = state.title;
  byId("players").replaceChildren(...state.players.map(drawPlayer));
  drawTable(hasMoved);
  drawSide();
  if (focused) refocus(focused);
}

/** Keep the keyboard's place. If that is gone, wait at the status, from which Tab goes on. */
function refocus(key) {
  const same = [...document.querySelectorAll("[data-key]")].find((x) => x.dataset.key === key);
  byId("status").tabIndex = -1;
  (same ?? byId("status")).focus({ preventScroll: true });
}

function drawPlayer(name, number) {
  const score = state.scores[number];
  return make(
    number === state.mover ? "li.moving" : "li",
    {},
    state.players.length > 1 && make("span.number", {}, `${number + 1}`),
    name,
    number === state.seat && state.piece && drawPiece(state.piece),
    typeof score === "number" && make("b", {}, `${+score.toFixed(2)}`),
  );
}

function drawTable(hasMoved) {
  const entry = state.review?.moves?.[reviewed];
  const table = entry
    ? { picking: new Picking(entry.moves), played: entry.played.path, onPick() {} }
    : { picking: page.picking, onPick: pick };
  byId("status").textContent = entry ? `Before move ${entry.number}` : state.status;
  byId("status").className = state.isOver ? "over" : state.moves.length ? "yours" : "";
  byId("scene").className = hasMoved ? "moved" : "";
  byId("scene").replaceChildren(...drawParts((entry ?? state).parts, table));

  const { ready } = page.picking;
  const digits = digitsOf(ready);
  const buttons = ready.map((move, n) =>
    make(
      "button.move",
      { "data-key": `move ${move.name}`, onclick: () => page.play(move) },
      digits[n] && digits[n] !== move.name && make("kbd", { "aria-hidden": "true" }, digits[n]),
      move.name,
      badge(move.chance),
    ),
  );
  byId("moves").replaceChildren(...buttons);
}

function drawSide() {
  const show = (id, isShown) => (byId(id).hidden = !isShown);
  for (const id of ["pause", "step"]) show(id, !state.people && !state.isOver);
  show("hint", state.canJudge && !state.isOver);
  show("undo", state.people === 1);
  show("ask-review", state.canJudge && state.isOver && !state.review);
  show("advice", state.measure);
  show("review", state.review);
  show("again", true);
  show("as-text", state.text);
  // They stay in reach when they cannot be used, so that a press can say why.
  byId("hint").ariaDisabled = !state.moves.length;
  byId("undo").ariaDisabled = Boolean(state.whyNoUndo);
  byId("pause").textContent = isPaused ? "Go on" : "Pause";
  byId("new").textContent = labelForNewGame();
  byId("as-text").lastChild.textContent = state.text;
  byId("keys").textContent = state.people ? helpOnKeys(state.moves) : "";
  if (state.measure) byId("advice").replaceChildren(...drawAdvice(state.moves, state.measure));
  if (state.review) byId("review").replaceChildren(...drawReview(state.review, reviewed, showMove));

  const who = (number) => (state.people && number === state.seat ? "You" : `Seat ${number + 1}`);
  const log = state.log.map((move) =>
    make("li", { value: move.number }, make("span.muted", {}, who(move.seat)), move.name),
  );
  byId("log").replaceChildren(...log);
  byId("log").scrollTop = byId("log").scrollHeight;
}

function showMove(index) {
  reviewed = index;
  draw();
}

function labelForNewGame() {
  if (state.rematch.includes("you")) return "Waiting for the others to agree";
  if (state.rematch.length) return "Accept a rematch";
  return state.isOver ? "Rematch" : "New game";
}

function drawChoices() {
  const options = (count, first, chosen) =>
    Array.from({ length: count }, (_, n) => new Option(n + 1, n + first, false, n + first === chosen));
  byId("seat").replaceChildren(...options(state.players.length, 0, state.seat));
  byId("level").replaceChildren(...options(LEVELS, 1, state.level ?? LEVELS));
  byId("seat-choice").hidden = state.people !== 1 || state.players.length === 1;
  byId("level-choice").hidden = state.people > 1 || !state.level;
}

byId("hint").onclick = () => ask("hint");
byId("step").onclick = () => ask("step");
byId("ask-review").onclick = () => ask("review");
byId("undo").onclick = () => (state.whyNoUndo ? tell(state.whyNoUndo) : ask("undo"));
byId("new").onclick = () => ask("new", { seat: +byId("seat").value, level: +byId("level").value });
byId("pause").onclick = () => {
  isPaused = !isPaused;
  drawSide();
  keepWatching();
};
document.addEventListener("keydown", (event) => state && onKey(event, page));

try {
  seat = await Seat.take(onState, tell);
} catch (error) {
  byId("status").textContent = error.message;
}
