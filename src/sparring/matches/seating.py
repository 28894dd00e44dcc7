"""Who chooses the moves in a batch of games: one player, or one in each seat."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from jaxtyping import Int64

from sparring.games.protocol import IDLE, Actions, Games, Indices, best_legal, random_legal
from sparring.learning.exploration import sample_softmax, weakened
from sparring.models.encoders import in_few_sizes
from sparring.models.policy import Policy
from sparring.players.wrappers import Override, overridden

RANDOM, SELF = "random", "self"
_NOBODY = -1

Lineup = Callable[[int, int], Sequence[int]]
"""From an episode's number and its number of seats to the player in each seat."""


@dataclass(frozen=True)
class Entrant:
    name: str
    who: Policy | str  # or the name of a bot
    strength: float = 1.0  # the share of its moves that are not random
    sample: bool | None = None  # a policy's own choice, which overrides that of the command


class Player:
    """Chooses moves in a batch of games: by a policy, by a bot of the game, or at random."""

    def __init__(
        self, entrant: Entrant, games: Games, rng: np.random.Generator, sample: bool = False
    ) -> None:
        self._games, self._rng = games, rng
        self._sample = sample if entrant.sample is None else entrant.sample
        self._who, self._strength = who, _ = entrant.who, entrant.strength
        if isinstance(who, Policy):
            who.spec.require_spaces_of(games.spec, f"The policy {entrant.name}".rstrip())
            self.memory = who.new_memory(games.count * games.spec.seats)
        elif who != RANDOM:
            self._bot = games.bot(who, rng)

    def begin_episodes(self, which: Indices) -> None:
        if isinstance(self._who, Policy):
            seats = self._games.spec.seats
            self.memory.forget((which[:, None] * seats + np.arange(seats)).ravel())

    def choose(self, which: Indices) -> Actions:
        """For the seat to move in each of these games."""
        games, who, mask = self._games, self._who, self._games.turn.mask[which]
        if isinstance(who, Policy):
            streams = which * games.spec.seats + games.turn.player[which]
            stacks = self.memory.push(
                streams, tuple(leaf[which] for leaf in games.turn.observation)
            )
            ratings = in_few_sizes(who.rate_stacks, games.count, stacks, mask)
            actions = (
                sample_softmax(self._rng, ratings, mask)
                if self._sample
                else best_legal(ratings, mask)
            )
        else:
            actions = random_legal(self._rng, mask) if who == RANDOM else self._bot(which)
        return weakened(self._rng, actions, mask, self._strength)


class Seating:
    """Players at the tables of a batch. Nobody changes seat during an episode."""

    def __init__(
        self,
        players: Sequence[Player],
        games: Games,
        lineup: Lineup | None = None,
        override: Override | None = None,
    ) -> None:
        """By default the first player moves round the table, and the others fill it in turn."""
        self._players, self._games, self._override = players, games, override
        self._numbers = [players.index(player) for player in players]  # one may come twice
        self._lineup = lineup or self._first_against_the_rest
        self.who: Int64[np.ndarray, "games seats"] = np.zeros(
            (games.count, games.spec.seats), np.int64
        )

    @property
    def first_players_seat(self) -> Int64[np.ndarray, " games"]:
        return (self.who == 0).argmax(axis=-1)

    def first_players_mean(self, which: Indices, by_seat: np.ndarray) -> np.ndarray:
        """From `[games, seats, any]` to `[some, any]`: the mean over its seats, without NaN."""
        if self._games.spec.seats == 1 or self._numbers.count(0) == 1:
            return by_seat[which, self.first_players_seat[which]]
        values = by_seat[which].astype(float)
        counts = (self.who[which] == 0)[..., None] & ~np.isnan(values)
        with np.errstate(invalid="ignore"):  # NaN where none of its seats has a value
            return np.where(counts, values, 0).sum(axis=1) / counts.sum(axis=1)

    @property
    def has_opponents(self) -> bool:
        return any(self._numbers)

    def begin_episodes(self, which: Indices, episodes: Indices) -> None:
        if self._games.spec.seats > 1:
            for game, episode in zip(which.tolist(), episodes.tolist(), strict=True):
                seats = int(self._games.turn.seats[game])
                self.who[game] = _NOBODY
                self.who[game, :seats] = self._lineup(episode, seats)
        for player in self._players:
            player.begin_episodes(which)

    def choose(self) -> Actions:
        games, turn = self._games, self._games.turn
        if games.spec.seats == 1:  # also where the game is over, so that the size never changes
            actions = self._players[0].choose(games.everyone)
        else:
            movers, actions = self.who[games.everyone, turn.player], np.full(games.count, IDLE)
            is_live = turn.mask.any(axis=-1)
            for number in np.unique(movers[is_live]):
                which = np.flatnonzero(is_live & (movers == number))
                actions[which] = self._players[number].choose(which)
        return overridden(self._override, games, actions) if self._override else actions

    def _first_against_the_rest(self, episode: int, seats: int) -> Sequence[int]:
        laps, own_seat = divmod(episode, seats)
        rest = self._numbers[1:]
        others = [rest[(laps + n) % len(rest)] for n in range(seats - 1)]
        return [*others[:own_seat], 0, *others[own_seat:]]


def seat(
    entrants: Sequence[Entrant],
    games: Games,
    rng: np.random.Generator,
    sample: bool = False,
    override: Override | None = None,
) -> Seating:
    """The first against the rest. Only the first follows `sample`, also where it is `self`."""
    first = Player(entrants[0], games, rng, sample)
    rest = [first if each.who == SELF else Player(each, games, rng) for each in entrants[1:]]
    return Seating([first, *rest], games, None, override)
