"""The learners of a league, each an ordinary agent, over the experience that they share."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
from jaxtyping import Bool, Float64

from sparring.base.archive import State
from sparring.base.seeds import MAX_SEED, stream
from sparring.base.team import Team
from sparring.games.protocol import Actions, GameSpec, Indices, Masks, best_legal
from sparring.learning.experience.seat_rollouts import SeatRollouts
from sparring.learning.experience.streams import Experience, Owners, Share
from sparring.learning.schedules import Clock
from sparring.methods.actor_critic.learner import ActorCritic
from sparring.methods.actor_critic.settings import ActorCriticSettings
from sparring.methods.dqn.learner import DQN
from sparring.methods.dqn.settings import DQNSettings
from sparring.methods.learner import Agent, Recorder
from sparring.methods.terms.protocol import LossTerm
from sparring.models.encoders import FrameMemory, Scaling, Stacks

Objectives = Float64[np.ndarray, "learners components"]
Flags = Bool[np.ndarray, " some"]


class SharedExperience(Recorder, Protocol):
    memory: FrameMemory

    def state(self) -> State: ...

    def restore(self, state: State) -> None: ...


class Learners(Protocol):
    @property
    def agents(self) -> Sequence[Agent]: ...

    @property
    def experience(self) -> SharedExperience: ...

    def choose(
        self, learner: int, streams: Indices, stacks: Stacks, mask: Masks, greedy: Flags, now: Clock
    ) -> Actions: ...

    def begin_episodes(self, streams: Indices) -> None: ...

    def learn(self, now: Clock) -> None: ...


def learners_for(
    settings: Any,
    spec: GameSpec,
    scaling: Scaling,
    owners: Owners,
    objectives: Objectives,
    seed: int,
    terms: Sequence[LossTerm],
    team: Team,
) -> Learners:
    seeds = stream(seed, "learners").integers(MAX_SEED, size=len(objectives)).tolist()
    kind = QLearners if isinstance(settings, DQNSettings) else PolicyLearners
    return kind(settings, spec, scaling, owners, objectives, seeds, terms, team)


class QLearners:
    """One replay holds every seat's moves, and each learns from all of them."""

    def __init__(
        self,
        settings: DQNSettings,
        spec: GameSpec,
        scaling: Scaling,
        owners: Owners,
        objectives: Objectives,
        seeds: list[int],
        terms: Sequence[LossTerm],
        team: Team,
    ) -> None:
        self.experience = Experience(settings, spec, len(owners), terms, owners=owners)
        shares = (Share(self.experience, *numbered) for numbered in enumerate(objectives))
        self.agents = [
            DQN(settings, spec, scaling, len(owners), seed, terms, share, team)
            for seed, share in zip(seeds, shares, strict=True)
        ]

    def choose(
        self, learner: int, streams: Indices, stacks: Stacks, mask: Masks, greedy: Flags, now: Clock
    ) -> Actions:
        agent = self.agents[learner]
        ratings = agent.ratings(stacks)
        return np.where(
            greedy, best_legal(ratings, mask), agent.explore(streams, ratings, mask, now)
        )

    def begin_episodes(self, streams: Indices) -> None:
        self.experience.begin_episodes(streams)
        for agent in self.agents:
            agent.begin_episodes(streams)

    def learn(self, now: Clock) -> None:
        for agent in self.agents:
            agent.learn(now)


class PolicyLearners:
    """Each learns from its own seats alone, whenever they have made a rollout's worth of moves."""

    def __init__(
        self,
        settings: ActorCriticSettings,
        spec: GameSpec,
        scaling: Scaling,
        owners: Owners,
        objectives: Objectives,
        seeds: list[int],
        terms: Sequence[LossTerm],
        team: Team,
    ) -> None:
        games = len(owners) // spec.seats
        self.agents = [
            ActorCritic(settings, spec, scaling, games, seed, terms, team) for seed in seeds
        ]
        valuers = [agent.values for agent in self.agents]
        self.experience = SeatRollouts(settings, spec, owners, objectives, valuers)
        self._moves, self._team = settings.rollout_steps * games, team

    def choose(
        self, learner: int, streams: Indices, stacks: Stacks, mask: Masks, greedy: Flags, now: Clock
    ) -> Actions:
        agent = self.agents[learner]
        ratings = agent.ratings(stacks)
        self.experience.note(streams, stacks, ratings)
        return agent.explore(ratings, mask)

    def begin_episodes(self, streams: Indices) -> None:
        self.experience.memory.forget(streams)

    def learn(self, now: Clock) -> None:
        rollouts, numbers = self.experience, range(len(self.agents))
        while not all(
            short := self._team.any(*(rollouts.count(n) <= self._moves for n in numbers))
        ):
            for number in (number for number in numbers if not short[number]):
                self.agents[number].learn_from(*rollouts.take(number, self._moves), now)
        if self._team.size > 1:
            # Moves that wait for a slower process were made by an ever older policy.
            for number in (n for n in numbers if rollouts.count(n) > 3 * self._moves):
                rollouts.keep_latest(number, 2 * self._moves)
