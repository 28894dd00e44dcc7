"""The settings of an outside game."""

import inspect
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self

import gymnasium
from pydantic import Field, PrivateAttr, field_validator

from sparring.games.adapters.group import DEFAULT_TIME_LIMIT
from sparring.games.adapters.open_spiel import (
    declared_cooperation,
    has_mcts,
    hides,
    load_game,
    why_no_search,
)
from sparring.games.adapters.open_spiel_views import rules_of
from sparring.games.adapters.open_spiel_walker import OpenSpielWalker, can_be_walked
from sparring.games.adapters.selection import Selection
from sparring.games.adapters.sources import (
    OPEN_SPIEL,
    PETTING_ZOO,
    EnvSource,
    game_error,
    is_file_id,
)
from sparring.games.adapters.wrappers import WrapperSettings
from sparring.games.fast.game import Game
from sparring.games.outside.batch import OutsideGames
from sparring.games.outside.opening import make_environments, open_group
from sparring.games.outside.pool import WorkerPool
from sparring.games.outside.shared import SharedGames
from sparring.games.plain.checks import check_rules
from sparring.games.plain.costs import is_large
from sparring.games.plain.group import PlainGroup
from sparring.games.plain.rules import Rules, is_plain_game
from sparring.games.plain.surveying import encoding_for
from sparring.games.plain.walker import PlainWalker
from sparring.games.protocol import Games
from sparring.games.settings import MAX_TIME_LIMIT, GameSettings, Information
from sparring.games.tree_size import plan_for, size_of_tree
from sparring.games.walker import LONGEST_WALK, ReplayWalker, Walker
from sparring.runtime.errors import GameError
from sparring.schema.settings import AUTO, Free, Keywords, OneOrMore
from sparring.usercode.code import (
    CALLABLE,
    USER_FAULTS,
    Code,
    blamed_on,
    find_in_file,
    located,
    names_a_file,
)

_OWN_COLUMNS = ("episode", "step", "return", "length", "rating", "episodes", "seconds")
_PAID_FOR_THE_WIN = re.compile(r"^pettingzoo:(classic/)?(chess|connect_four|go|tictactoe)\b")


class _Outline(NamedTuple):
    seats: int = 1
    hides: bool = False  # or is not known not to
    can_be_searched: bool = False


