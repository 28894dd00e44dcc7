"""From `WHAT` (a recipe's name, a TOML file, or a game) to a table of settings."""

import os
import re
from pathlib import Path

from sparring.config.parsing import with_short_forms_spelt_out
from sparring.config.settings import CODE_KEYS
from sparring.config.tasks import listed_tasks
from sparring.games.adapters.sources import gym_ids, is_file_id, is_scenario_id
from sparring.games.builtin.pacman.layout import BUILT_IN_LAYOUTS
from sparring.games.catalog import BUILT_IN, GameName, game_table, is_game_id
from sparring.methods.registry import DEFAULT_METHOD
from sparring.methods.terms.demonstration_settings import MINARI
from sparring.runtime.errors import SparringError, did_you_mean
from sparring.schema.settings import RawSettings, flatten, merge
from sparring.storage.files import read_text, read_toml
from sparring.storage.migrations.settings import migrate_config
from sparring.storage.run_files import CONFIG, with_paths_found
from sparring.usercode.code import names_a_file

RECIPE_FOLDER = Path(__file__).parents[1] / "recipes"
RECIPES = dict(sorted((x.stem, x) for x in RECIPE_FOLDER.glob("*.toml")))

_POLICY_LISTS = ("teacher.policies", "league.pool", "eval.against")
_LISTS_WITH_PATHS = (
    "continual.tasks",
    "league.learners",
    "game.wrappers",
    "demonstrations.games",
    *_POLICY_LISTS,
)

_OF_THE_GAME = re.compile(
    r"game\.|eval\.(game\.|metric|against)|league\.(learners|bots)"
    r"|continual\.(tasks|strategy|drift)|agent\.(gamma|frames|reward_clip|network\.convolutions)"
)

What = GameName | os.PathLike[str]


def recipe_summary(name: str) -> str:
    """Return the comment on a recipe's first line."""
    return read_text(RECIPES[name]).partition("\n")[0].removeprefix("# ")


def table_for(what: What) -> RawSettings:
    name = os.fspath(what) if isinstance(what, os.PathLike) else what
    if not isinstance(name, str) or (is_game_id(name) and name not in RECIPES):
        return {"game": {"id": name}}
    path = RECIPES.get(name) or Path(name).expanduser()
    if path.is_dir():
        raise SparringError(f"{name} is a folder. To go on with a run: sparring resume {name}")
    if path.suffix == ".py":
        raise SparringError(f"Say which class or function makes the game: {name}:NAME")
    if path.suffix == ".lay":
        raise SparringError(f"A layout is a setting: sparring train pacman game.layout={name}")
    if path.suffix == ".toml" or path.exists():
        return read_recipe(path)
    raise SparringError(
        f"Unknown recipe or game {name!r}.{did_you_mean(name, [*RECIPES, *BUILT_IN, *gym_ids()])} "
        "`sparring list` shows them all."
    )


def built_in_name(what: What) -> str:
    return what if isinstance(what, str) and what in RECIPES else ""


def for_method(recipe: RawSettings, kind: object) -> RawSettings:
    """Keep only what a recipe says of the game, if `agent.kind` is another than its own."""
    own = (flat := flatten(recipe)).get("agent.kind", DEFAULT_METHOD)
    if kind is None or str(kind).lower() == str(own).lower() or "agent" not in recipe:
        return recipe
    return merge({key: value for key, value in flat.items() if _OF_THE_GAME.match(key)})


def read_recipe(path: Path) -> RawSettings:
    """Read a TOML file's settings, with the paths in it taken from its own folder."""
    table = merge(with_short_forms_spelt_out(read_toml(path, as_typed=True)))
    if path.name == CONFIG:
        migrate_config(table)
        table = with_paths_found(table, path.parent)
    if game := game_table(table.get("game")):
        table["game"] = game
    if tasks := listed_tasks(table):
        table["continual"]["tasks"] = tasks
    return with_paths_from(path.parent, table)


def with_paths_from(folder: Path, table: RawSettings) -> RawSettings:
    """Take each relative path in a table from that folder."""
    for key, value in flatten(table).items():
        if isinstance(value, str) and _is_path(key, value, folder):
            table = merge(table, {key: _from(folder, value)})
        elif isinstance(value, list) and key in _LISTS_WITH_PATHS:
            table = merge(table, {key: [_item_from(folder, key, item) for item in value]})
    return table


def _item_from(folder: Path, key: str, item: object) -> object:
    if isinstance(item, dict):
        return with_paths_from(folder, item)
    is_path = isinstance(item, str) and _is_path(key, item, folder)
    return _from(folder, str(item)) if is_path else item


def _is_path(key: str, value: str, folder: Path) -> bool:
    key = key.removeprefix("teacher.run.")
    if key == "game.id" and is_scenario_id(value):
        return Path(value).name != value or (folder / value).exists()  # or it is ViZDoom's own
    if key == "game.id":
        return is_file_id(value)
    if key in ("game.layout", "eval.game.layout"):
        if "\n" in value or value in BUILT_IN_LAYOUTS:
            return False
        is_word = value.removesuffix(".lay").isalnum()  # perhaps a built-in name, misspelt
        return not is_word or (folder / value).exists() or Path(value).exists()
    if key in (*CODE_KEYS, "game.wrappers", "name"):  # the last is within a wrapper's table
        return names_a_file(value)
    if key == "eval.against":  # or it is a bot
        return names_a_file(value) or any(
            (folder / name).exists() for name in (value, value.partition("@")[0])
        )
    if key == "demonstrations.games":
        return bool(value) and not value.startswith(MINARI)
    if key == "teacher.recipe":
        return value not in ("", *RECIPES)
    return bool(value) and key in ("start_from", *_POLICY_LISTS)


def _from(folder: Path, relative: str) -> str:
    return str(folder / Path(relative).expanduser())
