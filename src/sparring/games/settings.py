"""What the settings of every game have in common."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, ClassVar, Literal, Self

from pydantic import Field

from sparring.games.protocol import Games
from sparring.games.walker import ReplayWalker, Walker
from sparring.schema.settings import Free, RawSettings, Settings, merge

MAX_TIME_LIMIT = 10_000_000
MCTS = re.compile(r"mcts(-[1-9]\d{1,5})?")
OPEN_SPIELS_MCTS = re.compile(f"openspiel-{MCTS.pattern}")  # which sees all that is hidden

Information = Literal["open", "large", "hidden", "small"]
"""An open game hides nothing and can be copied. One whose players move at once is hidden.

A large game is an open one with too many moves, or too slow ones, to search each move of training.
A small game is a hidden one for two rivals that fits in a table.
"""


def simulations_of(bot: str) -> int:
    """Read the N of `mcts-N`."""
    return int(bot.partition("mcts-")[2] or 100)


def why_hidden(hidden_information: bool | None) -> str:
    """Return why a game that declares this may not be searched, or nothing if it may."""
    if hidden_information is None:
        return (
            "it does not say whether it hides anything from its players. If it hides nothing, set "
            "game.hidden_information=false"
        )
    return (
        "it hides something from its players, and a search would see it"
        if hidden_information
        else ""
    )


class GameSettings(Settings):
    summary: ClassVar[str]
    goal: ClassVar[str] = ""  # in words, for a person who plays it
    compiled: ClassVar[bool] = False
    can_be_searched: ClassVar[bool] = False
    maker: ClassVar[str]  # of a batch: named and not imported, so that settings load no Numba
    bots: ClassVar[dict[str, str]] = {}  # each one's summary, by name
    # Only if its one view is centred on the player, and its rules are alike in all directions:
    compass: ClassVar[tuple[tuple[int, int], ...]] = ()  # each action's step in rows and columns

    id: str
    """A built-in name, `gym:ID`, `FILE.py:NAME`, or another form that `sparring list` shows."""
    action_noise: float = Field(0.0, ge=0, le=1)
    """The probability that a move is replaced by a random legal one, in evaluation too."""

    def located(self, folder: Path) -> Self:
        """Return the same game for use from anywhere. Relative paths start at `folder`."""
        return self

    def has_bot(self, name: str) -> bool:
        is_search = MCTS.fullmatch(name) or OPEN_SPIELS_MCTS.fullmatch(name)
        return (name.rstrip("-0123456789") if is_search else name) in self.bot_names()

    def bot_names(self) -> list[str]:
        return [*self.bots, *(("mcts", "mcts-N") if self.can_be_searched else ())]

    def rules_in_words(self) -> str:
        """Return what a person who plays it is told of its rules."""
        return self.goal

    def information(self) -> Information | None:
        """Return which it is, if it has several players and that is known."""
        return None

    def check_rules(self, moves: int) -> list[str]:
        """Test what a game in plain Python claims. Raise at a fault, and return any doubts."""
        return []

    def encoded_as(self, encoding: str) -> Self:
        """Return the game with a policy's encoding in place of its own, if it is a plain one."""
        return self

    def usual_opponents(self) -> tuple[str, ...]:
        """Return who a policy is tested against by default. The last bot is the best."""
        return ("self",) if self.is_cooperative else tuple(self.bots)[-1:] or ("random",)

    @property
    def is_cooperative(self) -> bool:
        return bool(self.declares_cooperation())

    def declares_cooperation(self) -> bool | None:
        """Return whether the players share one goal, or None if only playing it can tell."""
        return False

    def declares_stakes(self) -> bool | None:
        """Return whether rivals play for their scores, or None if only playing it can tell."""
        return None

    def may_have_stakes(self) -> bool:
        """Return whether some of its wins may pay more than others."""
        return False

    def own_code(self) -> Callable[..., Any] | None:
        """Return the user's class or function that makes it."""
        return None

    def own_wrappers(self) -> list[Callable[..., Any]]:
        """Return those of its wrappers that are in the user's files."""
        return []

    def channels(self) -> Literal["first", "last"] | None:
        """Return where its images have them, if that is known."""
        return "last" if self.compiled else None

    def seating(self, players: int) -> Self:
        """Pick the largest table that this many can fill, if the game has several sizes."""
        return self

    def varied(self, changes: RawSettings) -> Self:
        """Return the same game with some of its settings changed."""
        if not changes:
            return self
        checked = self.parse(merge(self.to_dict(), changes), "game.").located(Path())
        return self.changed(**dict(checked))  # a copy, which keeps its callable and encoding

    def remembered(self) -> RawSettings:
        """Return what a policy keeps of these settings: not those that only say how it was run."""
        free = {key for key, field in self.declared() if Free in field.metadata}
        return {key: value for key, value in self.to_dict().items() if key not in free}

    def open(self, count: int, drawing: bool = False, training: bool = False) -> Games:
        """Make a batch of `count` games, not yet reset. Some rules hold in `training` only."""
        return self.with_noise(self.make(count, drawing, training))

    @contextmanager
    def walking(self) -> Iterator[Walker]:
        """Give a way to visit all its positions."""
        with self.open(1) as games:
            yield ReplayWalker(games)

    def with_noise(self, games: Games) -> Games:
        if not self.action_noise:
            return games
        from sparring.games.action_noise import NoisyGames  # here, as it imports Numba

        return NoisyGames(games, self.action_noise)

    def make(self, count: int, drawing: bool, training: bool) -> Games:
        """Make a batch without the action noise."""
        return resolve_name(self.maker)(self, count, training)