class OutsideSettings(GameSettings):
    summary = "A game in plain Python, or any Gymnasium, PettingZoo or OpenSpiel game"

    options: Keywords = Field(default_factory=dict)
    """Keywords for the environment, as in `game.options.is_slippery=false`."""
    wrappers: tuple[WrapperSettings, ...] = Field((), max_length=32)
    """Put around the environment, innermost first. Each is a name in `gymnasium.wrappers`, `MODULE:NAME` or `FILE.py:NAME`, or `{name = ..., options = {...}}`."""  # noqa: E501
    pick: Annotated[tuple[str, ...], OneOrMore] = ()
    """The agent sees only these parts of a `Dict` observation. Nested keys are joined by dots."""
    drop: Annotated[tuple[str, ...], OneOrMore] = ()
    """It does not see these. Text is always left out."""
    figures: Annotated[tuple[str, ...], OneOrMore] = Field((), max_length=64)
    """Numbers in the `info` of an episode's last step to log, beside `win` and `score`."""
    time_limit: int = Field(AUTO, ge=1, le=MAX_TIME_LIMIT)
    """Moves after which an episode is cut: the registered limit, or else 10,000."""
    cooperative: bool = AUTO
    """Whether its players share one goal, so that none of them wins. Chosen by whether their returns in random play go together."""  # noqa: E501
    hidden_information: bool = AUTO
    """For a PettingZoo or fast game that does not say: whether it hides anything from a player. With `false` it can be searched, and gets AlphaZero in place of MMD."""  # noqa: E501
    workers: Annotated[int, Free] = Field(0, ge=0, le=256)
    """Processes that share the games. Worth it from about a millisecond a move. A plain game needs none, as training shares it among the `threads` by itself."""  # noqa: E501
    timeout: Annotated[float, Free] = Field(120.0, gt=0, le=86_400)
    """Seconds to wait for the game's answer."""

    _make: Callable[..., Any] | None = PrivateAttr(None)
    _encoding: str = PrivateAttr("")

    @field_validator("wrappers", mode="before")
    @classmethod
    def _one_or_more(cls, given: Any) -> Any:
        return given if isinstance(given, list | tuple) else [given]

    @field_validator("figures")
    @classmethod
    def _fit_for_columns(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        if any(name in _OWN_COLUMNS or not re.fullmatch(r"\w+", name) for name in names):
            raise ValueError(
                f"each should be letters, digits and _, and none of {', '.join(_OWN_COLUMNS)}"
            )
        return names

    def made_by(self, make: Callable[..., Any]) -> Self:
        self._make = make
        return self

    def located(self, folder: Path) -> Self:
        game = self.changed(wrappers=tuple(each.located(folder) for each in self.wrappers))
        return game.changed(id=located(self.id, folder)) if is_file_id(self.id) else game

    def own_wrappers(self) -> list[Callable[..., Any]]:
        return [each.code() for each in self.wrappers if names_a_file(each.name)]

    def encoded_as(self, encoding: str) -> Self:
        (game := self.changed())._encoding = encoding
        return game

    def has_bot(self, name: str) -> bool:
        if isinstance(name, Code) or names_a_file(name):
            return self.plain_rules() is not None
        return "mcts" in name and not name.endswith("N") and super().has_bot(name)

    def bot_names(self) -> list[str]:
        ours = ["mcts", "mcts-N"] if self._outline().can_be_searched else []
        has_theirs = (game := self._open_spiel_game()) and has_mcts(game)
        return [*ours, "openspiel-mcts", "openspiel-mcts-N"] if has_theirs else ours

    def rules_in_words(self) -> str:
        """Return the docstring of the user's class or function, or else that of its file."""
        if game := self._open_spiel_game():
            return rules_of(game)
        make: Any = self._source().code()
        make = getattr(make, "func", make)
        texts = getattr(make, "__doc__", None), getattr(inspect.getmodule(make), "__doc__", None)
        # A dataclass that has none gets its signature.
        made_up = f"{getattr(make, '__name__', '')}("
        own = (text for text in texts if make and text and not text.startswith(made_up))
        return inspect.cleandoc(next(own, ""))

    def information(self) -> Information | None:
        seats, hides, can_be_searched = self._outline()
        if seats == 1 or not (hides or can_be_searched):
            return None
        if not hides and (rules := self.plain_rules()):
            return "large" if is_large(rules, encoding_for(rules)) else "open"
        if not hides:
            return "open"
        return "small" if seats == 2 and self._fits_in_a_table() else "hidden"

    def _fits_in_a_table(self) -> bool:
        if self.action_noise or self.declares_cooperation():
            return False
        with suppress(GameError), self.walking() as walker:  # a fault is told when it is trained
            size = size_of_tree(walker)
            return size.is_constant_sum and plan_for(walker, size) is not None
        return False

    @contextmanager
    def walking(self) -> Iterator[Walker]:
        rules, spiel = self.plain_rules(), self._open_spiel_game()
        is_cut = (self.time_limit or DEFAULT_TIME_LIMIT) < LONGEST_WALK
        with self.changed(workers=0).open(1) as games:
            if self.action_noise or is_cut or not (rules or (spiel and can_be_walked(spiel))):
                yield ReplayWalker(games)
            elif not rules:
                yield OpenSpielWalker(spiel, games.spec)
            else:
                encoding = encoding_for(rules, self._encoding)
                pays_the_win = not (
                    rules.seats == 1 or self.is_cooperative or rules.plays_for_score
                )
                try:
                    with rules.watched():
                        yield PlainWalker(rules, encoding, games.spec, pays_the_win)
                except USER_FAULTS as error:
                    raise game_error(error, "while its positions were written out") from error

    def _outline(self) -> _Outline:
        """Nothing is compiled or played for this."""
        if game := self._open_spiel_game():
            return _Outline(game.num_players(), hides(game), not why_no_search(game))
        if rules := self.plain_rules():
            return _Outline(rules.seats, rules.hides, not rules.why_no_search)
        make, made = self._source().code(), ExitStack()
        told: bool | None = self.hidden_information
        is_gym = isinstance(make, type) and issubclass(make, gymnasium.Env)
        if is_gym or not (make or self.id.startswith(PETTING_ZOO)):
            return _Outline()
        with made:
            (env,) = make_environments(self._source(), 1, made)
            if isinstance(env, gymnasium.Env):
                return _Outline()
            if isinstance(env, Game):
                told = env.hidden_information if told is None else told
                return _Outline(env.seats, told is not False, told is False)
            from sparring.games.adapters import petting_zoo  # its library is an extra

            told = petting_zoo.hides(env, told)
            return _Outline(len(env.possible_agents), told is not False, told is False)

    def check_rules(self, moves: int) -> list[str]:
        rules = self.plain_rules()
        return check_rules(rules, moves, self.time_limit or DEFAULT_TIME_LIMIT) if rules else []

    def plain_rules(self) -> Rules | None:
        """Return its rules, if it is a game in plain Python."""
        make = self._source().code()
        return Rules(make, self.options, self.timeout) if is_plain_game(make) else None

    def declares_cooperation(self) -> bool | None:
        if self.cooperative is AUTO and (game := self._open_spiel_game()):
            return declared_cooperation(game)
        if self.cooperative is AUTO and (rules := self.plain_rules()):
            return rules.is_cooperative
        return self.cooperative

    def may_have_stakes(self) -> bool:
        if game := self._open_spiel_game():
            return game.max_utility() > 1 or game.min_utility() < -1
        return not _PAID_FOR_THE_WIN.search(self.id)

    def declares_stakes(self) -> bool | None:
        return rules.plays_for_score if (rules := self.plain_rules()) else None

    def own_code(self) -> Callable[..., Any] | None:
        if self._make or not (self.id.startswith(CALLABLE) or is_file_id(self.id)):
            return self._make
        with blamed_on("The game's file"):
            return find_in_file(self.id, "game", "game.id")

    def channels(self) -> Literal["first", "last"] | None:
        if self.plain_rules():
            return "last"
        game = self._open_spiel_game()
        return game and ("first" if game.observation_tensor_layout().name == "CHW" else "last")

    def _open_spiel_game(self) -> Any:
        name = self.id.removeprefix(OPEN_SPIEL)
        return load_game(name) if self.id.startswith(OPEN_SPIEL) else None

    def _source(self, drawing: bool = False, is_cooperative: bool = False) -> EnvSource:
        known = is_cooperative, self.hidden_information, self._encoding, self.timeout
        added = self.wrappers, Selection(self.pick, self.drop), self.figures
        return EnvSource(
            self.id, self.options, self._make, self.time_limit, drawing, *known, *added
        )

    def make(self, count: int, drawing: bool, training: bool) -> Games:
        if drawing:
            _silence_pygame()
        source = self._source(drawing, self.is_cooperative)
        if self.workers:
            return OutsideGames(WorkerPool(source, count, self.workers, self.timeout))
        opened = open_group(source, count)
        if training and isinstance(opened, PlainGroup):
            return SharedGames(opened, source, self.timeout)
        if not isinstance(opened, Game):
            return OutsideGames(opened, self.timeout)
        from sparring.games.fast.batch import FastGames  # here, as it imports Numba

        return FastGames(opened, count, self.time_limit, self.hidden_information)


def _silence_pygame() -> None:
    """It draws pictures with neither sound nor a display, but would complain of their lack."""
    os.environ.setdefault("SDL_AUDIODRIVER", "dummy")
    if sys.platform == "linux" and not (
        os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    ):
        os.environ.setdefault("SDL_VIDEODRIVER", "dummy")
