"""One game from its deal to its end, and what each person at the table may know of it."""

from collections.abc import Sequence
from contextlib import nullcontext
from copy import deepcopy
from typing import NamedTuple

import numpy as np

from sparring.games.protocol import Games
from sparring.games.scenes import Narrator
from sparring.play.matches.saved_games import SavedMove, save_game
from sparring.play.matches.seating import Seating
from sparring.play.players.appraiser import Appraiser
from sparring.play.players.entrant import Entrant
from sparring.runtime.errors import GameError, SparringError
from sparring.runtime.output import notify
from sparring.runtime.seeds import episode_seeds, stream
from sparring.storage.archive import State
from sparring.web.changes import changes_between
from sparring.web.panels import MOST_ITEMS, Part
from sparring.web.setup import Setup
from sparring.web.sight import Marks, Sight
from sparring.web.words import LONGEST_TEXT, addressed


class Ply(NamedTuple):
    seat: int
    action: int
    name: str
    told: dict[int, str]  # to each watching seat. It is empty where the move is a secret.
    events: dict[int, list[str]]  # what each saw come of it
    marks: dict[int, Marks]  # the latest change that each had seen, after it
    is_chance: bool
    memories: dict[int, State]  # of the computer's players, before a person's move


def deal(appraiser: Appraiser, games: Games, seed: int) -> None:
    games.reset(games.everyone, episode_seeds(stream(seed, "test"), 1))
    appraiser.begin_episodes(games.everyone)


def replay(appraiser: Appraiser, games: Games, ply: Ply) -> None:
    if games.turn.player[0] != ply.seat or not games.turn.mask[0, ply.action]:
        raise GameError("The game does not repeat itself given a seed. Try `sparring check`.")
    appraiser.play(np.array([ply.action]))


