"""What a call to `train` or `resume` asks for."""

import os
import re
import zlib
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from sparring.config.budget import BUDGETS
from sparring.config.method import method_of
from sparring.config.parsing import parse_settings, with_short_forms_spelt_out
from sparring.config.recipes import What, built_in_name, for_method, read_recipe, table_for
from sparring.config.settings import RunSettings
from sparring.config.tasks import with_game_named
from sparring.games.adapters.sources import is_file_id
from sparring.games.catalog import game_table
from sparring.runtime.errors import SparringError
from sparring.runtime.output import notify
from sparring.schema.literals import to_json
from sparring.schema.settings import RawSettings, flatten, merge, value_at
from sparring.storage.run_files import CONFIG, restore_config

_BUDGET_KEYS = {*BUDGETS, *BUDGETS.values()}
_LONGEST_NAME = 80


@dataclass(frozen=True)
class Request:
    table: RawSettings  # the recipe, with what was typed on top. It may hold callables.
    settings: RunSettings  # the same, parsed
    typed: Collection[str] = ()  # the dotted keys that were given beside the recipe
    recipe: str = ""  # its name, if it is a built-in one
    from_folder: bool = False  # the recipe is the folder's own config.toml
    accepts_edits: bool = False  # of the user's code, if its game still plays alike
    is_stage: bool = False  # of another run, which has already been compared with its folder

    @property
    def may_extend(self) -> set[str]:
        """The budgets and horizons that were typed. A recipe's never extend a run."""
        return _BUDGET_KEYS.intersection(self.typed)

    def given_keys(self) -> list[str]:
        """Return the keys of `settings` that its recipe or its user set. The rest are defaults."""
        return self._held(key for key, x in flatten(self.table).items() if not _is_open(key, x))

    def typed_keys(self) -> list[str]:
        """Return the same without those of a built-in recipe, which are only defaults too."""
        given = self.given_keys()
        if not (self.recipe or self.is_stage):
            return given
        return [key for key in self._held(self.typed) if key in given]

    def _held(self, spoken: Iterable[str]) -> list[str]:
        """Return the keys of `settings` that are these, within these, or contain these."""
        groups = [f"{key}." for key in spoken]
        return [
            key
            for key in flatten(self.settings.to_dict())
            if any(f"{key}.".startswith(x) or x.startswith(f"{key}.") for x in groups)
        ]


def _is_open(key: str, value: object) -> bool:
    return str(value) in ("auto", "None") and ".options." not in key


def training_request(
    what: What, out: str | os.PathLike[str] | None, typed: RawSettings
) -> tuple[Request, Path]:
    if "sweep" in (recipe := table_for(what)):
        raise SparringError(f"{what} has a [sweep] table. Run it with: sparring sweep {what}")

    def folder_for(settings: RunSettings) -> Path:
        return default_folder(what, typed, settings) if out is None else Path(out).expanduser()

    request = request_for(recipe, typed, lambda settings: method_of(folder_for(settings)))
    return replace(request, recipe=built_in_name(what)), folder_for(request.settings)


def resuming_request(path: str | os.PathLike[str], typed: RawSettings) -> tuple[Request, Path]:
    folder = Path(path).expanduser()
    restore_config(folder)
    if not (folder / CONFIG).is_file():
        raise SparringError(f"{folder} is not a run folder: it has no config.toml.")
    request = request_for(read_recipe(folder / CONFIG), typed, from_folder=True)
    games = {game.id: "game.id" for game in request.settings.games}
    for code, key in (games | {code: key for key, code in request.settings.code().items()}).items():
        if is_file_id(code) and key not in request.typed:
            what = "the game " if key == "game.id" else ""
            notify(f"Importing {what}{code}, as {folder / CONFIG} says.")
    return replace(request, accepts_edits=True), folder


def request_for(
    recipe: RawSettings,
    typed: Mapping[str, Any],
    begun_with: Callable[[RunSettings], str] = lambda _: "",
    from_folder: bool = False,
) -> Request:
    """Lay what was typed over a recipe. `begun_with` is as for `parse_settings`."""
    if "game" in typed:
        typed = {**typed, "game": game_table(typed["game"])}
    typed = merge(with_short_forms_spelt_out(typed))
    if "minutes" in typed and not from_folder:  # they take the place of the recipe's budgets
        recipe = {key: value for key, value in recipe.items() if key not in _BUDGET_KEYS}
    table = with_game_named(merge(for_method(recipe, value_at("agent.kind", typed)), typed))
    settings = parse_settings(table, begun_with)
    return Request(table, settings, tuple(flatten(typed)), from_folder=from_folder)


def default_folder(what: What, given: RawSettings, settings: RunSettings) -> Path:
    """Name a folder after the command, less its budgets and the settings that change no result."""
    name = os.fspath(what) if isinstance(what, str | os.PathLike) else settings.game.id
    words = [Path(name.rpartition(":")[2]).name.removesuffix(".toml")]
    for key, value in sorted(flatten(to_json(merge(given))).items()):
        if key == "continual.tasks":  # not as given, where a function would show its address
            value = settings.continual.to_dict()["tasks"]
        if key not in {*BUDGETS, *settings.incidental_keys()}:
            words += [key.rpartition(".")[2], str(getattr(value, "__name__", value))]
    name = re.sub(r"[^\w.]+", "-", "-".join(words)).strip("-.")
    if len(name) > _LONGEST_NAME:
        name = f"{name[:_LONGEST_NAME]}-{zlib.crc32(name.encode()):08x}"
    return Path("runs", name)
