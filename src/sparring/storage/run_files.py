"""The files of a run folder, read as life has left them: lost, damaged, or in another place."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import tomli_w

from sparring.runtime.errors import DamagedFileError, SparringError
from sparring.runtime.output import notify
from sparring.storage.archive import ArchiveFormat, State
from sparring.storage.files import write_text
from sparring.storage.migrations.checkpoints import checkpoint_1_to_2, checkpoint_2_to_3
from sparring.storage.migrations.policies import policy_1_to_2, policy_2_to_3

CONFIG = "config.toml"
BEST = "best.safetensors"
LAST = "last.safetensors"
CHECKPOINTS = "checkpoints"
POLICY_FORMAT = ArchiveFormat("policy", (policy_1_to_2, policy_2_to_3))
CHECKPOINT_FORMAT = ArchiveFormat("checkpoint", (checkpoint_1_to_2, checkpoint_2_to_3))

_CHECKPOINT_NAME = re.compile(r"step-(\d+)\.safetensors")
_LEVELS_TO_THE_PROJECT = 5  # as from project/runs/sweep/setting/seed/teacher


def checkpoints_by_step(folder: Path) -> dict[int, Path]:
    """Return a folder's checkpoints by their steps, the newest first."""
    names = ((_CHECKPOINT_NAME.fullmatch(path.name), path) for path in folder.glob("*"))
    return dict(sorted(((int(name[1]), path) for name, path in names if name), reverse=True))


def write_config(run: Path, settings: dict[str, Any]) -> None:
    write_text(run / CONFIG, tomli_w.dumps(settings, multiline_strings=True))


def restore_config(run: Path) -> None:
    """Write `config.toml` again if it is missing, and a checkpoint holds it."""
    if not (run / CONFIG).exists() and (saved := newest_checkpoint(run, with_arrays=False)):
        write_config(run, saved["settings"])
        notify(f"{run / CONFIG} was missing, and is restored from the run's checkpoint.")


def read_best(run: Path) -> State:
    """Return a run's best policy. If its file is missing or damaged, it is restored."""
    try:
        if (run / BEST).exists():
            return POLICY_FORMAT.read(run / BEST)
        trouble = SparringError(f"{run} is not a run folder with a policy: it has no {BEST}.")
    except DamagedFileError as error:
        trouble = error
    if not (saved := newest_checkpoint(run, with_arrays=True)) or "best" not in saved:
        raise trouble
    # Until the first evaluation, the latest policy stands for the best.
    best = POLICY_FORMAT.read(run / LAST) if saved["best_score"] is None else saved["best"]
    with suppress(SparringError):  # a folder that cannot be written can still be played
        POLICY_FORMAT.write(run / BEST, best)
    notify(f"{run / BEST} was missing or damaged, and is restored from the run's checkpoint.")
    return best


def encoding_of(policy: Path) -> str:
    """Return the encoding of a policy file or a run, if it can be read and is for a plain game."""
    with suppress(SparringError):
        outline = POLICY_FORMAT.outline(policy / LAST if policy.is_dir() else policy)
        while "members" in outline:
            outline = outline["members"][0]
        return outline["spec"].get("encoding", "")
    return ""


def newest_checkpoint(run: Path, with_arrays: bool) -> State | None:
    for path in checkpoints_by_step(run / CHECKPOINTS).values():
        with suppress(DamagedFileError):
            return CHECKPOINT_FORMAT.read(path) if with_arrays else CHECKPOINT_FORMAT.outline(path)
    return None


def with_paths_found(settings: Any, run: Path) -> Any:
    """Return a run's settings, with the new place of each file that moved along with the run."""
    if isinstance(settings, dict):
        return {
            key: value if "options" in key.split(".") else with_paths_found(value, run)
            for key, value in settings.items()
        }
    if isinstance(settings, list):
        return [with_paths_found(value, run) for value in settings]
    if not (isinstance(settings, str) and Path(settings).is_absolute()):
        return settings
    # What may follow a path: the name in a Python file, or how a policy is to play.
    after = re.search(r"(?<=\.py):\w+$|(@[\w.=]+)*$", settings)
    assert after
    if Path(settings).exists() or (path := Path(settings[: after.start()])).exists():
        return settings
    places = [run.resolve(), *run.resolve().parents[:_LEVELS_TO_THE_PROJECT]]
    places = [place for place in places if place not in path.parents]  # those have not moved
    # The longer the end of the old path that is found again, the surer the match.
    ends = (Path(*path.parts[first:]) for first in range(1, len(path.parts)))
    if path.suffix == Path(BEST).suffix:  # every run has policies by the same few names
        places = [place for place in places if not (place / CHECKPOINTS).is_dir()]
    found = (place / end for end in ends for place in places if _is_users(place / end, run))
    return f"{next(found, path)}{after[0]}"


def _is_users(path: Path, run: Path) -> bool:
    """Rule out the run itself, and what somebody else has left in a shared folder above it."""
    return path.exists() and not path.samefile(run) and path.stat().st_uid == run.stat().st_uid
