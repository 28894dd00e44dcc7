"""A table: its people, what they may ask for, and their answers. One thread uses it at a time."""

import secrets
from typing import Any

import numpy as np

from sparring.play.levels import FULL
from sparring.play.matches.journal import Header
from sparring.play.matches.saved_games import SavedMove
from sparring.play.players.appraiser import Opinion
from sparring.runtime.errors import brief
from sparring.runtime.seeds import MAX_SEED
from sparring.web.match import Match
from sparring.web.review import Review
from sparring.web.setup import Setup

Body = dict[str, Any]


class RefusedError(Exception):
    """A request that changed nothing. The message is for the person who made it."""

    def __init__(self, message: str, status: int = 409) -> None:
        super().__init__(message)
        self.status = status


class Table:
    """People are numbered by their links. With none, there is one link, which watches seat 0."""

    def __init__(self, setup: Setup) -> None:
        self.setup, self._games = setup, setup.open()
        self.seats = [seat for seat, entrant in enumerate(setup.lineup) if not entrant] or [0]
        levels = (x.level for x in setup.lineup if x and x.has_levels)
        self.level = next(levels, None)
        self._new_level: int | None = None  # for all the players, once a person has chosen one
        # A ticket names a person's position. It counts only what that person did or saw done.
        self.tickets = [0] * len(self.seats)
        self.review: Review | None = None
        self._rng = np.random.default_rng(setup.seed)
        self._begin(list(range(len(setup.lineup))), setup.seed)

    @property
    def has_work(self) -> bool:
        """Whether the computer is to move, or a review is under way."""
        if self.has_failed:
            return False
        if (mover := self.match.mover) is None:
            return bool(self.review and not self.review.is_done)
        return self.setup.people > 0 and mover not in self.seats

    def work(self) -> None:
        if self.has_work and self.review:
            self.review.advance()
        elif self.has_work:
            self.match.play_computers_move()

    def move(self, person: int, request: Body) -> None:
        self._require_turn(person, request)
        legal = [move["action"] for move in self.match.sights[self.seats[person]].moves]
        if type(action := request.get("action")) is not int or action not in legal:
            raise RefusedError(f"{brief(action)} is not a legal move here.", 422)
        self._moved(person)
        self.match.choose(self.seats[person], action)

    def step(self, person: int, request: Body) -> None:
        """Play the next move of a game that is only watched."""
        self._require_live(person, request)
        if self.setup.people:
            raise RefusedError("The computer moves by itself here.")
        self._moved(person)
        self.match.play_computers_move()

    def hint(self, person: int, request: Body) -> None:
        self._require_turn(person, request)
        if not self.match.appraiser.has_opinions:
            raise RefusedError("Nobody here can judge moves. Name a policy with --adviser.")
        if person not in self.hints:
            with self._games.as_mover(0, self.seats[person]):
                self.hints[person] = self.match.appraiser.opinion(0, self._rng)

    def undo(self, person: int, request: Body) -> None:
        self._require_fresh(person, request)
        self._require_sound()
        if reason := self.match.why_no_undo(self.seats[person]):
            raise RefusedError(reason)
        self._moved(person)
        self._drop_review()
        self.match.undo(self.seats[person])

    def ask_for_review(self, person: int, request: Body) -> None:
        self._require_fresh(person, request)
        self._require_sound()
        if self.match.mover is not None:
            raise RefusedError("There is no review until the game is over.")
        if not self.match.appraiser.has_opinions:
            raise RefusedError("Nobody here can judge moves. Name a policy with --adviser.")
        self.review = self.review or Review(self.setup, self.match)

    def new_game(self, person: int, request: Body) -> None:
        """One person may start again at any time. Several must all ask, and change seats."""
        self._require_fresh(person, request)
        order = list(self._order)
        if self.setup.people > 1:
            self.wanting_rematch.add(person)
            if len(self.wanting_rematch) < self.setup.people:
                return
            self.seats = [(seat + 1) % len(order) for seat in self.seats]
            order.insert(0, order.pop())
        else:
            seat = _number(request, "seat", self.seats[0], range(len(order)))
            level = _number(request, "level", self.level or FULL, range(1, FULL + 1))
            if self.setup.people:
                order.insert(seat, order.pop(self.seats[0]))
                self.seats = [seat]
            if self.level and level != self.level:
                self.level = self._new_level = level
        self._begin(order, None)

    def outline(self) -> Header:
        """Return all that `restore` needs besides the moves. No move changes it."""
        tickets = [x - self._moves_by(person) for person, x in enumerate(self.tickets)]
        places = {"seats": self.seats, "order": self._order, "level": self._new_level}
        return {"deal": self.match.seed, "tickets": tickets, **places}

    def restore(self, outline: Header, choices: list[SavedMove]) -> None:
        self.seats, self._new_level = outline["seats"], outline["level"]
        self.level = self._new_level or self.level
        self._begin(outline["order"], outline["deal"])
        # Ahead of any that a page has seen, in case the game cannot be brought back.
        self.tickets = [x + len(choices) + 1 for x in outline["tickets"]]
        for choice in choices:
            self.match.choose_again(choice)
        self.tickets = [x + self._moves_by(n) for n, x in enumerate(outline["tickets"])]

    def _moves_by(self, person: int) -> int:
        seat, is_watched = self.seats[person], not self.setup.people
        return sum(is_watched or choice.seat == seat for choice in self.match.choices)

    def close(self) -> None:
        self._drop_review()
        self._games.close()

    def _begin(self, order: list[int], seed: int | None) -> None:
        """`order` has each seat's place in the lineup that the command gave."""
        self._order, lineup = order, [self.setup.lineup[place] for place in order]
        if self._new_level:
            lineup = [x and x.at_level(self._new_level) for x in lineup]
        self._drop_review()
        self.tickets = [ticket + 1 for ticket in self.tickets]
        self.hints: dict[int, Opinion] = {}
        self.wanting_rematch: set[int] = set()
        self.has_failed = False
        seed = secrets.randbelow(MAX_SEED) if seed is None else seed
        self.match = Match(self.setup, self._games, lineup, seed)

    def _moved(self, person: int) -> None:
        self.tickets[person] += 1
        self.hints.pop(person, None)
        self.wanting_rematch.discard(person)

    def _drop_review(self) -> None:
        if self.review:
            self.review.close()
        self.review = None

    def _require_fresh(self, person: int, request: Body) -> None:
        if request.get("ticket") != self.tickets[person]:
            raise RefusedError("That was meant for an earlier position, so nothing was done.")

    def _require_sound(self) -> None:
        if self.has_failed:
            raise RefusedError("This game has failed. Start a new one.")

    def _require_live(self, person: int, request: Body) -> None:
        self._require_fresh(person, request)
        self._require_sound()
        if self.match.mover is None:
            raise RefusedError("The game is over.")

    def _require_turn(self, person: int, request: Body) -> None:
        self._require_live(person, request)
        if not self.setup.people or not self.match.may_move(self.seats[person]):
            raise RefusedError("It is not your turn.")


def _number(request: Body, key: str, usual: int, allowed: range) -> int:
    if type(value := request.get(key, usual)) is not int or value not in allowed:
        raise RefusedError(f"The {key} is {allowed[0]} to {allowed[-1]}, not {brief(value)}.", 422)
    return value
