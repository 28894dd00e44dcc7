"""7 Wonders' rules, bots and views, put together for the driver."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from gymnasium import spaces

from sparring.games.builtin.wonders import bots, narration, view
from sparring.games.builtin.wonders.deal import reset
from sparring.games.builtin.wonders.observation import INPUTS, observe
from sparring.games.builtin.wonders.pieces import MOST_SEATS, tables
from sparring.games.builtin.wonders.rules import report, step
from sparring.games.builtin.wonders.settings import WondersSettings
from sparring.games.builtin.wonders.simulator import WondersSimulator
from sparring.games.builtin.wonders.state import (
    ACTIONS,
    CHOOSING,
    COMPONENTS,
    RECORD,
    SCORED,
    Rules,
)
from sparring.games.builtin.wonders.table_view import table_for
from sparring.games.driver import CompiledGames, reset_batch, step_batch
from sparring.games.protocol import Actions, Bot, GameSpec, Indices, Picture, best_legal
from sparring.games.scenes import Narrator, Scene
from sparring.games.spaces import Leaf
from sparring.runtime.kernels import kernel

_LONGER_THAN_ANY_GAME = 200


class Wonders(CompiledGames):
    hides = True

    def __init__(self, settings: WondersSettings, count: int, training: bool = False) -> None:
        self.tables = tables()
        spec = GameSpec(
            (Leaf((), (INPUTS,), "uint8"),),
            ACTIONS,
            seats=MOST_SEATS,
            reward_components=COMPONENTS,
            unpaid_components=len(COMPONENTS) - len(SCORED),
            figures=("win", "score"),
            rules_version=1,
        )
        space, records = spaces.Box(0, 255, (INPUTS,), np.uint8), np.zeros(count, RECORD)
        rules, kernels = Rules(self.tables, np.array(settings.players)), (_reset_batch, _step_batch)
        super().__init__(spec, space, rules, records, kernels, self._picture, _LONGER_THAN_ANY_GAME)
        self.simulator = WondersSimulator(spec, rules, RECORD, _step_batch)

    def _picture(self, record: Any) -> Picture:
        return view.draw(self.tables, record.view((np.record, RECORD)))

    def reset(self, which: Indices, seeds: Indices) -> None:
        super().reset(which, seeds)
        self.turn.seats[which] = self.records["seats"][which]

    def bot(self, name: str, rng: np.random.Generator) -> Bot | None:
        if name == "builder":
            return lambda which: bots.builder(rng, self.turn.mask[which])
        return self._by_rules if name == "rules" else None

    def _by_rules(self, which: Indices) -> Actions:
        scores: Any = np.zeros((len(which), ACTIONS))
        bots.score_moves(self.tables, self.records, which, self.turn.mask, scores)
        return best_legal(scores, self.turn.mask[which])

    def describe(self, game: int, seat: int) -> str:
        return view.describe(self.tables, self._record(game), seat)

    def move_name(self, game: int, action: int) -> str:
        return view.move_name(self.tables, self._record(game), action)

    def scene(self, game: int, seat: int) -> Scene:
        is_mover = seat == self.turn.player[game]
        legal = np.flatnonzero(self.turn.mask[game] & is_mover).tolist()
        data = table_for(self.tables, self._record(game), seat, legal)
        return Scene(data, moves={action: action for action in legal})

    def announcement(self, game: int, action: int, seat: int) -> str:
        is_mover = seat == self.turn.player[game]
        return narration.offer(self.tables, self._record(game), action) if is_mover else ""

    def narrator(self, game: int, action: int) -> Narrator:
        before = self.records[[game]].view(np.recarray)[0]
        return lambda seat: narration.events(before, self._record(game), seat)

    def choosers(self, game: int) -> list[int]:
        record, movers = self._record(game), super().choosers(game)
        return (
            list(range(record.player, record.seats))
            if movers and record.phase == CHOOSING
            else movers
        )

    @contextmanager
    def as_mover(self, game: int, seat: int) -> Iterator[None]:
        shown = [self.records, *self.turn.next_move()]
        kept, record = [array[game].copy() for array in shown], self._record(game)
        record.player = record.first_to_choose = self.turn.player[game] = seat
        self.turn.observation[0][game], self.turn.mask[game] = self.seen_from(game, seat)
        try:
            yield
        finally:
            for array, saved in zip(shown, kept, strict=True):
                array[game] = saved

    def _record(self, game: int) -> Any:
        """Return a game's record with its fields as attributes, as kernels have it."""
        return self.records.view(np.recarray)[game]

    def seen_from(self, game: int, seat: int) -> tuple[np.ndarray, np.ndarray]:
        """Return any seat's observation and mask, also when it is not the one to move."""
        row, mask = np.zeros(INPUTS, np.uint8), np.zeros(ACTIONS, bool)
        observe(self.rules, self.records[game], seat, row, mask)
        return row, mask


@kernel
def _reset_batch(rules: Rules, games: Any, turn: Any, which: Any, seeds: Any) -> None:
    reset_batch(reset, observe, rules, games, turn, which, seeds)


@kernel
def _step_batch(rules: Rules, games: Any, turn: Any, actions: Any, time_limit: int) -> None:
    step_batch(step, observe, report, rules, games, turn, actions, time_limit)
