"""A game in the terminal, between people and other players."""

import secrets
from collections.abc import Iterable, Sequence
from dataclasses import replace
from math import isnan
from pathlib import Path
from typing import Any

from sparring.games.protocol import Actions, Games, Indices
from sparring.play.levels import FULL
from sparring.play.matches.arena import table_for
from sparring.play.matches.evaluation import PlayOptions, moves_of_episodes
from sparring.play.matches.lookup import as_seen_by, entrant_for
from sparring.play.matches.saved_games import SavedMove, make_folder_for_games, save_game
from sparring.play.matches.seating import Seating
from sparring.play.players.bots import RANDOM
from sparring.play.players.entrant import Entrant
from sparring.play.players.person import LeftError, Person
from sparring.play.players.player import Player
from sparring.play.players.wrappers import Wrapper
from sparring.play.policy import Policy
from sparring.play.policy_files import Networks
from sparring.runtime.errors import SparringError
from sparring.runtime.seeds import stream

HUMAN = "human"


def play(
    name: str,
    players: Sequence[str],
    seed: int | None,
    adviser: str | None,
    network: Networks,
    save: Path | None = None,
    **settings: Any,
) -> None:
    """Play one game, with the players seated in the order given."""
    game, sides = table_for(name, players, settings)
    if len(players) != (seats := len(sides)):
        raise SparringError(f"{game.id} is for {seats} players, not {len(players)}.")
    if HUMAN not in players:
        raise SparringError(f"Name one of the players {HUMAN}. Without any, use `sparring arena`.")
    others = {seat: entrant_for(p, game, network) for seat, p in enumerate(players) if p != HUMAN}
    wisest = entrant_for(adviser, game, network) if adviser else _best_adviser(others.values())
    folder, moves = save and make_folder_for_games(save), list[SavedMove]()
    seed = secrets.randbelow(10**6) if seed is None else seed
    deal = PlayOptions.parse({"episodes": 1, "seed": seed}).seeds()
    with as_seen_by([*others.values(), *filter(None, [wisest])], game).open(1) as games:
        rng, advice_rng, turn = stream(seed, "moves"), stream(seed, "advice"), games.turn
        for entrant in filter(None, [*others.values(), wisest]):
            require_fair_play(entrant, games)
        at_its_best = wisest and replace(wisest, strength=1).at_level(FULL)
        person = Person(at_its_best.player(games, advice_rng) if at_its_best else None)
        seated = {s: others[s].player(games, rng) if s in others else person for s in range(seats)}
        seated = {s: _Transcribed(x, moves) for s, x in seated.items()} if folder else seated
        seating = Seating(games, seated, lambda _episode, seats: range(seats))
        print(f"Deal {seed}. Type a move's number or name, ? for advice, or quit.")
        try:
            for _ in moves_of_episodes(seating, deal):
                pass
        except LeftError:
            print("The game was left unfinished.")
            return
        print("", games.describe(0, players.index(HUMAN)), "", sep="\n")
        for seat, (win, score) in enumerate(turn.figures[0, :seats, :2].tolist()):
            verdict = ", wins" if win == 1 else ", ties for first" if win > 0 else ""
            points = "no score" if isnan(score) else f"{score:g}"
            print(f"Seat {seat + 1}, {players[seat]}: {points}{verdict}")
    if folder:
        people = [seat for seat in range(seats) if seat not in others]
        print(f"The game is saved as {save_game(folder, game.id, seed, people, moves)}.")


def require_fair_play(entrant: Entrant, games: Games) -> None:
    """Refuse a player that would see a person's cards."""
    if entrant.notes_in(games).get("sees_all"):
        raise SparringError(
            f"{entrant.name} sees what the game hides, so it may not play a person."
        )


class _Transcribed(Wrapper):
    def __init__(self, player: Player, moves: list[SavedMove]) -> None:
        super().__init__(player)
        self._moves = moves

    def choose(self, games: Games, which: Indices) -> Actions:
        actions = self._player.choose(games, which)
        self._moves.append(SavedMove.about_to_be_played(games, int(actions[0])))
        return actions


def _best_adviser(others: Iterable[Entrant]) -> Entrant | None:
    policies_first = sorted(others, key=lambda other: not isinstance(other.who, Policy))
    return next((replace(o, sample=False) for o in policies_first if o.who != RANDOM), None)
