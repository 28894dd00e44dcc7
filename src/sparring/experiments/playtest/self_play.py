"""One player in every seat, with a record of every turn."""

from copy import deepcopy
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float64, Int32

from sparring.experiments.playtest.budget import SHARE_ASKED_AGAIN
from sparring.experiments.playtest.progress import PlaytestProgress
from sparring.games.protocol import Actions, Games, Indices, Seeds
from sparring.play.matches.company import Company, Shard
from sparring.play.matches.courses import Courses
from sparring.play.matches.evaluation import moves_of_episodes
from sparring.play.matches.intervals import Repeats
from sparring.play.matches.seating import Seating
from sparring.play.players.appraiser import as_chance
from sparring.play.players.player import Player
from sparring.play.players.wrappers import Wrapper

BATCH = 128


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

    def numbers_for(self, other: "MoveNames") -> Int32[np.ndarray, " theirs"]:
        """Take in another's moves, and return their numbers here."""
        for key, name in zip(other._numbers, other.names, strict=True):
            if (number := self._numbers.setdefault(key, len(self.names))) == len(self.names):
                self.names.append(name)
            self.names[number] = min(self.names[number], name, key=len)
        return np.array([self._numbers[key] for key in other._numbers], np.int32)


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
    def are_draws(self) -> Bool[np.ndarray, " games"]:
        return self.wins.min(axis=-1) > 0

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


class _Part(NamedTuple):
    """What one shard played. Its moves have numbers of its own."""

    turns: list[list[Decision]]
    ends: Float64[np.ndarray, "games seats 2"]  # the share of the win, and the score
    is_cut: np.ndarray
    names: MoveNames
    courses: Courses


def self_play(
    company: Company, seeds: Seeds, seed: int, seats: int, stakes: float, progress: PlaytestProgress
) -> SelfPlay:
    parts = company.play(_play_shard, seeds, seed, progress.update)
    names, turns = MoveNames(), []
    for part in parts:
        new = names.numbers_for(part.names)
        turns += [
            [x._replace(legal=new[x.legal], chosen=int(new[x.chosen])) for x in game]
            for game in part.turns
        ]
    ends = np.nan_to_num(np.concatenate([part.ends for part in parts]))[:, :seats]
    wins, scores = ends[..., 0], ends[..., 1] * bool(stakes)
    wins[~wins.any(axis=-1)] = 1 / seats  # nobody won
    is_cut = np.concatenate([part.is_cut for part in parts])
    courses = Courses.joined([part.courses for part in parts])
    return SelfPlay(
        seeds, turns, wins, scores, stakes, is_cut, names.names, courses.repeats(), courses.distinct
    )


def _play_shard(company: Company, shard: Shard) -> _Part:
    _, seeds, rng = shard
    with company.game.open(min(len(seeds), BATCH)) as games:
        # A policy draws its moves, or a game without luck would be played only once.
        recorded = _Recorded(company.entrants[0].player(games, rng, sample=True), rng)
        turn, seats, count = games.turn, games.spec.seats, len(seeds)
        ends, is_cut = np.zeros((count, seats, 2)), np.zeros(count, bool)
        part = _Part([[] for _ in seeds], ends, is_cut, recorded.names, Courses(count, seats))
        for playing, episodes in moves_of_episodes(
            Seating(games, {0: recorded}), seeds, part.courses
        ):
            for game, episode in zip(playing.tolist(), episodes.tolist(), strict=True):
                part.turns[episode].append(recorded.latest[game])
            over = turn.over[playing]
            ends[episodes[over]] = turn.figures[playing[over], :, :2]
            is_cut[episodes[over]] = turn.truncated[playing[over]].any(axis=-1)
    return part
