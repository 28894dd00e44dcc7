"""One player in every seat, with a record of every turn."""

from copy import deepcopy
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from jaxtyping import Float64

from sparring.experiments.playtest.budget import SHARE_ASKED_AGAIN
from sparring.experiments.playtest.progress import PlaytestProgress
from sparring.games.protocol import Actions, Games, Indices, Seeds
from sparring.play.matches.courses import Courses
from sparring.play.matches.evaluation import moves_of_episodes
from sparring.play.matches.intervals import Repeats
from sparring.play.matches.seating import Seating
from sparring.play.players.appraiser import as_chance
from sparring.play.players.player import Player
from sparring.play.players.wrappers import Wrapper


class Decision(NamedTuple):
    seat: int
    action: int  # which may mean another move in any other position
    legal: np.ndarray  # the moves' numbers in `MoveNames`, in the order of their actions
    chosen: int  # one of those
    agrees: bool | None  # with the player's answer when it was asked again, if it was


@dataclass
class MoveNames:
    """Numbers the moves, and names each."""

    names: list[str] = field(default_factory=list)
    _numbers: dict[int | str, int] = field(default_factory=dict)

    def number(self, games: Games, game: int, action: int, is_chosen: bool) -> int:
        # In a plain game an action means nothing beyond its position, and a move is its name.
        # In others a move is its action, whose name may vary.
        key = games.move_name(game, action) if games.spec.encoding else action
        if (number := self._numbers.setdefault(key, len(self.names))) == len(self.names):
            self.names.append(games.move_name(game, action))
        elif is_chosen and key == action:
            self.names[number] = min(self.names[number], games.move_name(game, action), key=len)
        return number


class SelfPlay(NamedTuple):
    seeds: Seeds
    turns: list[list[Decision]]  # by game
    wins: Float64[np.ndarray, "games seats"]
    scores: Float64[np.ndarray, "games seats"]
    stakes: float  # the usual size of a score, if the game is played for it
    is_cut: np.ndarray
    names: list[str]
    repeats: Repeats
    distinct: int

    @property
    def worth(self) -> Float64[np.ndarray, "games seats"]:
        """What each seat played for, on the scale of a share of the win."""
        return as_chance(self.scores, self.stakes) if self.stakes else self.wins


class _Recorded(Wrapper):
    """Notes each game's latest decision, and now and then asks the player for it a second time."""

    def __init__(self, player: Player, rng: np.random.Generator) -> None:
        super().__init__(player)
        self.latest: dict[int, Decision] = {}
        self.names, self._rng = MoveNames(), rng

    def choose(self, games: Games, which: Indices) -> Actions:
        again, others = which[self._rng.random(len(which)) < SHARE_ASKED_AGAIN], {}
        if len(again):
            memory = deepcopy(self._player.state())
            others = dict(zip(again.tolist(), self._player.choose(games, again), strict=True))
            self._player.restore(memory)
        actions = self._player.choose(games, which)
        for game, action in zip(which.tolist(), actions.tolist(), strict=True):
            legal = np.flatnonzero(games.turn.mask[game]).tolist()
            numbers = [self.names.number(games, game, each, each == action) for each in legal]
            agrees = bool(others[game] == action) if game in others else None
            moves = np.array(numbers, np.int32), numbers[legal.index(action)]
            self.latest[game] = Decision(int(games.turn.player[game]), action, *moves, agrees)
        return actions


def self_play(
    games: Games,
    player: Player,
    seeds: Seeds,
    seats: int,
    stakes: float,
    rng: np.random.Generator,
    progress: PlaytestProgress,
) -> SelfPlay:
    recorded, courses, turn = (
        _Recorded(player, rng),
        Courses(len(seeds), games.spec.seats),
        games.turn,
    )
    turns: list[list[Decision]] = [[] for _ in seeds]
    (wins, scores), is_cut = np.zeros((2, len(seeds), seats)), np.zeros(len(seeds), bool)
    moves = moves_of_episodes(Seating(games, {0: recorded}), seeds, courses)
    for playing, episodes in progress.following(moves, games, len(seeds)):
        for game, episode in zip(playing.tolist(), episodes.tolist(), strict=True):
            turns[episode].append(recorded.latest[game])
        over = turn.over[playing]
        wins[episodes[over]] = np.nan_to_num(turn.figures[playing[over], :seats, 0])
        scores[episodes[over]] = (
            np.nan_to_num(turn.figures[playing[over], :seats, 1]) if stakes else 0
        )
        is_cut[episodes[over]] = turn.truncated[playing[over]].any(axis=-1)
    wins[~wins.any(axis=-1)] = 1 / seats  # nobody won
    names = recorded.names.names
    return SelfPlay(
        seeds, turns, wins, scores, stakes, is_cut, names, courses.repeats(), courses.distinct
    )
