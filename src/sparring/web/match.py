"""One game from its deal to its end, and what each person at the table may know of it."""

from collections.abc import Sequence
from copy import deepcopy
from typing import NamedTuple

import numpy as np

from sparring.games.protocol import Games
from sparring.play.matches.saved_games import SavedMove, save_game
from sparring.play.matches.seating import Seating
from sparring.play.players.appraiser import Appraiser
from sparring.play.players.entrant import Entrant
from sparring.runtime.errors import GameError
from sparring.runtime.seeds import episode_seeds, stream
from sparring.storage.archive import State
from sparring.web.readings import Move
from sparring.web.setup import Setup
from sparring.web.sight import Marks, Sight


class Ply(NamedTuple):
    seat: int
    action: int
    name: str
    saved: SavedMove
    told: dict[int, str]  # to each watching seat. It is empty where the move is a secret.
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
        deal(self.appraiser, games, seed)
        self._look()

    @property
    def mover(self) -> int | None:
        """The seat to move, or None at the end."""
        turn = self.games.turn
        return int(turn.player[0]) if turn.mask[0].any() else None

    def marks_of(self, seat: int) -> Marks:
        return self.plies[-1].marks[seat] if self.plies else {}

    def play_computers_move(self) -> None:
        self.play(int(self._seating.choose()[0]))

    def play(self, action: int) -> None:
        games, seat, before = self.games, int(self.games.turn.player[0]), self.sights
        move = Move(action, games.move_name(0, action))
        knows = {viewer: self.is_open or viewer == seat for viewer in self.viewers}
        name = games.announcement(0, action, seat) or before[self.viewers[0]].name_of(move)
        told = {v: games.announcement(0, action, v) or name * knows[v] for v in self.viewers}
        is_chance, memories = self._may_undo and self._draws_luck(action), {}
        if self._may_undo and not self.lineup[seat]:
            memories = {n: deepcopy(x.state()) for n, x in self._seating.players.items()}
        saved = SavedMove(seat=seat, action=action, name=move.name)
        self.appraiser.play(np.array([action]))
        self._look()
        marks = {
            v: sight.changes_since(before[v], move if knows[v] else None) or self.marks_of(v)
            for v, sight in self.sights.items()
        }
        self.plies.append(Ply(seat, action, name, saved, told, marks, is_chance, memories))
        if self._setup.save and self.mover is None:
            people = [seat for seat, entrant in enumerate(self.lineup) if not entrant]
            moves = [ply.saved for ply in self.plies]
            save_game(self._setup.save, self._setup.game.id, self.seed, people, moves)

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
        del self.plies[last:]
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
        self.sights = {seat: Sight(self.games, seat, self._setup.styles) for seat in self.viewers}
