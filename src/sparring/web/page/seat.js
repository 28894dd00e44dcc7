// The link to the server. It holds the game, so the page keeps nothing that a reload could lose.

const RETRY_MILLISECONDS = 2000;

export class Refusal extends Error {}

async function call(path, options) {
  const response = await fetch(path, options);
  if (response.ok) return response;
  const said = await response.json().catch(() => ({}));
  throw new Refusal(said.error ?? `The server answered ${response.status}.`);
}

export class Seat {
  #path;
  #version = "";
  #poll = new AbortController();
  state = null;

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

  async ask(verb, details = {}) {
    const body = JSON.stringify({ ticket: this.state.ticket, ...details });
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
    for (let isCut = false; ; ) {
      if (document.hidden && this.state) await nextEvent("visibilitychange");
      this.#poll = new AbortController();
      try {
        const seen = isCut ? "" : this.#version;
        const response = await call(`${this.#path}?seen=${seen}`, { signal: this.#poll.signal });
        this.#accept(await response.json(), response);
        if (isCut) this.onTrouble("");
        isCut = false;
      } catch (error) {
        if (error instanceof Refusal) return this.onTrouble(error.message);
        if (error.name === "AbortError") continue;
        isCut = true;
        this.onTrouble("The server does not answer. Trying again.");
        await new Promise((wake) => setTimeout(wake, RETRY_MILLISECONDS));
      }
    }
  }
}

const nextEvent = (name) =>
  new Promise((wake) => document.addEventListener(name, wake, { once: true }));
