"""From a name on the command line to a player, and the game that it is to play."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from sparring.games.adapters.sources import is_code_id, is_file_id
from sparring.games.catalog import BOTS, game_settings, only_game_settings
from sparring.games.settings import MCTS, GameSettings
from sparring.play.levels import Effort
from sparring.play.matches.seating import SELF
from sparring.play.players.bots import RANDOM
from sparring.play.players.entrant import Entrant
from sparring.play.policy import Policy
from sparring.play.policy_files import Networks, PolicyName, as_policy
from sparring.runtime.errors import SparringError, brief, error_context
from sparring.runtime.output import notify
from sparring.schema.settings import RawSettings, merge
from sparring.storage.files import read_toml
from sparring.storage.run_files import CONFIG, restore_config, with_paths_found
from sparring.usercode.code import Code, names_a_file

PlayerName = PolicyName | Callable[[Any], Any]
"""A policy, a policy file, a run folder, "random" or a game's bot, perhaps with @STRENGTH.

A saved policy may also have @sample or @best, and @sims=N or @seconds=S. It and mcts may have
@level=N. In a plain game, a function or its FILE.py:NAME is a bot.
"""

_SUFFIX = re.compile(r"(.+)@(-?[\d.]+|sample|best|(?:sims|seconds|level)=[^@]*)")


class PlayerInGame(NamedTuple):
    player: Entrant
    game: GameSettings


class _Manner(NamedTuple):
    strength: float = 1.0
    sample: bool | None = None
    effort: Effort = Effort()


def _split_manner(player: PlayerName) -> tuple[PlayerName, _Manner]:
    """Split a name from its suffixes, and read them. A file's own name may hold an @."""
    name, said, effort = player, dict[str, Any](), dict[str, str]()
    while isinstance(name, str) and not Path(name).expanduser().exists():
        if not (found := _SUFFIX.fullmatch(name)):
            break
        name, suffix = found.groups()
        word, has_value, value = suffix.partition("=")
        key = word if has_value else "sample" if suffix.isalpha() else "strength"
        if key in said or key in effort or {key, *effort} >= {"sims", "seconds"}:
            raise SparringError(
                f"{player}: give at most one strength, and @sample or @best once, and @sims or "
                "@seconds once, and one @level."
            )
        if has_value:
            effort[key] = value
            continue
        if key == "strength" and not re.fullmatch(r"0?\.\d+|0|1(\.0+)?", suffix):
            raise SparringError(
                f"{player}: a strength is a number from 0 to 1, as in {name}@0.5. A level is "
                f"written {name}@level=5."
            )
        said[key] = suffix == "sample" if key == "sample" else float(suffix)
    with error_context(lambda: f"This is about the player {player}."):
        return name, _Manner(**said, effort=Effort.parse(effort))


def _bot(title: str, name: str, manner: _Manner) -> Entrant:
    if manner.effort.changed(level=None) != Effort():
        raise SparringError(
            f"{title}: only a policy has @sims and @seconds. For N simulations, write mcts-N."
        )
    if manner.sample is not None:
        raise SparringError(
            f"{title}: only a policy has @sample and @best. {name} may have a strength, as in "
            f"{name}@0.9."
        )
    bot = Entrant(title, name, *manner)
    if manner.effort.level and not bot.has_levels:
        raise SparringError(
            f"{title}: only a policy and mcts have levels, since {name} does not rank its moves. "
            f"It may have a strength, as in {name}@0.9."
        )
    return bot


def entrant_for(player: PlayerName, game: GameSettings, network: Networks) -> Entrant:
    title = f"the policy of step {player.step:,}" if isinstance(player, Policy) else str(player)
    name, manner = _split_manner(player)
    if callable(name) or (isinstance(name, str) and names_a_file(name)):
        bot = Code.of(name)
        if not game.has_bot(bot):
            raise SparringError(
                f"A function such as {bot.name} can play only a game in plain Python."
            )
        bot.load("bot", "a player")  # so that a mistake in its name shows at once
        return _bot(bot.name if callable(name) else title, bot, manner)
    if isinstance(name, str) and (name == RANDOM or game.has_bot(name)):
        return _bot(title, name, manner)
    if not isinstance(name, Policy) and not Path(name).expanduser().exists():
        if name == SELF:
            raise SparringError(
                f"{title}: {SELF} is only an opponent in eval, watch and eval.against, and has no "
                "suffix. Name the policy again instead."
            )
        others = ", ".join([RANDOM, *game.bot_names()])
        hint = " After @ comes a strength, sample or best, sims=N or seconds=S, or level=N."
        hint *= "@" in str(name)
        if MCTS.fullmatch(str(name)):
            with game.open(1) as games:
                hint = f" {name} cannot search this game: {games.why_no_search}."
        raise SparringError(
            f"There is no policy file or run folder {name}. "
            f"The other players of {game.id} are: {others}.{hint}"
        )
    return Entrant(title, as_policy(name, network), *manner)


