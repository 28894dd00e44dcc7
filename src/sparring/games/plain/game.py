"""A plain game as a seated game."""

from copy import deepcopy
from functools import cached_property
from pprint import pformat
from typing import Any

import numpy as np
from gymnasium import spaces

from sparring.games.adapters.seated import Outcome, SeatedGame
from sparring.games.pictures import text_picture
from sparring.games.plain import costs
from sparring.games.plain.checks import require_fair_copies
from sparring.games.plain.copies import copier_for, redeal
from sparring.games.plain.encoding import NO_MOVES, Encoding
from sparring.games.plain.rules import Rules, mover_of, moves_of, rewards_for, scores_of
from sparring.games.plain.simulator import PlainSimulator, Position, action_of_bot
from sparring.games.plain.surveying import version_of
from sparring.games.plain.values import name_of
from sparring.games.protocol import Picture, Simulator
from sparring.games.scenes import Narrator, Scene
from sparring.runtime.errors import GameError
from sparring.usercode.code import Code

_MICROSECONDS_IN_A_PLAYOUT = 4


class PlainGame(SeatedGame):
    most_moves = 0

    def __init__(self, rules: Rules, encoding: Encoding, is_cooperative: bool) -> None:
        self._rules, self._encoding, self.seats = rules, encoding, rules.seats
        self._has_rivals = rules.seats > 1 and not is_cooperative
        self._pays_the_win = self._has_rivals and not rules.plays_for_score
        self.observation_space, self.encoding = encoding.space, encoding.text
        self.action_space: Any = spaces.Discrete(encoding.moves.actions)
        self.rules_version = version_of(rules)
        self.why_no_search, self.hides = rules.why_no_search, rules.hides
        self.legal, nobody = NO_MOVES, np.zeros(self.seats, bool)
        self._not_done = Outcome(np.zeros(self.seats), nobody, nobody)

    @property
    def player(self) -> int:
        return mover_of(self._game, self.seats)

    def reset(self, seed: int) -> None:
        self._game = self._rules.new_game(seed)
        self.legal = self._encoding.moves.number(moves_of(self._game))

    def step(self, action: int) -> Outcome:
        self._game.play(self.legal[action])
        if (scores := scores_of(self._game, self.seats)) is None:
            self.legal = self._encoding.moves.number(moves_of(self._game))
            return self._not_done
        self.legal, nobody = NO_MOVES, self._not_done.terminated
        rewards = np.array(rewards_for(scores, self._pays_the_win), float)
        return Outcome(rewards, ~nobody, nobody, scores)

    def observe(self, seat: int) -> tuple[Any, Any]:
        legal = self.legal if seat == self._game.player else NO_MOVES
        mask = np.zeros(self.action_space.n, bool)
        mask[list(legal)] = True
        return self._encoding.one(self._game.observe(seat), seat, legal), mask

    def describe(self, seat: int) -> str:
        text = self._own_text(seat)
        return pformat(self._game.observe(seat), sort_dicts=False) if text is None else text

    def scene(self, seat: int) -> Scene:
        game, text = self._game, self._own_text(seat) or ""
        if hasattr(game, "view"):
            data = game.view(seat)
        else:
            data, has_board = self._encoding.with_grids(game.observe(seat))
            data = data if has_board or not text else None
        moves = dict(self.legal) if seat == game.player else {}
        clicked = moves.items() if hasattr(game, "clicks") else ()
        clicks = {action: list(game.clicks(move) or ()) for action, move in clicked}
        # The data may be the game's own lists.
        return Scene(deepcopy(data), text, moves=moves, clicks=clicks)

    def narrator(self, action: int) -> Narrator | None:
        if not hasattr(self._game, "narrate"):
            return None
        # Copied together, since a move may hold pieces of its game.
        before, move = copier_for(self._game, 0).copy((self._game, self.legal[action]))

        def narrate(seat: int) -> list[str]:
            told = self._game.narrate(before, move, seat) or ()
            return [told] if isinstance(told, str) else [str(each) for each in told if each]

        return narrate

    def announcement(self, action: int, seat: int) -> str:
        if not hasattr(self._game, "announce"):
            return ""
        return str(self._game.announce(self.legal[action], seat) or "")

    def _own_text(self, seat: int) -> str | None:
        game = self._game
        if hasattr(game, "describe"):
            return str(game.describe(seat))
        has_text = type(game).__str__ is not object.__str__ and not self._rules.hides
        return str(game) if has_text else None

    def move_name(self, action: int) -> str:
        return name_of(self.legal[action])

    def draw(self) -> Picture:
        return text_picture(self.describe(self.player if self.legal else 0))

    def position(self) -> Position:
        return self._game, self.legal

    def microseconds(self) -> float:
        return costs.move_microseconds(self._opening, self._encoding)

    @cached_property
    def _opening(self) -> list[Any]:
        return costs.opening_positions(self._rules)

    def simulator(self) -> Simulator:
        require_fair_copies(self._rules)
        simulator = PlainSimulator(self._encoding, self._has_rivals, self._pays_the_win, self.hides)
        simulator.copy_microseconds = costs.copy_microseconds(self._opening[-1])
        simulator.microseconds = self.microseconds() + simulator.copy_microseconds
        own = costs.rules_microseconds(self._opening)
        simulator.playout_microseconds = _MICROSECONDS_IN_A_PLAYOUT + own
        return simulator

    def bot_move(self, name: str, seed: int) -> int:
        """Ask the user's function, with a copy that holds nothing which the player may not know."""
        require_fair_copies(self._rules)
        bot, game = Code.of(name), (copier := copier_for(self._game, seed)).copy(self._game)
        if self.why_no_search:
            raise GameError(
                f"The bot {bot.name} would see what the game hides. Give the game a "
                "resample(player) that deals all that afresh."
            )
        if self.hides:
            redeal(game, copier.luck)
        return action_of_bot(bot, game, self.legal)
