// A move is made by clicking each target on one of its paths: cells, a column, cards or pieces.

export class Picking {
  /** `picked` are the targets clicked so far. */
  constructor(moves, picked = []) {
    this.all = moves;
    this.picked = picked;
    this.ways = moves.flatMap((move) => move.paths.map((path) => ({ move, path })));
    this.open = this.ways.filter(({ path }) => picked.every((target, n) => path[n] === target));
    this.next = new Map(); // the moves that a click on each target leads towards
    for (const { move, path } of this.open) {
      const target = path[picked.length];
      if (target === undefined) continue;
      if (!this.next.has(target)) this.next.set(target, []);
      this.next.get(target).push(move);
    }
  }

  /** The moves that need no more clicks. */
  get ready() {
    return [...new Set(this.open.filter(({ path }) => path.length === this.picked.length).map(({ move }) => move))];
  }

  /** The best chance among the moves through a target, if there is a hint. */
  chanceThrough(target) {
    const chances = (this.next.get(target) ?? []).flatMap((move) => move.chance ?? []);
    return chances.length ? Math.max(...chances) : undefined;
  }

  names(target) {
    return this.ways.some(({ path }) => path.includes(target));
  }

  /** Go on to the target, or start afresh from it, or else let go of what was picked. */
  after(target) {
    if (this.next.has(target)) return new Picking(this.all, [...this.picked, target]);
    const startsOne = this.picked[0] !== target && this.ways.some(({ path }) => path[0] === target);
    return new Picking(this.all, startsOne ? [target] : []);
  }

  /** The move that the clicks have settled on, if they have. */
  get settled() {
    return this.picked.length > 0 && !this.next.size && this.ready.length === 1 && this.ready[0];
  }

  /** The classes of whatever is drawn for a target. `played` is a path to point out. */
  classesOf(target, played = []) {
    const states = { ".open": this.next.has(target), ".picked": this.picked.includes(target), ".played": played.includes(target) };
    return Object.keys(states).filter((name) => states[name]).join("");
  }
}