def as_seen_by(entrants: Iterable[Entrant], game: GameSettings) -> GameSettings:
    """Give a plain game the encoding of the first policy among the players."""
    policies = (entrant.who for entrant in entrants if isinstance(entrant.who, Policy))
    return next((game.encoded_as(policy.spec.encoding) for policy in policies), game)


def opponents_for(
    game: GameSettings, seats: int, against: Sequence[PlayerName], network: Networks
) -> list[Entrant]:
    """Return who fills the other seats."""
    if seats == 1:
        if against:
            raise SparringError(f"{game.id} is for one player, so there is nobody to play against.")
        return []
    names = [against] if isinstance(against, str) else against or game.usual_opponents()
    return [Entrant(SELF, SELF) if n == SELF else entrant_for(n, game, network) for n in names]


def arrange_match(
    player: PlayerName, settings: Mapping[str, Any], network: Networks
) -> PlayerInGame:
    """Return the player's own game, changed by the `game` keys in `settings`."""
    changes = only_game_settings(settings)
    named, title = player, "" if isinstance(player, Policy) else str(player)
    player, manner = _split_manner(player)
    if callable(player) or (isinstance(player, str) and names_a_file(player)):
        game = game_settings(changes)
        return PlayerInGame(entrant_for(named, game, network), game)
    if isinstance(player, str) and (
        player in (RANDOM, *BOTS)
        or (player.removeprefix("openspiel-").startswith("mcts") and "id" in changes)
    ):
        game = game_settings({"id": BOTS.get(player), **changes})
        if player in BOTS and not game.has_bot(player):
            raise SparringError(f"The bot {player} plays {BOTS[player]}, not {game.id}.")
        return PlayerInGame(entrant_for(named, game, network), game)
    policy = as_policy(player, network)
    remembered = dict(policy.game)
    if "id" in changes:
        if not _is_same_game(changes["id"], remembered["id"]):
            remembered = {}
    elif is_code_id(remembered["id"]):
        remembered["id"] = _trusted_id(player, remembered)
    if remembered.get("wrappers") and "wrappers" not in changes:
        remembered["wrappers"] = _trusted_wrappers(player, remembered)
    game = game_settings(merge(remembered, changes)).encoded_as(policy.spec.encoding)
    return PlayerInGame(Entrant(title, policy, *manner), game)


def _is_same_game(named: object, remembered: str) -> bool:
    if is_code_id(remembered):  # the user has to name it again, and it may have moved
        return not isinstance(named, str) or is_code_id(named)
    return named == remembered


def _trusted_id(player: PolicyName, game: RawSettings) -> str:
    refusal = (
        f"This policy's game is code ({game['id']}), which a policy may not run by "
        "itself. Name it yourself: game.id=FILE.py:NAME or FILE.cfg, or game=... in Python."
    )
    trusted, config = _trusted_game(player, refusal)
    if is_file_id(trusted.id):
        notify(f"Importing the game {trusted.id}, as {config} says.")
    return trusted.id


def _trusted_wrappers(player: PolicyName, game: RawSettings) -> list[RawSettings]:
    refusal = (
        f"This policy's game has wrappers ({brief(game['wrappers'], 200)}), which are code that a "
        "policy may not run by itself. Name them yourself in game.wrappers, or give the run folder."
    )
    trusted, config = _trusted_game(player, refusal)
    for wrapper in (wrappers := trusted.to_dict().get("wrappers", [])):
        notify(f"Importing the wrapper {wrapper['name']}, as {config} says.")
    return wrappers


def _trusted_game(player: PolicyName, refusal: str) -> tuple[GameSettings, Path]:
    """Read the game from a run folder, the user's own work. A policy file may come from anyone."""
    if isinstance(player, Policy) or not Path(player).expanduser().is_dir():
        raise SparringError(refusal)
    config = Path(player).expanduser() / CONFIG
    restore_config(config.parent)
    table = with_paths_found(read_toml(config), config.parent)
    first_task, *_ = table.get("continual", {}).get("tasks") or [{}]
    own = first_task.get("game", {})  # the run's policies remember its first task
    game = own if "id" in own else merge(table.get("game", {}), own)
    return game_settings(game, config.parent), config
