"""A game in the terminal, between people and other players."""

import secrets
from collections.abc import Sequence
from dataclasses import replace
from math import isnan
from typing import Any

import numpy as np
from pydantic import Field

from sparring.base.errors import SparringError, brief, did_you_mean
from sparring.base.seeds import MAX_SEED, episode_seeds, stream
from sparring.base.settings import Settings
from sparring.games.protocol import Games
from sparring.matches.arena import table_for
from sparring.matches.lookup import entrant_for
from sparring.matches.seating import RANDOM, Entrant, Player
from sparring.models.policy import Policy
from sparring.models.policy_files import Networks

HUMAN = "human"

_ADVICE, _QUIT = ("?", "advice", "hint"), ("quit", "exit")


class _Options(Settings):
    seed: int = Field(ge=0, le=MAX_SEED)


def play(
    name: str,
    players: Sequence[str],
    seed: int | None,
    adviser: str | None,
    network: Networks,
    **settings: Any,
) -> None:
    """The players sit in the order given."""
    game, seats = table_for(name, players, settings)
    if len(players) > seats:
        raise SparringError(f"{game.id} is for {seats} players, not {len(players)}.")
    if HUMAN not in players:
        raise SparringError(f"Name one of the players {HUMAN}. Without any, use `sparring arena`.")
    others = {seat: entrant_for(p, game, network) for seat, p in enumerate(players) if p != HUMAN}
    wisest = (
        entrant_for(adviser, game, network) if adviser else _best_adviser(list(others.values()))
    )
    seed = _Options.parse({"seed": secrets.randbelow(10**6) if seed is None else seed}).seed
    with game.open(1) as games:
        rng, turn = stream(seed, "moves"), games.turn
        seated = {seat: Player(entrant, games, rng) for seat, entrant in others.items()}
        advising = (
            Player(replace(wisest, strength=1), games, stream(seed, "advice")) if wisest else None
        )
        games.reset(games.everyone, episode_seeds(stream(seed, "test"), 1))
        print(f"Deal {seed}. Type a move's number or name, ? for advice, or quit.")
        while not turn.over[0]:
            if (seat := int(turn.player[0])) in seated:
                games.step(seated[seat].choose(games.everyone))
            elif (action := _ask(games, seat, advising)) is not None:
                games.step(np.array([action]))
            else:
                print("The game was left unfinished.")
                return
        print("", games.describe(0, players.index(HUMAN)), "", sep="\n")
        for seat, (win, score) in enumerate(turn.figures[0, :seats, :2].tolist()):
            verdict = ", wins" if win == 1 else ", ties for first" if win > 0 else ""
            points = "no score" if isnan(score) else f"{score:g}"
            print(f"Seat {seat + 1}, {players[seat]}: {points}{verdict}")


def _best_adviser(others: list[Entrant]) -> Entrant | None:
    policies_first = sorted(others, key=lambda other: not isinstance(other.who, Policy))
    return next((replace(o, sample=False) for o in policies_first if o.who != RANDOM), None)


def _ask(games: Games, seat: int, adviser: Player | None) -> int | None:
    """None if the person leaves."""
    names = {int(a): games.move_name(0, int(a)) for a in np.flatnonzero(games.turn.mask[0])}
    # Moves that are named by numbers get no second number, which would be mistaken for them.
    is_numbered = not any(name.lstrip("-").isdigit() for name in names.values())
    labels = {action: f"{n}" if is_numbered else names[action] for n, action in enumerate(names, 1)}
    # At every move, since a policy may remember what it has seen.
    advice = int(adviser.choose(games.everyone)[0]) if adviser else None
    print("", games.describe(0, seat), "", sep="\n")
    if is_numbered:
        print(*(f"{labels[action]:>4}  {name}" for action, name in names.items()), sep="\n")
    else:
        print("Moves:", ", ".join(names.values()))
    while True:
        try:
            typed = " ".join(input(f"Seat {seat + 1}, your move: ").lower().split())
        except EOFError:
            return None
        exact = [a for a, name in names.items() if typed in (labels[a], name.lower())]
        matches = exact or [a for a, name in names.items() if typed in name.lower()]
        if not exact and typed in _QUIT:
            return None
        if not exact and typed in _ADVICE:
            print(
                "There is no adviser: name one with --adviser."
                if advice is None
                else f"Advice: {names[advice]}"
            )
        elif exact or (len(matches) == 1 and typed and not typed.isdigit()):
            return matches[0]
        elif len(matches) > 1 and typed and not typed.isdigit():
            print("That could be:", "; ".join(names[action] for action in matches))
        else:
            print(f"{brief(typed)} is not a legal move.{did_you_mean(typed, names.values())}")
