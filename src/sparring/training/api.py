"""`sparring.train` and `sparring.resume`."""

import gc
import os
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sparring.config.budget import Spent
from sparring.config.recipes import What
from sparring.config.refusals import require_shareable
from sparring.config.request import Request, resuming_request, training_request
from sparring.config.resuming import comparable, require_agreement, settings_to_resume
from sparring.config.settings import RunSettings
from sparring.runtime.errors import SparringError, require_extra
from sparring.runtime.memory import collector_paused
from sparring.runtime.output import forgiving_output, notify, said_if_slow
from sparring.runtime.process import is_for_one_run, take_startup_seconds
from sparring.runtime.stopwatch import Stopwatch
from sparring.storage.archive import State
from sparring.storage.files import read_json, read_toml
from sparring.training.distributed.launcher import launch
from sparring.training.distributed.places import Place, free_address, places_for
from sparring.training.progress import Callback, Callbacks, Progress, Run, as_one
from sparring.training.runs.folder import TEACHER_STAGE, RunFolder
from sparring.training.signals import deferring_signals

if TYPE_CHECKING:
    from sparring.runtime.team import Team


CHOOSING = "Playing the game at random, to choose a method."


def train(
    what: What,
    out: str | os.PathLike[str] | None = None,
    *,
    callback: Callbacks = None,
    quiet: bool = False,
    **settings: Any,
) -> Run:
    """Train an agent. The same call again resumes an unfinished run.

    Args:
        what: A recipe's name, a TOML file, a game id such as `gym:CartPole-v1`, or a callable that
            returns a Gymnasium, PettingZoo or fast game, or the class of a game in plain Python.
        out: The run folder. By default it is under `runs/`, named after the call.
        callback: Called with a `Progress` at each line of the log. Give a list for several.
        quiet: Show no progress.
        settings: Any setting, with a dict for a group: `steps=50_000, agent={"kind": "ppo"}`.
            Those left out are chosen to suit the game, and written to the run's `config.toml`.

    Returns:
        How the run stands. `run.policy()` is its best policy.

    Raises:
        SparringError: A setting is wrong, the game fails, or `out` holds another run.
    """
    with said_if_slow(CHOOSING, quiet):
        request, folder = training_request(what, out, settings)
    return carry_out(request, folder, as_one(callback), quiet)


def resume(
    folder: str | os.PathLike[str],
    *,
    callback: Callbacks = None,
    quiet: bool = False,
    **settings: Any,
) -> Run:
    """Go on with the run in a folder, or extend it.

    Args:
        folder: The run folder.
        callback: Called with a `Progress` at each line of the log. Give a list for several.
        quiet: Show no progress.
        settings: `steps=N`, `episodes=N` or `minutes=N` extends the run, and stretches its
            schedules. Evaluation, logging and saving may change too.

    Returns:
        How the run stands.

    Raises:
        SparringError: The folder holds no run, or a setting would change its result.
    """
    return carry_out(*resuming_request(folder, settings), as_one(callback), quiet)


@forgiving_output()
def carry_out(
    request: Request,
    path: Path,
    callback: Callback | None = None,
    quiet: bool = False,
    places: list[Place] | None = None,
) -> Run:
    """Train as requested. Of several processes, this machine runs those at `places`, or all."""
    if request.settings.log.wandb:
        require_extra("wandb", "log.wandb")
    if (size := request.settings.processes) == 1:
        return _train_here(request, path, callback, quiet)
    require_shareable(request.settings)
    places = places or places_for(free_address(), list(range(size)))
    return launch(_train_here, request, path, places, callback, quiet)


