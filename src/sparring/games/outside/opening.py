"""From a source to a group of the right kind, which shows only once the first game is made."""

from contextlib import ExitStack, closing
from typing import Any

import gymnasium

from sparring.games.adapters.group import Group
from sparring.games.adapters.gym_group import GymGroup
from sparring.games.adapters.open_spiel import OpenSpielGame, load_game
from sparring.games.adapters.seated import SeatedGroup
from sparring.games.adapters.sources import OPEN_SPIEL, EnvSource, game_error
from sparring.games.fast.game import Game
from sparring.games.plain.group import PlainGroup
from sparring.games.plain.rules import Rules, is_plain_game
from sparring.games.plain.surveying import encoding_for
from sparring.runtime.errors import GameError
from sparring.usercode.code import USER_FAULTS
from sparring.usercode.watchdog import watched


def open_group(source: EnvSource, count: int) -> Group | Game:
    """Make a group of games. A compiled game comes back as it is, being a batch already."""
    with ExitStack() as made:
        if source.id.startswith(OPEN_SPIEL):
            if source.options:
                raise GameError(
                    "An OpenSpiel game takes no game.options. Write openspiel:NAME(key=value)."
                )
            source.refuse_unless()
            game = load_game(source.id.removeprefix(OPEN_SPIEL))
            games: Any = [OpenSpielGame(game) for _ in range(count)]
            return SeatedGroup(games, source.time_limit, made, source.is_cooperative)
        if is_plain_game(make := source.code()):
            source.refuse_unless()
            rules = Rules(make, source.options, source.timeout)
            encoding = encoding_for(rules, source.encoding)
            return PlainGroup(
                rules, encoding, count, source.time_limit, made, source.is_cooperative
            )
        envs = make_environments(source, count, made)
        if isinstance(envs[0], Game):
            source.refuse_unless()
            return envs[0]
        if isinstance(envs[0], gymnasium.Env):
            return GymGroup(envs, source.time_limit, made, source.selection, source.figures)
        from sparring.games.adapters.petting_zoo import seated_game  # its library is an extra

        source.refuse_unless("wrappers", "pick", "drop")
        try:
            games = [seated_game(env, source.hidden_information, source.selection) for env in envs]
            return SeatedGroup(games, source.time_limit, made, source.is_cooperative)
        except USER_FAULTS as error:
            raise game_error(error, "while being made") from error


def make_environments(source: EnvSource, count: int, made: ExitStack) -> list[Any]:
    with watched(source.timeout):
        if isinstance(first := source(), Game):
            return [first]
        envs = [made.enter_context(closing(source() if n else first)) for n in range(count)]
    if len({id(env.unwrapped) for env in envs}) < count:
        raise GameError(f"{source.id} must return a new environment at each call.")
    return envs