class Match:
    def __init__(
        self, setup: Setup, games: Games, lineup: Sequence[Entrant | None], seed: int
    ) -> None:
        self._setup, self.games, self.lineup, self.seed = setup, games, lineup, seed
        # A game that does not say is taken to hide something.
        self.is_open = not (games.hides or games.why_no_search)
        self.viewers = [seat for seat, entrant in enumerate(lineup) if not entrant] or [0]
        self._may_undo = self.is_open and setup.people == 1 and not setup.game.action_noise
        self.appraiser, rng = setup.appraiser_for(games), stream(seed, "moves")
        players = {seat: x.player(games, rng) for seat, x in enumerate(lineup) if x}
        self._seating = Seating(games, players)
        self._seating.who[0, : len(lineup)] = range(len(lineup))
        self.plies: list[Ply] = []
        self.choices: list[SavedMove] = []  # as they were made, which may be ahead of their turn
        self.early: dict[int, Part] = {}  # by seat: the moves that wait for their turn
        self._saved: list[SavedMove] = []  # as they were played
        self.is_unsaved = False  # the folder for finished games could not be written
        deal(self.appraiser, games, seed)
        self._look()

    @property
    def mover(self) -> int | None:
        """The seat to move, or None at the end."""
        turn = self.games.turn
        return int(turn.player[0]) if turn.mask[0].any() else None

    def marks_of(self, seat: int) -> Marks:
        return self.plies[-1].marks[seat] if self.plies else {}

    def may_move(self, seat: int) -> bool:
        return seat in self.games.choosers(0) and seat not in self.early

    def play_computers_move(self) -> None:
        assert self.mover is not None
        self.choose(self.mover, int(self._seating.choose()[0]))

    def choose(self, seat: int, action: int) -> None:
        """Take a move of one of the game's `choosers`, and play all whose turn has come."""
        with self.games.as_mover(0, seat):
            choice = SavedMove.about_to_be_played(self.games, action)
        sight = Sight(self.games, seat, self._setup.styles, only=[action])
        self.early[seat] = sight.moves[0]
        while (mover := self.mover) in self.early:
            self._play(mover, self.early.pop(mover))
        self.choices.append(choice)
        if self.mover is None:
            self._save()

    def choose_again(self, choice: SavedMove) -> None:
        """Repeat a move of a game that was kept."""
        seat, games = choice.seat, self.games
        with games.as_mover(0, seat) if self.may_move(seat) else nullcontext():
            action = choice.action_again(games)
        if (entrant := self.lineup[seat]) and entrant.remembers:
            self._seating.choose()
            self._seating.note_move(0, action)
        self.choose(seat, action)

    def _play(self, seat: int, move: Part) -> None:
        games, action, before = self.games, move["action"], self.sights
        knows = {viewer: self.is_open or viewer == seat for viewer in self.viewers}
        told = {
            v: games.announcement(0, action, v) or move["name"] * knows[v] for v in self.viewers
        }
        is_chance, memories = self._may_undo and self._draws_luck(action), {}
        if self._may_undo and not self.lineup[seat]:
            memories = {n: deepcopy(x.state()) for n, x in self._seating.players.items()}
        self._saved.append(SavedMove.about_to_be_played(games, action))
        narrator = games.narrator(0, action)
        self.appraiser.play(np.array([action]))
        self._look()
        events = {v: self._events(v, before[v], narrator) for v in self.viewers}
        clicked = {target for path in move["paths"] for target in path}
        marks = {v: self._marks(v, seat, before[v], clicked if knows[v] else set()) for v in knows}
        self.plies.append(Ply(seat, action, move["name"], told, events, marks, is_chance, memories))

    def _events(self, viewer: int, before: Sight, narrator: Narrator | None) -> list[str]:
        if narrator:
            reader = viewer if self._setup.people else None
            return [addressed(x[:LONGEST_TEXT], reader) for x in narrator(viewer)[:MOST_ITEMS]]
        parts = self.sights[viewer].layout.parts
        is_picture = parts[-1]["kind"] == "picture"  # whose counters change at every move
        return [] if is_picture else changes_between(before.layout.parts, parts)

    def _marks(self, viewer: int, mover: int, before: Sight, clicked: set[str]) -> Marks:
        """A turn of several moves, such as a double jump, is marked as a whole."""
        old, new = self.marks_of(viewer), self.sights[viewer].changes_since(before, clicked)
        is_same_turn = (
            self.is_open and len(self.lineup) > 1 and self.plies and self.plies[-1].seat == mover
        )
        if not is_same_turn:
            return new or old
        return {title: old.get(title, {}) | new.get(title, {}) for title in old | new}

    def _save(self) -> None:
        people = [seat for seat, entrant in enumerate(self.lineup) if not entrant]
        try:
            if self._setup.save:
                save_game(self._setup.save, self._setup.game.id, self.seed, people, self._saved)
        except SparringError as error:  # which must not cost the result
            self.is_unsaved = True
            notify(f"Error: {error}")

    def why_no_undo(self, seat: int) -> str:
        if self._setup.people != 1:
            return "Undo is for games against the computer."
        if not self._may_undo:
            return "This game may hide something, and an undo would not make you forget it."
        if (last := self._last_ply_of(seat)) is None:
            return "You have not moved yet."
        if any(ply.is_chance for ply in self.plies[last:]):
            return "Luck has been drawn since your move, and you would know it beforehand."
        return ""

    def undo(self, seat: int) -> None:
        """Go back to before its last move, by playing the game again from its deal."""
        last = self._last_ply_of(seat) or 0
        for number, memory in self.plies[last].memories.items():
            self._seating.players[number].restore(memory)
        del self.plies[last:], self.choices[last:], self._saved[last:]
        deal(self.appraiser, self.games, self.seed)
        for ply in self.plies:
            replay(self.appraiser, self.games, ply)
        self._look()

    def _last_ply_of(self, seat: int) -> int | None:
        return next(
            (n for n in reversed(range(len(self.plies))) if self.plies[n].seat == seat), None
        )

    def _draws_luck(self, action: int) -> bool:
        only = self.games.everyone
        ((simulator, positions, *_),) = self.games.roots(only)
        simulator.load(positions, only, 1, 0)
        return bool(simulator.step(only, np.array([action]), only).is_chance[0])

    def _look(self) -> None:
        how = self._setup.styles, self._setup.people > 0
        self.sights = {seat: Sight(self.games, seat, *how) for seat in self.viewers}