def _train_here(
    request: Request, path: Path, callback: Callback | None, quiet: bool, team: "Team | None" = None
) -> Run:
    def run_stage(stage: Request) -> Path | None:
        def tell(progress: Progress) -> object:
            return callback and callback(replace(progress, stage=TEACHER_STAGE))

        train = carry_out if request.settings.processes == 1 else partial(_train_here, team=team)
        run = train(stage, path / TEACHER_STAGE, tell, quiet)
        return run.folder if run.finished else None

    stopwatch = Stopwatch(take_startup_seconds())
    is_follower = team is not None and not team.leads
    folder, quiet = RunFolder(path, team).of_process(team.rank if team else 0), quiet or is_follower
    with folder.owned(), ExitStack() as resources:
        # Only now, so that a mistake is reported without waiting for JAX and Numba to load.
        with collector_paused(), said_if_slow("Loading JAX.", quiet):
            from sparring.runtime.team import ALONE
            from sparring.training.setup.identity import identity_of, require_same_code
            from sparring.training.setup.trainers import TrainerFactory

            if is_for_one_run():
                gc.freeze()  # so that the collector never searches all that the imports made

        team = team or ALONE
        trainers = TrainerFactory(folder, team, resources, stopwatch)
        if saved := folder.checkpoints.read():
            settings = settings_to_resume(request, saved, folder.path)
            require_agreement(team.gather(comparable(settings)))
            spent = Spent(**saved["loop"]["timeline"]["spent"])
            step, is_spent = spent.step, settings.budget.is_spent(spent) and not saved["unreported"]
            _require_time_left(settings, saved, team)
            if not is_follower and not (is_spent and request.from_folder):
                now = identity_of(settings.encoded_as(saved["spec"].get("encoding", "")))
                require_same_code(saved["identity"], now, folder.path, request.accepts_edits)
                saved["identity"] = now
            broken = [] if is_follower else folder.broken_policies()
            for file in broken if step else ():
                notify(f"{file} is missing or damaged. It is restored from the checkpoint.")
            if is_spent and team.all(not broken):
                budget = settings.budget.to_extend(spent)
                if not is_follower:
                    notify(f"{path} is already finished, at step {step}. {budget}=N extends it.")
                outcome = saved["best_score"], saved["final_test"]["findings"]
                return _standing(folder, settings, step, True, *outcome)
            trainer = trainers.saved(settings, saved)
        elif folder.best.exists() or folder.last.exists():
            raise SparringError(
                f"{folder.path} holds a trained run but no checkpoint to go on from. Choose "
                f"another folder with --out; start_from={folder.last} carries its weights over."
            )
        elif opened := trainers.new(request, quiet, run_stage):
            settings, trainer = opened
        else:
            return Run(folder.path, 0, False, None, read_toml(folder.config))

        # Everything is closed inside this block, since a signal held back may end the process.
        with deferring_signals(trainer.stop), resources:
            trainer.run(callback, quiet)
            step, finished = trainer.loop.step, trainer.is_finished
            if not finished and not quiet:
                notify(f"Stopped and saved at step {step}. The same command goes on from there.")
        outcome = trainer.listener.best_score, trainer.listener.findings
        return _standing(folder, settings, step, finished, *outcome)


def _require_time_left(settings: RunSettings, saved: State, team: "Team") -> None:
    """Refuse to give a run of steps fewer minutes than it has already taken."""
    if settings.minutes and not saved["settings"]["minutes"]:
        taken = team.gather(saved["loop"]["timeline"]["stopwatch"])[0] / 60
        if taken >= settings.minutes:
            raise SparringError(
                f"minutes = {settings.minutes:g} counts from the run's start, and it has already "
                f"taken {taken:.3g}. Give more, or choose another folder with --out."
            )


def _standing(
    folder: RunFolder,
    settings: RunSettings,
    step: int,
    finished: bool,
    score: float | None,
    findings: State | None,
) -> Run:
    from sparring.training.setup.teacher import comparison_of
    from sparring.training.verdict import verdict_in_words

    code = settings.agent.network.code
    is_taught = finished and folder.teacher.exists()
    comparison = comparison_of(folder, settings, step) if is_taught else None
    continual = read_json(folder.continual) if folder.continual.exists() else None
    verdict = verdict_in_words(findings, settings, folder.path) if finished and findings else ""
    results = comparison, continual, verdict
    return Run(folder.path, step, finished, score, settings.to_dict(), *results, code)
