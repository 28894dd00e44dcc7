// The page: it draws the seat's latest state, and turns clicks into requests.

import { drawAdvice, drawReview } from "./advice.js";
import { drawButtons, drawOffer, followSwipes } from "./buttons.js";
import { byId, make, setStakes } from "./dom.js";
import { confirmed, guardAgainstDoubleClicks, noteDeed, tell } from "./guards.js";
import { helpOnKeys, onKey } from "./keys.js";
import { Picking } from "./picking.js";
import { drawParts } from "./scene.js";
import { Refusal, Seat } from "./seat.js";
import { drawLatest, drawLog, drawPlayers, drawRules } from "./story.js";

const LEVELS = 10;
const MOST_QUEUED_MOVES = 4;
const NOTHING_YET = { parts: [], moves: [], log: [], scores: [], pieces: [] }; // what a failed game leaves out

let seat, timer;
let reviewed = null; // which of the review's positions is shown
let isPaused = false;
let lastMoveAt = 0;

const page = {
  state: null,
  picking: new Picking([]),
  words: [], // that the move on a button is to begin with, where there are too many for a button each
  draw,
  play(move) {
    if (seat.isMoving) return tell("Your last move is still on its way, so that one was not made.");
    noteDeed();
    ask("move", () => ({ action: move.action }), page.state.ticket);
  },
  /** A lone player's moves wait in line, since nobody else can change the game meanwhile. */
  playNamed(name, isRepeat = false) {
    const { state } = page;
    const find = () => page.state.moves.find((move) => move.name === name);
    if (state.players.length > 1) {
      if (isRepeat) return;
      return find() ? page.play(find()) : tell(whyNot(name));
    }
    // A key that is held down repeats at the game's own pace.
    if (isRepeat && (seat.waiting || performance.now() - lastMoveAt < 1000 / state.movesPerSecond)) return;
    if (seat.waiting >= MOST_QUEUED_MOVES) return tell("The server is behind, so that move was not made.");
    lastMoveAt = performance.now();
    ask("move", () => {
      if (!find()) throw new Refusal(whyNot(name));
      return { action: find().action };
    });
  },
  letGo() {
    [page.picking, page.words, reviewed] = [new Picking(page.state.moves), [], null];
    draw();
  },
};

function whyNot(name) {
  if (page.state.moves.length) return `You cannot play "${name}" now.`;
  return page.state.isOver ? "The game is over." : "It is not your turn.";
}

async function ask(verb, details = () => ({}), ticket = undefined) {
  document.body.classList.add("busy");
  tell("");
  try {
    await seat.ask(verb, details, ticket);
  } catch (error) {
    if (!(error instanceof Refusal)) seat.reconnect();
    else tell(error.message);
  }
  document.body.classList.toggle("busy", seat.waiting > 0);
  keepWatching();
}

function pick(target, asks) {
  if (!page.state.moves.length) return tell(whyNot());
  const earlier = page.picking;
  page.picking = earlier.after(target);
  const isLegal = page.picking.picked.length || earlier.picked.includes(target);
  if (page.picking.settled && !asks) {
    const move = page.picking.settled;
    page.picking = earlier;
    return page.play(move);
  }
  tell(isLegal ? "" : "No legal move goes there.");
  draw();
  document.querySelector(".offer")?.scrollIntoView({ block: "nearest" });
  if (asks) document.querySelector(".offer button")?.focus({ preventScroll: true });
}

function onState(given) {
  const earlier = page.state;
  const state = (page.state = { ...NOTHING_YET, ...given });
  const isSameTurn = earlier?.ticket === state.ticket;
  page.picking = new Picking(state.moves, isSameTurn ? page.picking.picked : []);
  page.words = isSameTurn ? page.words : [];
  if (!earlier?.review?.moves || !state.review) reviewed = state.review?.worst ?? null;
  if (earlier?.seat !== state.seat || earlier.level !== state.level) drawChoices();
  if (earlier?.rules !== state.rules) drawRules(state.rules);
  if (state.trouble && state.trouble !== earlier?.trouble) tell(state.trouble);
  draw(JSON.stringify(earlier?.parts) !== JSON.stringify(state.parts));
  keepWatching();
}

function onLine(trouble, isFinal) {
  tell(trouble);
  byId("way-out").hidden = !isFinal;
  if (page.state) keepWatching();
}

