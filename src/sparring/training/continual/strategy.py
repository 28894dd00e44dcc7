"""When a sequence consolidates, and on what moves."""

from collections.abc import Callable
from math import ceil

import jax
import numpy as np

from sparring.config.continual import READINGS_PER_TASK, ContinualSettings
from sparring.games.protocol import Games, best_legal, restarts
from sparring.learning.drift import MovingAverages
from sparring.learning.experience.streams import Moves
from sparring.learning.exploration import Logits, sample_softmax
from sparring.learning.novelty import EpisodeStarts
from sparring.methods.settings import AgentSettings
from sparring.methods.terms.retention import EWC, ProximalEWC, Rehearsal, Retention, Together
from sparring.play.policy import Policy
from sparring.runtime.seeds import stream
from sparring.schema.settings import AUTO
from sparring.storage.archive import State
from sparring.training.loop import Loop


class Strategy:
    """`periodic` and `drift` learn of the tasks only through what the games show and pay."""

    def __init__(
        self,
        settings: ContinualSettings,
        retentions: list[Retention],
        starts: EpisodeStarts,
        seed: int,
    ) -> None:
        """Each learner has a retention, if the strategy consolidates at all."""
        self._settings, self._retentions, self._starts = settings, retentions, starts
        self.consolidations: list[State] = []
        drift = settings.drift
        span = drift.reading_steps or 1  # in the units of `_moment`
        self._averages = MovingAverages(span, drift.short_window, drift.long_window)
        self._rng = stream(seed, "consolidation")
        # A drop shows only after a while, so the newest estimate may be of the changed game. It
        # is trusted once the short window has passed over it with no drop.
        self._newest: State | None = None
        self._trusted: State | None = None

    def follow(self, loop: Loop, fresh_games: Callable[[], Games]) -> bool:
        """Take note of the step just played, and return whether it consolidated."""
        settings, before = self._settings, len(self.consolidations)
        has_reading = self._averages.add(loop.tally.latest_returns, self._moment(loop))
        if has_reading and settings.trigger == "drift":
            self._look_for_drift(loop)
        is_regular = settings.trigger in ("periodic", "drift")
        if is_regular and loop.timeline.has_crossed(settings.every, settings.estimates):
            if settings.trigger == "periodic":
                self._consolidate(self._estimate(loop, fresh_games()), loop.step)
            elif not self._newest:
                self._newest = self._estimate(loop, fresh_games())
        return len(self.consolidations) > before

    def _moment(self, loop: Loop) -> int:
        """Return the step, or where readings follow a budget of time, how many have been due."""
        if self._settings.drift.reading_steps:
            return loop.step
        return int(loop.timeline.progress * READINGS_PER_TASK * len(self._settings.tasks))

    def at_boundary(self, loop: Loop, fresh_games: Callable[[], Games]) -> None:
        if self._settings.trigger == "boundary":
            self._consolidate(self._estimate(loop, fresh_games()), loop.step)

    def _look_for_drift(self, loop: Loop) -> None:
        drift, averages = self._settings.drift, self._averages
        (looks_new,) = loop.team.any(self._starts.have_changed())
        has_dropped = self._trusted and averages.has_dropped(-drift.threshold, drift.unit == "std")
        if looks_new or has_dropped:
            if self._trusted:
                self._consolidate(self._trusted, loop.step)
            self._newest = self._trusted = None
            averages.start_afresh()
            self._starts.start_afresh()
        elif self._newest and averages.count >= self._newest["readings"] + drift.short_window:
            self._newest, self._trusted = None, self._newest

    def _estimate(self, loop: Loop, games: Games) -> State:
        found = []
        for retention, policy in zip(self._retentions, loop.policies({}).values(), strict=True):
            each = [
                retention.estimate(own, *fresh_moves(own, games, self._settings.samples, self._rng))
                for own in policy.members or [policy]
            ]
            found.append(jax.tree.map(lambda *x: np.stack(x), *each) if policy.members else each[0])
        return {"step": loop.step, "readings": self._averages.count, "found": found}

    def _consolidate(self, estimate: State, step: int) -> None:
        for retention, found in zip(self._retentions, estimate["found"], strict=True):
            retention.consolidate(found, self._rng)
        self.consolidations.append({"step": step, "estimated_at": estimate["step"]})

    def metrics(self) -> dict[str, float]:
        averages, count = self._averages, {"consolidations": len(self.consolidations)}
        if not averages.count:
            return dict(count)
        return {**count, "short_average": averages.short, "long_average": averages.long}

    def state(self) -> State:
        return {
            "retentions": [retention.state() for retention in self._retentions],
            "consolidations": self.consolidations,
            "averages": self._averages.state(),
            "rng": self._rng.bit_generator.state,
            "estimates": [self._newest, self._trusted],
        }

    def restore(self, state: State) -> None:
        for retention, saved in zip(self._retentions, state["retentions"], strict=True):
            retention.restore(saved)
        self.consolidations = state["consolidations"]
        self._averages.restore(state["averages"])
        self._rng.bit_generator.state = state["rng"]
        self._newest, self._trusted = state["estimates"]


def retention_for(continual: ContinualSettings, agent: AgentSettings) -> Retention:
    parts: list[Retention] = []
    if continual.rehearses:
        are_values = agent.output == "q-values"
        parts.append(Rehearsal(continual.rehearsal_weight, continual.rehearsal_batch, are_values))
    if continual.has_ewc and continual.strength is AUTO:
        parts.append(ProximalEWC(continual.stiffness, continual.decay, continual.fisher_clip))
    elif continual.has_ewc:
        parts.append(EWC(continual.strength, continual.decay, continual.fisher_clip))
    return Together(parts) if len(parts) > 1 else parts[0]


def fresh_moves(
    policy: Policy, games: Games, count: int, rng: np.random.Generator
) -> tuple[Moves, Logits]:
    """Return states that the policy reaches in every seat, its logits, and a draw from them."""
    turn, memory = games.turn, policy.new_memory(games.count * games.spec.seats)
    steps = []
    for starting in restarts(games, rng, ceil(count / games.count)):
        memory.forget(games.streams(starting))
        stacks = memory.push(games.movers(), turn.observation)
        logits = policy.advance(memory, games.movers(), stacks, turn.mask)
        drawn = sample_softmax(rng, logits, turn.mask)
        memory.note_moves(games.movers(), drawn)
        steps.append(jax.tree.map(np.array, (Moves(stacks, turn.mask, drawn), logits)))
        # A Q-learner's softmax is nearly flat, and would not lead where its own play does.
        games.step(best_legal(logits, turn.mask) if policy.model.plays_by_value else drawn)
    return jax.tree.map(lambda *parts: np.concatenate(parts)[:count], *steps)
