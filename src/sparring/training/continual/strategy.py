"""When a sequence consolidates, and on what moves."""

from collections.abc import Callable
from math import ceil

import jax
import numpy as np

from sparring.base.archive import State
from sparring.base.memory import require_memory
from sparring.base.seeds import episode_seeds, stream
from sparring.games.protocol import Games, GameSpec, best_legal
from sparring.learning.drift import MovingAverages
from sparring.learning.experience.replay import Moves
from sparring.learning.exploration import Ratings, sample_softmax
from sparring.methods.terms.retention import EWC, Rehearsal, Retention
from sparring.models.policy import Policy
from sparring.training.loop import Loop
from sparring.training.settings import RunSettings


class Strategy:
    """`periodic` and `drift` learn of the tasks only through returns and fresh moves."""

    def __init__(self, settings: RunSettings, spec: GameSpec) -> None:
        self._settings = continual = settings.continual
        self.retention = _retention_for(settings, spec)
        self.consolidations: list[State] = []
        drift = continual.drift
        self._averages = MovingAverages(drift.reading_steps, drift.short_window, drift.long_window)
        self._rng = stream(settings.seed, "consolidation")
        # A drop shows only after a while, so the newest estimate may be of the changed game. It
        # is trusted once the short window has passed over it with no drop.
        self._newest: State | None = None
        self._trusted: State | None = None

    def follow(self, loop: Loop, fresh_games: Callable[[], Games]) -> bool:
        """Call after each step. Says whether it consolidated."""
        settings, before = self._settings, len(self.consolidations)
        if self._averages.add(loop.latest_returns, loop.step) and settings.trigger == "drift":
            self._look_for_drift(loop.step)
        if settings.trigger in ("periodic", "drift") and loop.has_crossed(settings.every):
            if settings.trigger == "periodic":
                self._consolidate(self._estimate(loop, fresh_games()), loop.step)
            elif not self._newest:
                self._newest = self._estimate(loop, fresh_games())
        return len(self.consolidations) > before

    def at_boundary(self, loop: Loop, fresh_games: Callable[[], Games]) -> None:
        if self._settings.trigger == "boundary":
            self._consolidate(self._estimate(loop, fresh_games()), loop.step)

    def _look_for_drift(self, step: int) -> None:
        drift, averages = self._settings.drift, self._averages
        if self._trusted and averages.has_dropped(-drift.threshold, drift.unit == "std"):
            self._consolidate(self._trusted, step)
            self._newest = self._trusted = None
            averages.start_afresh()
        elif self._newest and averages.count >= self._newest["readings"] + drift.short_window:
            self._newest, self._trusted = None, self._newest

    def _estimate(self, loop: Loop, games: Games) -> State:
        assert self.retention
        policy = loop.agent.policy({}, loop.step)
        moves = fresh_moves(policy, games, self._settings.samples, self._rng)
        found = self.retention.estimate(policy, *moves)
        return {"step": loop.step, "readings": self._averages.count, "found": found}

    def _consolidate(self, estimate: State, step: int) -> None:
        assert self.retention
        self.retention.consolidate(estimate["found"], self._rng)
        self.consolidations.append({"step": step, "estimated_at": estimate["step"]})

    def metrics(self) -> dict[str, float]:
        averages, count = self._averages, {"consolidations": len(self.consolidations)}
        if not averages.count:
            return dict(count)
        return {**count, "short_average": averages.short, "long_average": averages.long}

    def state(self) -> State:
        return {
            "retention": self.retention and self.retention.state(),
            "consolidations": self.consolidations,
            "averages": self._averages.state(),
            "rng": self._rng.bit_generator.state,
            "estimates": [self._newest, self._trusted],
        }

    def restore(self, state: State) -> None:
        if self.retention:
            self.retention.restore(state["retention"])
        self.consolidations = state["consolidations"]
        self._averages.restore(state["averages"])
        self._rng.bit_generator.state = state["rng"]
        self._newest, self._trusted = state["estimates"]


def _retention_for(settings: RunSettings, spec: GameSpec) -> Retention | None:
    continual = settings.continual
    if not continual.trigger:
        return None
    state_bytes = settings.agent.frames * sum(leaf.bytes for leaf in spec.leaves) + 5 * spec.actions
    what = f"Keeping {continual.samples:,} fresh moves"
    require_memory(6 * continual.samples * state_bytes, what, "Lower continual.samples.")
    if continual.strategy == "rehearsal":
        return Rehearsal(
            continual.rehearsal_weight, continual.rehearsal_batch, settings.agent.kind == "dqn"
        )
    return EWC(continual.strength, continual.decay, continual.fisher_clip)


def fresh_moves(
    policy: Policy, games: Games, count: int, rng: np.random.Generator
) -> tuple[Moves, Ratings]:
    """States that the policy reaches, with its ratings and a draw from their softmax."""
    turn, memory, starting = games.turn, policy.new_memory(games.count), games.everyone
    steps = []
    for _ in range(ceil(count / games.count)):
        games.reset(starting, episode_seeds(rng, len(starting)))
        memory.forget(starting)
        stacks = memory.push(games.everyone, turn.observation)
        ratings = policy.rate_stacks(stacks, turn.mask)
        drawn = sample_softmax(rng, ratings, turn.mask)
        steps.append(jax.tree.map(np.array, (Moves(stacks, turn.mask, drawn), ratings)))
        # A Q-learner's softmax is nearly flat, and would not lead where its own play does.
        games.step(best_legal(ratings, turn.mask) if policy.model.plays_by_value else drawn)
        starting = np.flatnonzero(turn.over)
    return jax.tree.map(lambda *parts: np.concatenate(parts)[:count], *steps)
