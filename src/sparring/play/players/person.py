"""A person at the terminal as a player."""

import numpy as np

from sparring.games.protocol import Actions, Games, Indices
from sparring.play.players.player import Player
from sparring.runtime.errors import brief, did_you_mean

_ADVICE, _QUIT = ("?", "advice", "hint"), ("quit", "exit")


class LeftError(Exception):
    """The person left before the end of the game."""


class Person(Player):
    """Plays in a batch of one game."""

    def __init__(self, adviser: Player | None) -> None:
        self._adviser = adviser

    def choose(self, games: Games, which: Indices) -> Actions:
        seat = int(games.turn.player[0])
        names = {int(a): games.move_name(0, int(a)) for a in np.flatnonzero(games.turn.mask[0])}
        # Moves that are named by numbers get no second number, which would be mistaken for them.
        is_numbered = not any(name.lstrip("-").isdigit() for name in names.values())
        labels = {a: f"{n}" if is_numbered else names[a] for n, a in enumerate(names, 1)}
        # At every move, since a policy may remember what it has seen.
        advice = int(self._adviser.choose(games, which)[0]) if self._adviser else None
        print("", games.describe(0, seat), "", sep="\n")
        if is_numbered:
            print(*(f"{labels[action]:>4}  {name}" for action, name in names.items()), sep="\n")
        else:
            print("Moves:", ", ".join(names.values()))
        while True:
            try:
                typed = " ".join(input(f"Seat {seat + 1}, your move: ").lower().split())
            except EOFError:
                raise LeftError from None
            exact = [a for a, name in names.items() if typed in (labels[a], name.lower())]
            matches = exact or [a for a, name in names.items() if typed in name.lower()]
            if not exact and typed in _QUIT:
                raise LeftError
            if not exact and typed in _ADVICE:
                print(
                    "There is no adviser: name one with --adviser."
                    if advice is None
                    else f"Advice: {names[advice]}"
                )
            elif exact or (len(matches) == 1 and typed and not typed.isdigit()):
                if self._adviser:
                    self._adviser.note_moves(games.movers(), np.array(matches[:1]))
                return np.array(matches[:1])
            elif len(matches) > 1 and typed and not typed.isdigit():
                print("That could be:", "; ".join(names[action] for action in matches))
            else:
                print(f"{brief(typed)} is not a legal move.{did_you_mean(typed, names.values())}")
