"""What a game does not declare, and random play shows. Only a game in doubt is played."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import reduce
from operator import getitem
from typing import Any, NamedTuple

import numpy as np
from gymnasium.spaces import Box
from jaxtyping import Float64

from sparring.games.protocol import Games, random_legal, restarts
from sparring.games.settings import GameSettings
from sparring.games.spaces import Leaf
from sparring.runtime.seeds import stream

_SMALLEST_PICTURE, _MOST_KINDS_OF_CELL, _MOVES_FOR_CELLS = 32, 32, 16
_EPISODES, _FEWEST_EPISODES, _MOST_MOVES = 32, 4, 4096
_MOST_LISTED = 600_000  # legal moves in all, which bounds the time that a wide game takes
_GAMES_AT_ONCE, _VERDICT_TO_USUAL = 4, 4
_WANDERING, _FEWEST_WITH_PARTNERS = 0.55, 4
_SHARED_TO_OWN = 10  # the ratio of variances from which the seats' returns count as one


class Traits(NamedTuple):
    tables: Sequence[str] = ()  # the leaves with two axes that hold features, and not places
    is_cooperative: bool = False
    has_stakes: bool = False
    # Measured only for a method that is the default for some games.
    length: float = 20  # moves in a game
    branching: float = 8  # legal moves
    is_cut: bool = False  # some episodes end by a time limit
    spread: float = 0  # of the games' lengths, as a share of their mean
    microseconds: float = 10  # that a move costs: a simulated one, for a method that searches
    copying: float = 0  # the microseconds of a copy, for a method that searches at play
    luck: float = 0  # the share of simulated moves that draw some

    @property
    def wanders(self) -> bool:
        """Whether its games can drag on."""
        return self.is_cut or self.spread > _WANDERING


def traits_of(game: GameSettings, games: Games) -> Traits:
    tables = [x.label for x in games.spec.leaves if not game.compiled and _is_table(x, games)]
    are_partners = is_cooperative(game, games)
    return Traits(tables, are_partners, not are_partners and stakes_of(game, games) > 0)


def with_shape_of_play(traits: Traits, games: Games, for_search: bool) -> Traits:
    rng, turn, is_cut = stream(0, "traits"), games.turn, False
    choices, lucky, lengths, ages = [], [], list[int](), np.zeros(games.count, int)
    for starting in restarts(games, rng, _MOST_MOVES // games.count):
        ages[starting] = 0
        actions = random_legal(rng, turn.mask)
        if for_search:
            ((simulator, positions, *_),) = games.roots(games.everyone)
            simulator.load(positions, games.everyone, games.count, 0)
            lucky.append(simulator.step(games.everyone, actions, games.everyone).is_chance.mean())
        choices.append(turn.mask.sum(axis=-1).mean())
        games.step(actions)
        ages += 1
        is_cut |= bool(turn.truncated.any())
        lengths += ages[turn.over].tolist()
        if len(lengths) >= _EPISODES or sum(choices) * games.count > _MOST_LISTED:
            break
    return traits._replace(
        length=len(choices) * games.count / max(len(lengths), 1),
        branching=float(np.mean(choices)),
        is_cut=is_cut,
        spread=float(np.std(lengths) / np.mean(lengths)) if lengths else 1.0,
        microseconds=simulator.microseconds if for_search else games.move_microseconds(),
        copying=games.copy_microseconds(),
        luck=float(np.mean(lucky or 0)),
    )


def is_cooperative(game: GameSettings, games: Games) -> bool:
    """Return whether the seats' returns rise and fall together."""
    if games.spec.seats == 1:
        return False
    if (declared := game.declares_cooperation()) is not None:
        return declared
    if len(episodes := _random_rewards(game)) < _FEWEST_EPISODES:
        return False
    returns = np.array([rewards.sum(axis=0) for rewards in episodes])
    shared = returns.mean(axis=1, keepdims=True)
    go_together = shared.std() > 1e-9 and shared.var() >= _SHARED_TO_OWN * (returns - shared).var()
    # Rivals may share a large cost along the way. The end then tells them apart.
    gaps = [np.ptp(rewards[rewards.any(axis=1)], axis=1) for rewards in episodes if rewards.any()]
    at_the_end = np.mean([own[-1] for own in gaps] or 0)
    before = np.mean([gap for own in gaps for gap in own[:-1]] or at_the_end)
    return bool(go_together and at_the_end <= _VERDICT_TO_USUAL * before)


