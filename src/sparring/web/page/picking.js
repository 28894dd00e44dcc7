// A move is made by clicking each target on its path: a cell, two cells, a column or a card.

export class Picking {
  /** `picked` are the targets clicked so far. */
  constructor(moves, picked = []) {
    this.all = moves;
    this.picked = picked;
    this.open = moves.filter((move) => picked.every((target, n) => move.path[n] === target));
  }

  /** The moves that need no more clicks, and so are buttons. */
  get ready() {
    return this.open.filter((move) => move.path.length === this.picked.length);
  }

  /** The moves that a click on this target leads towards. */
  through(target) {
    return this.open.filter((move) => move.path[this.picked.length] === target);
  }

  /** The best chance among those moves, if there is a hint. */
  chanceThrough(target) {
    const chances = this.through(target).flatMap((move) => move.chance ?? []);
    return chances.length ? Math.max(...chances) : undefined;
  }

  /** Go on to the target, or start afresh from it, or else let go of what was picked. */
  after(target) {
    if (this.through(target).length) return new Picking(this.all, [...this.picked, target]);
    const startsOne = this.picked[0] !== target && this.all.some((x) => x.path[0] === target);
    return new Picking(this.all, startsOne ? [target] : []);
  }

  /** The move that the clicks have settled on, if they have. */
  get settled() {
    return this.picked.length && this.open.length === 1 && this.ready[0];
  }
}
