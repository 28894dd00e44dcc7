// The link to the server. It holds the game, so the page keeps nothing that a reload could lose.

const RETRY_MILLISECONDS = 2000;

export class Refusal extends Error {}

async function call(path, options) {
  const response = await fetch(path, options);
  if (response.ok) return response;
  const said = await response.json().catch(() => ({}));
  const refusal = new Refusal(said.error ?? `The server answered ${response.status}.`);
  throw Object.assign(refusal, { status: response.status });
}

export class Seat {
  #path;
  #version = "";
  #poll = new AbortController();
  #line = Promise.resolve();
  #asked = []; // the verbs of the requests that are on their way, or wait for their turn
  state = null;
  isCut = false;

  /** Take the seat in the page's address, or else open a new table. */
  static async take(onState, onTrouble) {
    if (location.pathname === "/") {
      const { link } = await (await call("/api/tables", { method: "POST" })).json();
      history.replaceState(null, "", `/seat/${link}`);
    }
    return new Seat(location.pathname.split("/")[2], onState, onTrouble);
  }

  constructor(link, onState, onTrouble) {
    this.#path = `/api/seats/${link}`;
    Object.assign(this, { onState, onTrouble });
    // A browser allows few connections to one server, so a hidden tab gives its own up.
    document.addEventListener("visibilitychange", () => this.#poll.abort());
    this.#follow();
  }

  get waiting() {
    return this.#asked.length;
  }

  get isMoving() {
    return this.#asked.includes("move");
  }

  /** Requests wait in line. Without a `ticket`, one is for whatever the position is by then. */
  ask(verb, details, ticket) {
    this.#asked.push(verb);
    const answer = this.#line.then(() => this.#send(verb, details(), ticket)).finally(() => this.#asked.shift());
    this.#line = answer.catch(() => {});
    return answer;
  }

  /** After a request was lost, find out when the server is back. */
  reconnect() {
    this.#cut();
    this.#poll.abort();
  }

  #cut() {
    this.isCut = true;
    this.onTrouble("The server does not answer. Trying again.");
  }

  async #send(verb, details, ticket = this.state.ticket) {
    const body = JSON.stringify({ ticket, ...details });
    const before = this.#version;
    const response = await call(`${this.#path}/${verb}`, { method: "POST", body });
    const state = await response.json();
    // If the poll has brought something meanwhile, this answer may be the older of the two.
    if (this.#version === before || state.ticket > this.state.ticket) this.#accept(state, response);
  }

  #accept(state, response) {
    const version = response.headers.get("X-Version");
    if (version === this.#version || state.ticket < this.state?.ticket) return;
    [this.#version, this.state] = [version, state];
    this.onState(state);
  }

  async #follow() {
    for (;;) {
      if (document.hidden && this.state) await nextEvent("visibilitychange");
      if (this.isCut) await new Promise((wake) => setTimeout(wake, RETRY_MILLISECONDS));
      this.#poll = new AbortController();
      try {
        const seen = this.isCut ? "" : this.#version;
        const response = await call(`${this.#path}?seen=${seen}`, { signal: this.#poll.signal });
        this.#accept(await response.json(), response);
        if (this.isCut) {
          this.isCut = false;
          this.onTrouble("");
        }
      } catch (error) {
        if (error.status === 404) {
          this.isCut = true;
          return this.onTrouble(error.message, true);
        }
        if (error.name !== "AbortError") this.#cut();
      }
    }
  }
}

const nextEvent = (name) =>
  new Promise((wake) => document.addEventListener(name, wake, { once: true }));
