"""A plain game's simulator."""

import random
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from sparring.games.adapters.object_simulator import ObjectSimulator
from sparring.games.plain.copies import copier_for, redeal
from sparring.games.plain.encoding import NO_MOVES, Encoding
from sparring.games.plain.moves import LegalMoves
from sparring.games.plain.rules import mover_of, moves_of, rewards_for, scores_of
from sparring.games.plain.sheet import Sheet
from sparring.games.protocol import LONGEST_PLAYOUT, Actions, Indices, Masks, Seeds, Steps
from sparring.runtime.errors import GameError, brief
from sparring.usercode.code import Code, blamed_on

Position = tuple[Any, LegalMoves]
"""What a slot holds, and what is loaded: a game, and its legal moves."""

_OVER = None, NO_MOVES


class PlainSimulator(ObjectSimulator):
    has_bots = True

    def __init__(
        self, encoding: Encoding, has_rivals: bool, pays_the_win: bool, redeals: bool
    ) -> None:
        self._encoding, self.has_rivals, self.redeals = encoding, has_rivals, redeals
        self._pays_the_win = pays_the_win
        if pays_the_win:
            self.highest_return = 1.0

    def _copies_of(self, positions: Sequence[Position], seed: int) -> list[Any]:
        # Never by the game's own `copy`, which may keep the real generator somewhere.
        self._copier = copier_for(positions[0][0], seed)
        games, number = [self._copier.copy(x) for x, _ in positions], self._encoding.moves.number
        held = getattr(games[0], "__dict__", {})
        self._generators = [name for name, item in held.items() if item is self._copier.luck]
        self._copy = self._by_own_copy if hasattr(games[0], "copy") else self._copier.copy_again
        for game in games if self.redeals else ():
            redeal(game, self._copier.luck)
        return [(game, number(moves_of(game))) for game in games]

    def _by_own_copy(self, game: Any) -> Any:
        game = game.copy()
        for name in self._generators:
            setattr(game, name, self._copier.luck)
        return game

    def _after(
        self, positions: list[Any], actions: list[int], in_place: bool
    ) -> tuple[list[Any], Steps]:
        copy = None if in_place else self._copy
        return self._played(positions, actions, copy, seeds=None, lists_moves=True)

    def afterstates(self, positions: Any, actions: Actions, seeds: Seeds) -> Steps:
        """What a move leads to depends on no other move of the batch."""
        self._copier = copier_for(positions[0][0], 0)
        has_grid = bool(self._encoding.grid)  # which shows the legal moves too
        how = self._copier.copy, iter(seeds.tolist()), has_grid
        return self._safely(self._played, positions, actions.tolist(), *how)[1]

    def _played(
        self,
        positions: list[Any],
        actions: list[int],
        copy: Callable[[Any], Any] | None,
        seeds: Iterator[int] | None,
        lists_moves: bool,
    ) -> tuple[list[Any], Steps]:
        encoding, copier, seats = self._encoding, self._copier, self._encoding.seats
        number, write = encoding.moves.number, encoding.write
        count, reached, sheet = len(actions), [], Sheet()
        players, is_chance, reward = [0] * count, [False] * count, np.zeros((count, seats))
        for i, ((parent, moves), action) in enumerate(zip(positions, actions, strict=True)):
            game = copy(parent) if copy else parent
            if seeds:
                copier.reseed(next(seeds))
            are_its_own = moves.are_constant or not copy
            game.play((moves if are_its_own else number(moves_of(game)))[action])
            if (scores := scores_of(game, seats)) is None:
                players[i] = player = mover_of(game, seats)
                reached.append((game, number(moves_of(game)) if lists_moves else NO_MOVES))
                write(game.observe(player), sheet)
            else:
                reward[i] = rewards_for(scores, self._pays_the_win)
                reached.append(_OVER)
                sheet.end_row()
            is_chance[i] = copier.was_drawn_from()
        legal = [moves for _, moves in reached]
        seen, mask = encoding.batch(sheet, players, legal, None if lists_moves else 1)
        if not lists_moves:
            mask = np.array([[game is not None] for game, _ in reached])
        return reached, Steps(np.array(players), seen, mask, reward, np.array(is_chance))

    def bot_moves(self, name: str, slots: Indices, mask: Masks) -> Actions:
        bot, positions = Code.of(name), (self._slots[slot] for slot in slots.tolist())
        with self.guard:
            return np.array([action_of_bot(bot, self._copy(x), legal) for x, legal in positions])

    def play_out(
        self, slots: Indices, mask: Masks, spare: Indices, rng: np.random.Generator
    ) -> np.ndarray:
        games = [self._slots[slot][0] for slot in slots.tolist()]
        chooser = random.Random(int(rng.integers(2**63)))
        returns = [self._safely(self._play_out, game, chooser) for game in games]
        self._copier.was_drawn_from()  # so that the next step is not taken for a lucky one
        return np.array(returns, float)

    def _play_out(self, game: Any, chooser: random.Random) -> Sequence[float]:
        game, seats = self._copy(game), self._encoding.seats
        for _ in range(LONGEST_PLAYOUT):
            moves = self._encoding.moves.number(moves_of(game))  # whose own order may vary
            game.play(moves[chooser.choice(sorted(moves))])
            if (scores := scores_of(game, seats)) is not None:
                return rewards_for(scores, self._pays_the_win)
        return [0.0] * seats


def action_of_bot(bot: Code, copy: Any, legal: LegalMoves) -> int:
    """Ask the user's function, which may do as it likes with its copy of the game."""
    with blamed_on(f"The bot {bot.name}"):
        move = bot.load("bot", "a player")(copy)
    if (action := legal.action_of(move)) is None:
        raise GameError(
            f"The bot {bot.name} chose {brief(move)}, but the legal moves are "
            f"{brief(list(legal.values()), 200)}."
        )
    return action
