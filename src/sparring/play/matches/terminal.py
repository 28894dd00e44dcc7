"""A game in the terminal, between people and other players."""

import secrets
from collections.abc import Iterable, Sequence
from dataclasses import replace
from math import isnan
from pathlib import Path
from typing import Any

import numpy as np

from sparring.games.protocol import Actions, Games, Indices
from sparring.play.levels import FULL
from sparring.play.matches.arena import table_for
from sparring.play.matches.evaluation import PlayOptions, moves_of_episodes
from sparring.play.matches.journal import Journal, folder_for, journals_in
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
    resume: bool = False,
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
    folder, kept = save and make_folder_for_games(save), folder_for(game.to_dict(), players)
    seed = secrets.randbelow(10**6) if seed is None else seed
    journal, earlier = Journal(kept / f"{secrets.token_hex(8)}.jsonl"), list[SavedMove]()
    if resume:
        if not (journals := journals_in(kept)):
            raise SparringError(
                "This game and these players have no unfinished game to go on with."
            )
        header, earlier = (journal := journals[0]).read()
        seed = header["deal"]
    transcript = _Transcript(journal, seed, earlier)
    deal = PlayOptions.parse({"episodes": 1, "seed": seed}).seeds()
    with as_seen_by([*others.values(), *filter(None, [wisest])], game).open(1) as games:
        rng, advice_rng, turn = stream(seed, "moves"), stream(seed, "advice"), games.turn
        for entrant in filter(None, [*others.values(), wisest]):
            require_fair_play(entrant, games)
        at_its_best = wisest and replace(wisest, strength=1).at_level(FULL)
        person = Person(at_its_best.player(games, advice_rng) if at_its_best else None)
        seated = {s: others[s].player(games, rng) if s in others else person for s in range(seats)}
        seated = {
            s: _Transcribed(x, transcript, s in others and others[s].remembers)
            for s, x in seated.items()
        }
        seating = Seating(games, seated, lambda _episode, seats: range(seats))
        print(f"Deal {seed}. Type a move's number or name, ? for advice, or quit.")
        try:
            for _ in moves_of_episodes(seating, deal):
                pass
        except LeftError:
            print(
                "The game was left unfinished.",
                *["To go on, add --resume."] * bool(transcript.moves),
            )
            return
        print("", games.describe(0, players.index(HUMAN)), "", sep="\n")
        for seat, (win, score) in enumerate(turn.figures[0, :seats, :2].tolist()):
            verdict = ", wins" if win == 1 else ", ties for first" if win > 0 else ""
            points = "no score" if isnan(score) else f"{score:g}"
            print(f"Seat {seat + 1}, {players[seat]}: {points}{verdict}")
    if folder:
        people = [seat for seat in range(seats) if seat not in others]
        print(f"The game is saved as {save_game(folder, game.id, seed, people, transcript.moves)}.")
    journal.discard()


def require_fair_play(entrant: Entrant, games: Games) -> None:
    """Refuse a player that would see a person's cards."""
    if entrant.notes_in(games).get("sees_all"):
        raise SparringError(
            f"{entrant.name} sees what the game hides, so it may not play a person."
        )
    is_a_function = games.spec.encoding and not (entrant.has_levels or entrant.who == RANDOM)
    if is_a_function and games.why_no_search:
        raise SparringError(
            f"The bot {entrant.name} would see what the game hides. Give the game a "
            "resample(player) that deals all that afresh."
        )


class _Transcript:
    """The moves of a game, each kept on disk. `earlier` ones are to be played again first."""

    def __init__(self, journal: Journal, deal: int, earlier: list[SavedMove]) -> None:
        self.moves, self._earlier = list[SavedMove](), earlier
        self._journal, self._header = journal, {"deal": deal}

    def recalled(self, games: Games) -> int | None:
        is_new = len(self.moves) >= len(self._earlier)
        return None if is_new else self._earlier[len(self.moves)].action_again(games)

    def add(self, move: SavedMove) -> None:
        self.moves.append(move)
        if len(self.moves) > len(self._earlier):
            self._journal.keep(self._header, self.moves)


class _Transcribed(Wrapper):
    def __init__(self, player: Player, transcript: _Transcript, remembers: bool) -> None:
        super().__init__(player)
        self._transcript, self._remembers = transcript, remembers

    def choose(self, games: Games, which: Indices) -> Actions:
        if (recalled := self._transcript.recalled(games)) is None or self._remembers:
            actions = self._player.choose(games, which)
        if recalled is not None:
            self.note_moves(games.movers(), actions := np.array([recalled]))
        self._transcript.add(SavedMove.about_to_be_played(games, int(actions[0])))
        return actions


def _best_adviser(others: Iterable[Entrant]) -> Entrant | None:
    policies_first = sorted(others, key=lambda other: not isinstance(other.who, Policy))
    return next((replace(o, sample=False) for o in policies_first if o.who != RANDOM), None)
