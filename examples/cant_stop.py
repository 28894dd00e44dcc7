"""Can't Stop, Sid Sackson's race up eleven columns, for two to four. Here three play by default.

Roll four dice and split them into two pairs. Each pair's sum moves a runner one step up that
column. There are three runners in a turn, and each starts from your own marker. You must use both
sums if you can. Then stop, so that your markers move up to the runners, or roll again. A roll that
moves no runner loses all that the turn has gained.

Stopping at the top of a column wins it, and closes it to everybody. Three columns win the game.

Nothing is simplified, but a turn's first roll is made for you. Markers may share a space, and a
runner at the top of its column cannot use that sum again.
"""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum
from functools import cache
from itertools import product

HEIGHTS = {column: 13 - 2 * abs(column - 7) for column in range(2, 13)}
RUNNERS = 3


class Choice(Enum):
    ROLL = "roll"
    STOP = "stop"

    def __str__(self):
        return self.value


@dataclass(frozen=True)
class Climb:
    columns: tuple[int, ...]  # one or two, which may be the same

    def __str__(self):
        return "climb " + " and ".join(map(str, self.columns))


def splits(dice):
    a, b, c, d = dice
    return [(a + b, c + d), (a + c, b + d), (a + d, b + c)]


class CantStop:
    hidden_information = False

    def __init__(self, rng, players=3, columns_to_win=3):
        self.rng, self.players, self.columns_to_win = rng, players, columns_to_win
        self.markers = [dict.fromkeys(HEIGHTS, 0) for _ in range(players)]
        self.owners = {}  # of the columns that are closed
        self.runners = {}  # their heights, by column
        self.dice = None  # while the player decides whether to go on
        self.player = 0
        self.roll()

    def height(self, column):
        return self.runners.get(column, self.markers[self.player][column])

    def usable(self, sums):
        """Those of the sums that move a runner, if they are taken in this order."""
        used = []
        for column in sums:
            has_runner = len({*self.runners, *used, column}) <= RUNNERS
            has_room = self.height(column) + used.count(column) < HEIGHTS[column]
            if has_runner and has_room and column not in self.owners:
                used.append(column)
        return tuple(sorted(used))

    def climbs(self):
        ways = {self.usable(order) for pair in splits(self.dice) for order in (pair, pair[::-1])}
        return [Climb(columns) for columns in sorted(ways) if columns]

    def roll(self):
        """Roll, and pass the dice on until somebody can use them."""
        while True:
            self.dice = tuple(sorted(self.rng.randint(1, 6) for _ in range(4)))
            if self.climbs():
                return
            self.end_turn()

    def end_turn(self):
        self.runners = {}
        self.player = (self.player + 1) % self.players

    def legal_moves(self):
        return self.climbs() if self.dice else list(Choice)

    def play(self, move):
        if isinstance(move, Climb):
            for column in move.columns:
                self.runners[column] = self.height(column) + 1
            self.dice = None
            return
        if move is Choice.STOP:
            self.settle()
            self.end_turn()
        if self.scores() is None:
            self.roll()

    def settle(self):
        for column, height in self.runners.items():
            if height == HEIGHTS[column]:
                self.owners[column] = self.player
                for markers in self.markers:
                    markers[column] = 0
            self.markers[self.player][column] = height

    def columns_won(self, player):
        return sum(owner == player for owner in self.owners.values())

    def scores(self):
        won = [self.columns_won(player) for player in range(self.players)]
        return won if max(won) >= self.columns_to_win else None

    def observe(self, player):
        return {
            "markers": self.markers[player:] + self.markers[:player],
            "closed": set(self.owners),
            "runners": self.runners,
            "dice": self.dice,
        }

    def view(self, player):
        """What a browser shows. A runner is a yellow tile, and a row is a height."""

        def cell(column, height):
            if height > HEIGHTS[column]:
                return None
            if column in self.owners:
                return {"owner": self.owners[column], "dim": height < HEIGHTS[column]}
            if self.runners.get(column) == height:
                return {"colour": "yellow"}
            here = [seat for seat, own in enumerate(self.markers) if own[column] == height]
            sharers = "+".join(str(seat + 1) for seat in here) if len(here) > 1 else ""
            return {
                "owner": player if player in here else min(here, default=None),
                "piece": sharers,
            }

        cells = [[cell(column, height) for column in HEIGHTS] for height in range(13, 0, -1)]
        dice = [{"piece": "⚀⚁⚂⚃⚄⚅"[die - 1]} for die in self.dice or ()]
        climbs = [{"card": move, "move": move} for move in (self.climbs() if self.dice else ())]
        table = {"": dice or [{"piece": "⚀", "dim": True}] * 4, "Ways to climb": climbs}
        return table | {"board": {"cells": cells, "columns": list(HEIGHTS)}}

    def narrate(self, before, move, player):
        won = [
            f"Seat {self.owners[x] + 1} won column {x}."
            for x in self.owners
            if x not in before.owners
        ]
        if move is Choice.ROLL and not self.runners:
            return f"No runner could move! Seat {before.player + 1} lost this turn's climb."
        is_skipped = move is Choice.STOP and self.player != (before.player + 1) % self.players
        return [*won, *["The next player's first roll moved nothing."] * is_skipped]

    def __str__(self):
        lines = []
        for column, top in HEIGHTS.items():
            spaces = [
                "".join("ABCD"[seat] for seat, x in enumerate(self.markers) if x[column] == height)
                + "*" * (self.runners.get(column) == height)
                for height in range(1, top + 1)
            ]
            track = " ".join(space or "." for space in spaces)
            if column in self.owners:
                track = f"won by {'ABCD'[self.owners[column]]}"
            lines.append(f"{column:>2} {track}")
        task = f"has rolled {self.dice}" if self.dice else "may roll or stop"
        return "\n".join([*lines, f"{'ABCD'[self.player]} {task}"])


@cache
def chance_of_any(columns):
    """The chance that a roll offers one of these sums."""
    rolls = list(product(range(1, 7), repeat=4))
    hits = sum(any(x in columns for pair in splits(dice) for x in pair) for dice in rolls)
    return hits / len(rolls)


def climber(game):
    """Climb where I gain most and am highest. Roll on while one more roll is worth its risk."""
    markers = game.markers[game.player]

    def value(move):
        total = 0
        for column in set(move.columns):
            steps, top = move.columns.count(column), HEIGHTS[column]
            reached = (game.height(column) + steps) / top
            total += steps / top * (1 + reached) + 0.5 * (reached == 1)
            total -= 0.15 * (column not in game.runners)
        return total

    if game.dice:
        return max(game.legal_moves(), key=value)

    topped = [column for column, height in game.runners.items() if height == HEIGHTS[column]]
    if game.columns_won(game.player) + len(topped) >= game.columns_to_win:
        return Choice.STOP
    live = tuple(column for column in HEIGHTS if game.usable([column]))
    if not live:
        return Choice.STOP
    at_stake = sum((height - markers[c]) / HEIGHTS[c] for c, height in game.runners.items())
    gain = 1.3 * sum(1 / HEIGHTS[column] for column in live) / len(live)
    chance = chance_of_any(live)
    is_worth_it = chance * gain > (1 - chance) * (at_stake + 0.5 * len(topped))
    return Choice.ROLL if is_worth_it else Choice.STOP
