"""Playing a game beside turned twins of it, to see which symmetries hold."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sparring.games.protocol import Games, Roots, Steps, random_legal
from sparring.games.spaces import Observations
from sparring.games.symmetries import Symmetry
from sparring.runtime.seeds import episode_seeds, stream

_LONGEST_RANDOM_GAME = 300


class Start(NamedTuple):
    """A game's first position, which every symmetry leaves as it is."""

    root: Roots
    seen: Observations  # a batch of one


def start_of(games: Games) -> Start:
    """It resets the games."""
    games.reset(games.everyone, episode_seeds(stream(0, "symmetries"), games.count))
    root, *_ = games.roots(games.everyone[:1])
    return Start(root, tuple(leaf[:1].copy() for leaf in games.turn.observation))


def ends_in_a_result(start: Start, games: int) -> bool:
    """Return whether any of some random games pays anything."""
    (simulator, positions, _, mask), rng = start.root, stream(0, "symmetries")
    simulator.load(positions, np.zeros(1, int), games + 1, 0)
    parents, live, mask = np.zeros(games, int), 1 + np.arange(games), mask.repeat(games, axis=0)
    for _ in range(_LONGEST_RANDOM_GAME):
        steps = simulator.step(parents, random_legal(rng, mask), live)
        not_done = steps.mask.any(axis=-1)
        if (is_paid := bool(steps.reward.any())) or not not_done.any():
            break
        parents = live = live[not_done]
        mask = steps.mask[not_done]
    simulator.unload()
    return is_paid


def survivors(start: Start, symmetries: Sequence[Symmetry], moves: Sequence[int]) -> list[bool]:
    """Return whether each symmetry's twin goes as the game does, for as long as it can follow."""
    simulator, positions, player, mask = start.root
    count = 1 + len(symmetries)  # the game, and then its twins
    simulator.load(positions, np.array([count]), count + 1, 0)
    live, parents, holds = np.arange(count), np.full(count, count), [True] * len(symmetries)
    rows = np.zeros(count, int)
    now = Steps(player[rows], _rows(start.seen, rows), mask[rows], rows, rows > 0)
    for move in moves:
        if not now.mask[0, move] or now.is_chance.any():  # that game began or went otherwise
            break
        twins = enumerate(live[1:].tolist(), 1)
        answers = [_answer(symmetries[number - 1], now, row, move) for row, number in twins]
        kept = np.array([0, *(row for row, x in enumerate(answers, 1) if x is not None)])
        actions = np.array([move, *(x for x in answers if x is not None)])
        live = live[kept]
        now = simulator.step(parents[kept], actions, live)
        for row, number in enumerate(live[1:].tolist(), 1):
            holds[number - 1] &= now.is_chance.any() or _is_twin(symmetries[number - 1], now, row)
        kept = np.array([row for row, n in enumerate(live) if not n or holds[n - 1]])
        parents = live = live[kept]
        now = Steps(now.player[kept], _rows(now.observation, kept), now.mask[kept], *now[3:])
    simulator.unload()
    return [bool(each) for each in holds]


def _rows(leaves: Observations, rows: np.ndarray) -> Observations:
    return tuple(leaf[rows] for leaf in leaves)


def _answer(symmetry: Symmetry, now: Steps, row: int, move: int) -> int | None:
    """Return the twin's action for a move of the game, if that is known."""
    if symmetry.parts is None:
        action = int(symmetry.actions[move])
        return action if symmetry.is_known[move] and now.mask[row, action] else None
    wanted = np.sort(symmetry.parts[now.observation[-1][0, move]])
    legal = np.flatnonzero(now.mask[row])
    fitting = legal[(np.sort(now.observation[-1][row, legal]) == wanted).all(axis=-1)]
    return int(fitting[0]) if len(fitting) == 1 else None


def _is_twin(symmetry: Symmetry, now: Steps, row: int) -> bool:
    counts = now.mask[[0, row]].sum(axis=-1)
    if counts[0] != counts[1] or not np.array_equal(now.reward[0], now.reward[row]):
        return False
    if not counts[0]:
        return True
    # A twin's slots are in another order, and the number of its legal moves has to do.
    ours, theirs = symmetry.seen(_rows(now.observation, np.array([0]))), now.observation
    pairs = list(zip(ours, theirs, strict=True))[: len(symmetry.places)]
    return now.player[0] == now.player[row] and all(np.array_equal(a[0], b[row]) for a, b in pairs)
