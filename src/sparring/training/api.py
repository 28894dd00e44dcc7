"""`sparring.train` and `sparring.resume`."""

import os
import re
import zlib
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sparring.base.errors import SparringError
from sparring.base.notices import notify
from sparring.base.settings import Table, flatten, merge
from sparring.games.catalog import game_table
from sparring.games.outside.sources import is_file_id
from sparring.training.folder import RunFolder
from sparring.training.progress import Callback
from sparring.training.recipes import What, read_recipe, table_for
from sparring.training.resuming import Request, settings_to_resume
from sparring.training.settings import RunSettings
from sparring.training.signals import deferring_signals

if TYPE_CHECKING:
    from sparring.policies.policy import Policy

_LONGEST_NAME = 80


@dataclass(frozen=True)
class Run:
    """How a run stands. It also serves as the path of its folder."""

    folder: Path
    step: int
    finished: bool
    best_score: float | None
    """The highest mean of `eval.metric`. It picked the best policy, so it flatters it a little."""
    settings: Table = field(repr=False)
    """What `config.toml` holds."""

    def policy(self) -> "Policy":
        """The best policy."""
        from sparring.policies.policy import load

        return load(self.folder)

    def __fspath__(self) -> str:
        return str(self.folder)


def train(
    what: What,
    out: str | os.PathLike[str] | None = None,
    *,
    callback: Callback | None = None,
    quiet: bool = False,
    **settings: Any,
) -> Run:
    """Train on a recipe, a TOML file, a game id, or a callable that returns an environment.

    Settings are keywords, with a dict for a group: `steps=50_000, agent={"gamma": 0.98}`. The same
    call again resumes an unfinished run. `callback` gets a `Progress` at each line of the log.
    """
    return train_with(what, out, settings, callback, quiet)


def resume(
    folder: str | os.PathLike[str],
    *,
    callback: Callback | None = None,
    quiet: bool = False,
    **settings: Any,
) -> Run:
    """Go on with the run in a folder. `steps=N` extends it."""
    return resume_with(folder, settings, callback, quiet)


def train_with(
    what: What,
    out: str | os.PathLike[str] | None,
    settings: Table,
    callback: Callback | None = None,
    quiet: bool = False,
) -> Run:
    request = _request(table_for(what), settings)
    path = _default_folder(what, settings, request.settings) if out is None else Path(out)
    return _carry_out(request, RunFolder(path.expanduser()), callback, quiet)


def resume_with(
    path: str | os.PathLike[str],
    settings: Table,
    callback: Callback | None = None,
    quiet: bool = False,
) -> Run:
    folder = RunFolder(Path(path).expanduser())
    if not folder.config.is_file():
        raise SparringError(f"{folder.path} is not a run folder: it has no config.toml.")
    request = _request(read_recipe(folder.config), settings)
    if is_file_id(request.settings.game.id) and "game.id" not in flatten(settings):
        notify(f"Importing the game {request.settings.game.id}, as {folder.config} says.")
    return _carry_out(request, folder, callback, quiet)


def _request(recipe: Table, settings: Mapping[str, Any]) -> Request:
    if "game" in settings:
        settings = {**settings, "game": game_table(settings["game"])}
    table = merge(recipe, settings)
    return Request(table, RunSettings.from_table(table), may_extend="steps" in settings)


def _carry_out(request: Request, folder: RunFolder, callback: Callback | None, quiet: bool) -> Run:
    with ExitStack() as resources:
        resources.enter_context(folder.owned())
        # Only now, so that a mistake is reported without waiting for JAX and Numba to load.
        from sparring.training.opening import open_new, open_saved

        if saved := folder.read_checkpoint():
            settings = settings_to_resume(request, saved["settings"], saved["given"], folder.path)
            if (step := saved["loop"]["step"]) >= settings.steps:
                notify(f"{folder.path} is already finished, at step {step}. steps=N extends it.")
                return Run(folder.path, step, True, saved["best_score"], saved["settings"])
            trainer = open_saved(settings, folder, saved, resources)
        elif folder.best.exists() or folder.last.exists():
            raise SparringError(
                f"{folder.path} holds a trained run but no checkpoint to go on from. Choose "
                f"another folder with --out; start_from={folder.last} carries its weights over."
            )
        else:
            trainer = open_new(request, folder, resources, quiet)

        # Everything is closed inside this block, since a signal held back may end the process.
        with deferring_signals(trainer.stop), resources:
            trainer.run(callback, quiet)
            step, settings = trainer.loop.step, trainer.settings
            if step < settings.steps and not quiet:
                notify(f"Stopped and saved at step {step}. The same command goes on from there.")
    return Run(folder.path, step, step >= settings.steps, trainer.best_score, settings.table())


def _default_folder(what: What, given: Table, settings: RunSettings) -> Path:
    """Named after the command, less the settings that may change on a resume."""
    name = os.fspath(what) if isinstance(what, str | os.PathLike) else settings.game.id
    words = [Path(name.rpartition(":")[2]).name.removesuffix(".toml")]
    for key, value in sorted(flatten(merge(given)).items()):
        if key not in {"steps", *settings.free_keys()}:
            words += [key.rpartition(".")[2], str(getattr(value, "__name__", value))]
    name = re.sub(r"[^\w.]+", "-", "-".join(words)).strip("-.")
    if len(name) > _LONGEST_NAME:
        name = f"{name[:_LONGEST_NAME]}-{zlib.crc32(name.encode()):08x}"
    return Path("runs", name)