def stakes_of(game: GameSettings, games: Games) -> float:
    """Return the usual size of a return among rivals who play for it, or 0 if they play to win.

    They do so where some wins pay more than others, as in poker.
    """
    if games.spec.seats == 1 or games.is_compiled or game.is_cooperative:
        return 0.0
    if (declared := game.declares_stakes()) is False or not game.may_have_stakes():
        return 0.0
    returns = np.array([rewards.sum(axis=0) for rewards in _random_rewards(game)])
    if declared:
        return float(f"{returns.std() if len(returns) else 0:.2g}") or 1.0
    if len(returns) < _FEWEST_EPISODES:
        return 0.0
    second, first = np.sort(returns)[:, -2:].T
    leads = (first - second)[first > second].round(6)
    return float(f"{returns.std():.2g}") if len(set(leads.tolist())) > 1 else 0.0


def sides_of(game: GameSettings, games: Games) -> list[int]:
    """Return the number of each seat's side. Partners share one, as they always get the same."""
    alone = list(range(games.spec.seats))
    if len(alone) < _FEWEST_WITH_PARTNERS or games.is_compiled or game.is_cooperative:
        return alone
    returns = [tuple(rewards.sum(axis=0)) for rewards in _random_rewards(game)]
    by_seat = list(zip(*returns, strict=True))
    if len(returns) < 2 * _FEWEST_EPISODES or any(len(set(own)) == 1 for own in by_seat):
        return alone
    distinct = list(dict.fromkeys(by_seat))
    sides = [distinct.index(own) for own in by_seat]
    return sides if len(distinct) > 1 and len(set(map(sides.count, sides))) == 1 else alone


@contextmanager
def opened_to_play(
    game: GameSettings, count: int, drawing: bool = False
) -> Iterator[tuple[GameSettings, Games]]:
    """Give its settings and a batch, and settle whether it is cooperative if no run has."""
    with game.open(count, drawing) as games:
        if game.declares_cooperation() is not None or not is_cooperative(game, games):
            yield game, games
            return
    with (game := game.changed(cooperative=True)).open(count, drawing) as games:
        yield game, games


def _random_rewards(game: GameSettings) -> list[Float64[np.ndarray, "moves seats"]]:
    """Play some episodes in a batch of their own, whose size then plays no part."""
    with game.open(_GAMES_AT_ONCE) as games:
        rng, turn = stream(0, "traits"), games.turn
        so_far: list[list[np.ndarray]] = [[] for _ in games.everyone]
        ended: list[np.ndarray] = []
        for _ in restarts(games, rng, _MOST_MOVES // games.count):
            games.step(random_legal(rng, turn.mask))
            for own, reward in zip(so_far, games.spec.paid(turn.reward), strict=True):
                own.append(reward)
            for number in np.flatnonzero(turn.over):
                ended.append(np.array(so_far[number]))
                so_far[number] = []
            if len(ended) >= _EPISODES:
                break
    return ended


def _is_table(leaf: Leaf, games: Games) -> bool:
    """Tell a table from a board, whose cells have equal bounds and hold few kinds of thing."""
    if leaf.categories or leaf.is_slots or len(leaf.shape) != 2:
        return False
    if not 5 <= min(leaf.shape) < _SMALLEST_PICTURE:
        return False
    space: Any = reduce(getitem, leaf.path, games.observation_space)  # type: ignore[arg-type]
    if isinstance(space, Box) and max(len(np.unique(b)) for b in (space.low, space.high)) > 1:
        return True
    return leaf.dtype == "float32" and _count_values(leaf, games) > _MOST_KINDS_OF_CELL


def _count_values(leaf: Leaf, games: Games) -> int:
    rng, turn, seen = stream(0, "traits"), games.turn, []
    for _ in restarts(games, rng, _MOVES_FOR_CELLS):
        seen.append(turn.observation[games.spec.leaves.index(leaf)].copy())
        games.step(random_legal(rng, turn.mask))
    return len(np.unique(seen))
