"""What a match is estimated to cost, on a 2 GHz core. No clock is read."""

from collections.abc import Sequence
from functools import cache
from statistics import fmean
from typing import Any, NamedTuple

import jax
import numpy as np

from sparring.games.protocol import MOVES_A_BOT_MOVE, Games
from sparring.games.settings import simulations_of
from sparring.learning.experience.frames import empty_stacks
from sparring.networks.models import Model
from sparring.play.matches.seating import SELF
from sparring.play.players.bots import RANDOM
from sparring.play.players.entrant import Entrant
from sparring.play.policy import Policy

_FLOPS_A_MICROSECOND = 30_000
_CALL_MICROSECONDS = 150  # of a call to a network or a batch of games, however small
_MOVES_A_SIMULATION = 1.25  # with the work of the tree
_MOVES_A_PLAYOUT_MOVE = 0.25  # which needs no copy and no observation
_LONGEST_TO_MEAN = 2  # a batch steps on until its longest game has ended


class Cost(NamedTuple):
    """A match's cost in seconds."""

    move: float  # of one move in one game, with choosing it
    step: float  # of one step of the batch, beside its moves
    length: float  # moves in an episode
    batch_size: int

    def of_step(self, games: int) -> float:
        return self.step + games * self.move

    def of_episodes(self, episodes: int) -> float:
        steps = _LONGEST_TO_MEAN + episodes / self.batch_size
        return self.length * (steps * self.step + episodes * self.move)

    def episodes_in(self, seconds: float) -> int:
        fixed = self.of_episodes(0)
        return max(int((seconds - fixed) / (self.of_episodes(1) - fixed)), 0)


class GameCosts(NamedTuple):
    """What the game's own work costs, in microseconds."""

    move: float
    copy: float
    bots: dict[str, float]  # for those of the user's own that have been counted


def cost_of(entrants: Sequence[Entrant], games: Games, own: GameCosts, length: float) -> Cost:
    """Estimate a match of the first entrant against the rest."""
    players = [entrants[0] if each.who == SELF else each for each in entrants]
    first, *others = (_microseconds(each, games, own, length) for each in players)
    seats = games.spec.seats
    choosing = (first[0] + (seats - 1) * fmean([cost for cost, _ in others] or [0])) / seats
    calls = 1 + sum(count for _, count in (first, *others))
    return Cost((own.move + choosing) / 1e6, calls * _CALL_MICROSECONDS / 1e6, length, games.count)


def _microseconds(
    player: Entrant, games: Games, own: GameCosts, length: float
) -> tuple[float, int]:
    """Return the cost of choosing one move, and the calls that a whole batch shares."""
    if isinstance(player.who, Policy):
        simulations = int(player.search_in(games).get("simulations", 0))
        forward = forward_microseconds(player.who)
        simulation = _MOVES_A_SIMULATION * own.move + own.copy + forward
        return forward + simulations * simulation, 1 + simulations
    if player.is_mcts:
        return simulations_of(player.who) * _MOVES_A_PLAYOUT_MOVE * own.move * length / 2, 1
    return (0 if player.who == RANDOM else own.bots.get(player.who, MOVES_A_BOT_MOVE * own.move)), 0


def forward_microseconds(policy: Policy) -> float:
    """Estimate its network's cost for one position in a batch, from XLA's count of operations."""
    leaves, structure = jax.tree.flatten(policy.arrays)
    shapes = tuple(jax.ShapeDtypeStruct(np.shape(x), np.result_type(x)) for x in leaves)
    return _flops(policy.model, structure, shapes) / _FLOPS_A_MICROSECOND


@cache
def _flops(model: Model, structure: Any, shapes: tuple[Any, ...]) -> float:
    stacks = empty_stacks(model.spec, model.frames, model.memory_units, 1)
    arrays, mask = jax.tree.unflatten(structure, shapes), np.ones((1, model.spec.actions), bool)
    counts = jax.jit(model.logits).lower(arrays, stacks, mask).cost_analysis()
    return float((counts or {}).get("flops", 2 * model.size))  # not every backend counts
