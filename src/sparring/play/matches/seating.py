"""Which player has which seat of which game, in training as in every kind of match."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
from jaxtyping import Int64

from sparring.games.protocol import IDLE, Actions, Games, Indices
from sparring.play.players.entrant import Entrant
from sparring.play.players.player import Player
from sparring.play.players.wrappers import Overridden, Override

SELF = "self"
NOBODY = -1

Lineups = Int64[np.ndarray, "games seats"]
"""The number of the player in each seat, or NOBODY."""

Rota = Callable[[int, int], Sequence[int]]
"""From an episode's number and its number of seats to the player in each seat."""


class Seating:
    """Players at the tables of a batch. Nobody changes seat during an episode."""

    def __init__(
        self, games: Games, players: Mapping[int, Player], rota: Rota | None = None
    ) -> None:
        self.games, self.players, self._rota = games, players, rota
        self.who: Lineups = np.zeros((games.count, games.spec.seats), np.int64)

    def begin_episodes(self, which: Indices, lineups: Lineups) -> None:
        """Seat players in games that have just been reset."""
        self.who[which], streams = lineups, self.games.streams(which)
        for player in self.players.values():
            player.begin_episodes(streams)

    def lineups_by_rota(self, which: Indices, episodes: Indices) -> Lineups:
        """Return who is due in some games, which are to play the episodes with these numbers."""
        lineups = np.zeros((len(which), self.games.spec.seats), np.int64)
        if self._rota and self.games.spec.seats > 1:
            for lineup, episode, seats in zip(
                lineups, episodes.tolist(), self.games.turn.seats[which].tolist(), strict=True
            ):
                lineup[:seats], lineup[seats:] = self._rota(episode, seats), NOBODY
        return lineups

    def choose(self) -> Actions:
        """Ask each player for all its moves in one batch."""
        games, turn = self.games, self.games.turn
        if games.spec.seats == 1:  # also where the game is over, so that the size never changes
            return self.players[0].choose(games, games.everyone)
        movers = np.where(turn.mask.any(axis=-1), self.who[games.everyone, turn.player], NOBODY)
        actions = np.full(games.count, IDLE)
        for number in np.unique(movers[movers != NOBODY]).tolist():
            which = np.flatnonzero(movers == number)
            actions[which] = self.players[number].choose(games, which)
        return actions

    def note_move(self, game: int, action: int) -> None:
        """Tell the seat to move that this is played in place of its choice."""
        player = self.players[self.who[game, self.games.turn.player[game]]]
        player.note_moves(self.games.movers()[[game]], np.array([action]))

    def first_players_mean(self, which: Indices, by_seat: np.ndarray) -> np.ndarray:
        """Reduce `[games, seats, any]` to `[some, any]`: the mean over its seats, without NaN."""
        is_own = self.who[which] == 0
        if is_own.sum() == len(which):
            return by_seat[which, is_own.argmax(axis=-1)]
        values = by_seat[which].astype(float)
        counts = is_own[..., None] & ~np.isnan(values)
        with np.errstate(invalid="ignore"):  # NaN where none of its seats has a value
            return np.where(counts, values, 0).sum(axis=1) / counts.sum(axis=1)


def one_against_the_rest(
    entrants: Sequence[Entrant],
    games: Games,
    rng: np.random.Generator,
    sample: bool = False,
    override: Override | None = None,
    first_episode: int = 0,
) -> Seating:
    """Move the first entrant round the table, and let the others fill it in turn.

    Only the first follows `sample` and `override`, also in the seats that it fills as `self`.
    """
    first = entrants[0].player(games, rng, sample)
    players = {0: Overridden(first, override) if override else first}
    players |= {n: x.player(games, rng) for n, x in enumerate(entrants) if n and x.who != SELF}
    rest = [number if number in players else 0 for number in range(1, len(entrants))]

    def rota(episode: int, seats: int) -> Sequence[int]:
        laps, own_seat = divmod(first_episode + episode, seats)
        others = [rest[(laps + n) % len(rest)] for n in range(seats - 1)]
        return [*others[:own_seat], 0, *others[own_seat:]]

    return Seating(games, players, rota)