function keepWatching() {
  const { state } = page;
  clearTimeout(timer);
  if (state.people || state.isOver || isPaused || seat.isCut || seat.waiting) return;
  const wait = lastMoveAt + 1000 / state.movesPerSecond - performance.now();
  timer = setTimeout(() => {
    lastMoveAt = performance.now();
    ask("step");
  }, wait);
}

function draw(hasMoved = false) {
  const { state } = page;
  const focused = document.activeElement.dataset?.key;
  setStakes(state.stakes);
  document.title = `${state.status} · ${state.title}`;
  document.body.classList.toggle("lone", state.players.length === 1);
  byId("title").textContent = state.title;
  drawPlayers(state);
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

function drawTable(hasMoved) {
  const { state } = page;
  const entry = state.review?.moves?.[reviewed];
  const table = entry
    ? { picking: new Picking(entry.moves), played: entry.played.paths[0], onPick() {} }
    : { picking: page.picking, onPick: pick, offer: drawOffer(page) };
  byId("status").textContent = entry ? `Before move ${entry.number}` : state.status;
  byId("status").className = state.isOver ? "over" : state.moves.length ? "yours" : "";
  byId("head").className = state.isOver && !entry ? "ended" : "";
  byId("scene").className = hasMoved ? "moved" : "";
  byId("scene").replaceChildren(...drawParts((entry ?? state).parts, table));
  drawLatest(state, entry);
  drawButtons(page);
}

function drawSide() {
  const { state } = page;
  const show = (id, isShown) => (byId(id).hidden = !isShown);
  // They keep their places when they cannot be used, so that a press can say why.
  const enable = (id, isUsable) => (byId(id).ariaDisabled = !isUsable);
  for (const id of ["pause", "step"]) show(id, !state.people), enable(id, !state.isOver);
  for (const id of ["hint", "ask-review"]) show(id, state.canJudge);
  show("undo", state.people === 1);
  enable("hint", state.moves.length);
  enable("undo", !state.whyNoUndo);
  enable("ask-review", state.isOver);
  byId("ask-review").classList.toggle("primary", state.isOver && !state.review);
  show("advice", state.measure);
  show("review", state.review);
  show("again", true);
  show("as-text", state.text);
  byId("pause").textContent = isPaused ? "Go on" : "Pause";
  byId("new").textContent = labelForNewGame();
  byId("as-text").lastChild.textContent = state.text;
  byId("keys").textContent = state.people ? helpOnKeys(state) : "";
  if (state.measure) byId("advice").replaceChildren(...drawAdvice(state.moves, state.basis));
  if (state.review) byId("review").replaceChildren(...drawReview(state.review, reviewed, showMove));
  drawLog(state);
}

function showMove(index) {
  reviewed = index;
  draw();
}

function labelForNewGame() {
  const { rematch, isOver } = page.state;
  if (rematch.includes("you")) return "Waiting for the others to agree";
  if (rematch.length) return "Accept a rematch";
  return isOver ? "Rematch" : "New game";
}

function drawChoices() {
  const { state } = page;
  const options = (count, first, chosen) =>
    Array.from({ length: count }, (_, n) => new Option(n + 1, n + first, false, n + first === chosen));
  byId("seat").replaceChildren(...options(state.players.length, 0, state.seat));
  byId("level").replaceChildren(...options(LEVELS, 1, state.level ?? LEVELS));
  byId("seat-choice").hidden = state.people !== 1 || state.players.length === 1;
  byId("level-choice").hidden = state.people > 1 || !state.level;
}

async function undo() {
  if (page.state.whyNoUndo) return tell(page.state.whyNoUndo);
  if (await confirmed("Take back your last move?", "Take it back")) ask("undo");
  refocus();
}

async function newGame() {
  const { people, isOver, log } = page.state;
  const isAtStake = people && !isOver && log.length;
  noteDeed();
  if (!isAtStake || (await confirmed("This game is not over. Give it up for a new one?", "Give it up"))) {
    ask("new", () => ({ seat: +byId("seat").value, level: +byId("level").value }));
  }
  refocus(); // or the next Enter would press it again
}

byId("hint").onclick = () => ask("hint");
byId("step").onclick = () => ask("step");
byId("ask-review").onclick = () => ask("review");
byId("undo").onclick = undo;
byId("new").onclick = newGame;
byId("pause").onclick = () => {
  isPaused = !isPaused;
  drawSide();
  keepWatching();
};
document.addEventListener("keydown", (event) => page.state && onKey(event, page));
guardAgainstDoubleClicks();
followSwipes(page);

try {
  seat = await Seat.take(onState, onLine);
} catch (error) {
  byId("status").textContent = error.message;
}
