"""The check that every game must pass, and that every new run starts with."""

import time
import zlib
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from sparring.games.catalog import GameName, game_settings
from sparring.games.plain.encoding import encoding_from
from sparring.games.protocol import Games, GameSpec, random_legal
from sparring.runtime.errors import GameError, SparringError, brief, error_context
from sparring.runtime.output import said_if_slow
from sparring.runtime.seeds import episode_seeds, stream

Doubts = dict[str, None]  # a set that keeps the order in which they arose


@dataclass(frozen=True)
class GameReport:
    spaces: str
    """The observation's leaves and the number of actions."""
    masked: bool
    """Some move was illegal at some point."""
    repeats_exactly: bool
    """The same seed and moves gave the same episodes."""
    restores_exactly: bool
    """Saved in mid-episode and restored, it went on as before. Exact resume needs both."""
    moves_per_second: float = field(default=0.0, compare=False)
    """In random play of a batch on one core, with its resets."""
    doubts: tuple[str, ...] = ()
    """What looks like a mistake but breaks no rule, such as a mask under an unknown key."""
    encoding: tuple[str, ...] = ()
    """For a game in plain Python, how its observations and moves become numbers."""
    why_no_search: str = ""
    """Why it cannot be searched. It is empty if it can."""


def check_game(game: GameName, *, moves: int = 300, **settings: Any) -> GameReport:
    """Check a game by playing random legal moves.

    Args:
        game: A game id, or a callable that returns the game.
        moves: How many to check in each of two games.
        settings: The game's own, without the `game.` in front.

    Returns:
        A report with `spaces`, `masked`, `repeats_exactly`, `restores_exactly`,
        `moves_per_second`, `doubts`, `encoding` and `why_no_search`.

    Raises:
        SparringError: The game breaks the protocol. The message names the first fault.
    """
    if not (isinstance(moves, int) and moves >= 1):
        raise SparringError(f"moves = {brief(moves)}: it should be at least 1.")
    with said_if_slow("Playing the game at random."):
        doubts = (chosen := game_settings({**settings, "id": game})).check_rules(moves)
        with chosen.open(2) as games:
            report = check_games(games, moves)
            report = replace(report, doubts=(*doubts, *report.doubts))
            count = 128 if games.is_compiled else 4
        with chosen.open(count) as games:
            return replace(report, moves_per_second=_speed(games, moves))


def _speed(games: Games, most_steps: int) -> float:
    """Time the game alone, for at most about half a second."""
    rng, turn, spent, steps = stream(0, "check speed"), games.turn, 0.0, 0
    games.reset(games.everyone, episode_seeds(rng, games.count))
    while spent < 0.5 and steps < most_steps:
        actions, seeds = random_legal(rng, turn.mask), episode_seeds(rng, games.count)
        start = time.perf_counter()
        games.step(actions)
        if len(over := np.flatnonzero(turn.over)):
            games.reset(over, seeds[over])
        spent, steps = spent + time.perf_counter() - start, steps + 1
    return steps * games.count / spent


def check_games(games: Games, moves: int) -> GameReport:
    half = max(moves // 2, 1)
    seeds = episode_seeds(stream(0, "check"), games.count)
    games.reset(games.everyone, seeds)
    doubts: Doubts = {}
    with error_context(lambda: "\n".join(doubts)):
        opening, masked_early = _play(games, half, doubts)
        saved = games.state()
        ending, masked_late = _play(games, half, doubts)
    restores = len(games.restore(saved)) == 0 and _play(games, half)[0] == ending
    games.reset(games.everyone, seeds)
    repeats = _play(games, half)[0] == opening
    masked = masked_early or masked_late
    spec, more = games.spec, (tuple(doubts), encoding_in_words(games.spec), games.why_no_search)
    return GameReport(spec.describe(), masked, repeats, restores, 0.0, *more)


def encoding_in_words(spec: GameSpec) -> tuple[str, ...]:
    return tuple(encoding_from(spec.encoding).in_words()) if spec.encoding else ()


def digest_of_play(games: Games, moves: int) -> int:
    """Return a checksum of random play. It is the same in any process if the game repeats."""
    games.reset(games.everyone, episode_seeds(stream(0, "check"), games.count))
    return zlib.crc32(np.array(_play(games, moves)[0], np.uint32).tobytes())


def _play(games: Games, moves: int, doubts: Doubts | None = None) -> tuple[list[int], bool]:
    """Return each random step's checksum, and whether any move was illegal. It adds `doubts`."""
    rng, turn = stream(0, "check moves"), games.turn
    fingerprints, masked = [], False
    for _ in range(moves):
        _require(turn.mask.any(axis=1).all(), "has no legal action in a live game")
        _require(((turn.player >= 0) & (turn.player < turn.seats)).all(), "names no seat to move")
        _require(all(np.isfinite(a).all() for a in turn.observation), "shows NaN or infinity")
        if doubts is not None:
            doubts |= dict.fromkeys(games.doubts(0))
        masked |= not turn.mask.all()
        shown = b"".join(array.tobytes() for array in turn.next_move())
        games.step(random_legal(rng, turn.mask))
        ended = turn.terminated | turn.truncated
        _require(np.isfinite(turn.reward).all(), "gives a reward that is NaN or infinite")
        _require(not (turn.terminated & turn.truncated).any(), "ends an episode in two ways")
        _require(ended[turn.over].any(axis=1).all(), "is over without ending an episode")
        fingerprints.append(zlib.crc32(shown + turn.reward.tobytes() + ended.tobytes()))
        over = np.flatnonzero(turn.over)
        games.reset(over, episode_seeds(rng, len(over)))
    return fingerprints, masked


def _require(holds: bool | np.bool, fault: str) -> None:
    if not holds:
        raise GameError(f"The game {fault}.")
