"""The settings of a league."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar

import numpy as np
from jaxtyping import Float64
from pydantic import Field, field_validator

from sparring.games.protocol import GameSpec
from sparring.runtime.errors import SparringError, did_you_mean
from sparring.schema.settings import AUTO, OneOrMore, Settings

Weight = Annotated[float, Field(ge=0)]

MAX_POOL = 256


class LearnerSettings(Settings):
    name: str = Field(pattern=r"^[A-Za-z][A-Za-z0-9_]{0,39}$")
    """Names its files and its metrics in the log."""
    objective: dict[str, float] = Field(default_factory=dict)
    """Weights of reward components. The others keep 1, or 0 if they are no part of a return."""
    seats: float = Field(1.0, gt=0, le=1000)
    """How often it is dealt a seat, relative to the other learners."""
    start_from: str = ""
    """A policy to take its first weights from."""

    def reward_weights(self, spec: GameSpec) -> Float64[np.ndarray, " components"]:
        names = spec.reward_components
        for name in self.objective.keys() - set(names):
            raise SparringError(
                f"The objective of {self.name} names {name}, but the game's reward components are "
                f"{', '.join(names)}.{did_you_mean(name, names)}"
            )
        usual = spec.paid(np.eye(len(names)))
        return np.array([self.objective.get(*pair) for pair in zip(names, usual, strict=True)])


class LeagueSettings(Settings):
    usual: ClassVar[Mapping[str, Any]] = {"live": 1.0, "frozen": 1.0}

    learners: tuple[LearnerSettings, ...] = Field((), max_length=16)
    """[Each one's name and objective](#a-learner). By default there is one, called `main`."""
    live: Weight = AUTO
    """Relative probability that an opponent is one of the learners."""
    frozen: Weight = AUTO
    """Relative probability that an opponent is a frozen policy. It is 0 for methods that learn by self-play, unless you set `live` or `pool`."""  # noqa: E501
    bots: dict[str, Weight] = Field(default_factory=dict)
    """Relative probability that an opponent is each bot, as in `league.bots.random=0.1`."""
    favour: float = Field(1.0, ge=0, le=16)
    """A frozen policy is drawn by how often it beats the learners, to this power. 0 is uniform."""
    freeze_every: int = Field(AUTO, ge=1)
    """Steps between generations, at each of which every learner is copied into the pool. With a budget of time, by default there are 20 over that time."""  # noqa: E501
    pool_size: int = Field(24, ge=1, le=MAX_POOL)
    """Generations in the pool. Past it, the oldest leaves."""
    pool: Annotated[tuple[str, ...], OneOrMore] = Field((), max_length=MAX_POOL)
    """Saved policies that are in the pool from the start, and stay."""
    at_once: int = Field(3, ge=1, le=MAX_POOL)
    """Frozen policies that are being dealt into games at one time. Fewer make larger batches."""
    frozen_strength: float = Field(0.97, ge=0, le=1)
    """The share of a frozen policy's moves that are not random, which keeps games varied."""
    greedy: bool = False
    """The first learner at each table plays its best move. Not for `a2c`, `ppo` or `mmd`."""

    @field_validator("learners")
    @classmethod
    def _names_differ(cls, learners: tuple[LearnerSettings, ...]) -> tuple[LearnerSettings, ...]:
        if len({learner.name.lower() for learner in learners}) < len(learners):
            raise ValueError("no two learners may have the same name")
        return learners

    @property
    def roster(self) -> tuple[LearnerSettings, ...]:
        return self.learners or (LearnerSettings(name="main"),)

    @property
    def learner_shares(self) -> Float64[np.ndarray, " learners"]:
        seats = np.array([learner.seats for learner in self.roster])
        return seats / seats.sum()
