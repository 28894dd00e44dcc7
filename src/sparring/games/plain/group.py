"""A batch of plain games. Their positions are encoded together, which is several times quicker."""

from collections.abc import Callable, Iterable
from contextlib import ExitStack
from functools import cached_property, partial
from typing import Any

from sparring.games.adapters.seated import SeatedGroup
from sparring.games.plain.costs import microseconds_of, move_microseconds
from sparring.games.plain.encoding import Encoding
from sparring.games.plain.game import PlainGame
from sparring.games.plain.rules import Rules
from sparring.games.plain.sheet import Sheet
from sparring.games.plain.surveying import encoding_for
from sparring.games.protocol import Actions, Indices, Simulator, Steps
from sparring.runtime.errors import GameError


class PlainGroup(SeatedGroup):
    def __init__(
        self,
        rules: Rules,
        encoding: Encoding,
        count: int,
        time_limit: int | None,
        made: ExitStack,
        is_cooperative: bool,
    ) -> None:
        self._plain: list[Any] = [PlainGame(rules, encoding, is_cooperative) for _ in range(count)]
        super().__init__(self._plain, time_limit, made, is_cooperative)
        self._rules, self._encoding, self._unshown = rules, encoding, list[int]()

    def estimate_its_cost(self, game: int, of_all: bool) -> float | None:
        games = self._plain if of_all else [self._plain[game]]
        live = [each.position()[0] for each in games if each.legal]
        return move_microseconds(live, self._encoding) if live else self._plain[0].microseconds()

    def estimate_a_bots_cost(self, game: int, name: str) -> float:
        choose = partial(self._plain[game].bot_move, name, 0)
        choose()  # loads the bot, and fills any cache
        return microseconds_of(choose)

    def be_read_by(self, game: int, encoding: str) -> None:
        encoding_for(self._rules, encoding)

    def afterstates(self, games: Indices, actions: Actions, seed: int) -> Steps:
        positions = [self._plain[game].position() for game in games.tolist()]
        return self._simulator.afterstates(positions, actions, seed + games)

    @cached_property
    def _simulator(self) -> Simulator:
        return self.ask(0, "give_simulator")

    def play_an_episode_again(self, game: int, actions: list[int]) -> None:
        """Bring a game from its start to where `turn` shows it, after another process played it."""
        plain = self._plain[game]
        for action in actions:
            if action not in plain.legal:
                raise GameError(
                    "The same moves now give different results. All the game's luck must come "
                    "from its rng, and nothing may depend on the order of a set."
                )
            plain.step(action)
        self._moves[game] = len(actions)

    def _for_each(self, work: Callable[[int, int], None], jobs: Iterable[tuple[int, int]]) -> None:
        which = self._unshown = []
        super()._for_each(work, jobs)
        if not which:
            return
        games, sheet = [self._plain[i] for i in which], Sheet()
        players = [game.player for game in games]
        for game, player in zip(games, players, strict=True):
            self._encoding.write(game.position()[0].observe(player), sheet)
        seen, mask = self._encoding.batch(sheet, players, [game.legal for game in games])
        for shown, new in zip(self.turn.next_move(), (players, mask, *seen), strict=True):
            shown[which] = new

    def _step_one(self, i: int, action: int) -> None:
        outcome = self._plain[i].step(action)
        if outcome.scores is None and self._moves[i] + 1 < self.description.time_limit:
            self._moves[i] += 1
            self._show(i)
        else:
            self._record(i, outcome)

    def _show(self, i: int) -> None:
        self._unshown.append(i)
