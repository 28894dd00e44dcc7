"""`sparring.sweep`."""

import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import tomli_w

from sparring.config.method import method_of
from sparring.config.parsing import with_short_forms_spelt_out
from sparring.config.recipes import What, built_in_name, table_for
from sparring.config.request import Request, default_folder, request_for
from sparring.config.resuming import comparable, settings_with_code_of
from sparring.config.settings import RunSettings
from sparring.experiments.cluster import connected
from sparring.experiments.portable_settings import Carrier, given_settings
from sparring.experiments.statistics import estimate
from sparring.experiments.sweeps.folder import SweepFolder
from sparring.experiments.sweeps.jobs import Job
from sparring.experiments.sweeps.plan import Plan, Range, folder_name, label_of, text_of
from sparring.experiments.sweeps.pools import LocalPool, Pool, RayPool
from sparring.experiments.sweeps.runner import Runner
from sparring.games.catalog import game_table
from sparring.runtime.errors import SparringError, brief, error_context, require_extra
from sparring.runtime.output import forgiving_output, notify, said_if_slow
from sparring.schema.settings import RawSettings, flatten, merge
from sparring.storage.files import write_text
from sparring.storage.run_files import CONFIG, newest_checkpoint, with_paths_found
from sparring.training.api import CHOOSING
from sparring.training.signals import deferring_signals


@dataclass(frozen=True)
class Sweep:
    """How a sweep stands. It also serves as the path of its folder."""

    folder: Path
    runs: list[Path] = field(repr=False)
    """Those that are finished."""
    failures: dict[str, str]
    """Why each run failed, by its name within the folder."""
    results: list[dict[str, Any]] = field(repr=False)
    """For each setting, the best first: its `name`, `settings` and `scores`, and their
    interquartile mean as `score`, `low` and `high`. A search has only the one that it checked."""
    best: RawSettings | None
    """The varied settings that did best."""
    recipe: Path | None
    """After a search, the recipe that holds them."""

    def __fspath__(self) -> str:
        return str(self.folder)


def sweep(
    what: What,
    out: str | os.PathLike[str] | None = None,
    *,
    seeds: int | None = None,
    grid: Mapping[str, Any] | None = None,
    search: Mapping[str, Any] | None = None,
    trials: int | None = None,
    jobs: int | None = None,
    ray: str | None = None,
    carry: Sequence[str | os.PathLike[str]] = (),
    quiet: bool = False,
    **settings: Any,
) -> Sweep:
    """Train many runs. The same call again finishes what is missing.

    Args:
        what, out, quiet, settings: As for `train`.
        seeds: How many runs each setting gets.
        grid: The values to try for each dotted key, as in `{"agent.gamma": [0.9, 0.99]}`.
        search: A range or choices for each key, as in `{"agent.n_steps": "1..8"}`.
        trials: How many settings a search tries.
        jobs: How many runs train at once.
        ray: The `HOST:PORT` of a Ray cluster to train on.
        carry: Data files or folders that the cluster's nodes need.

    Returns:
        How the sweep stands. A run that fails is listed there, and stops no other.

    Raises:
        SparringError: A setting or a value to try is wrong, or `out` holds another sweep.
    """
    plan = {"seeds": seeds, "grid": grid, "search": search, "trials": trials}
    return sweep_with(what, out, settings, plan, jobs, ray, carry, quiet)


@forgiving_output()
def sweep_with(
    what: What,
    out: str | os.PathLike[str] | None,
    settings: RawSettings,
    planned: RawSettings,
    jobs: int | None,
    ray: str | None,
    carry: Sequence[str | os.PathLike[str]],
    quiet: bool = False,
) -> Sweep:
    if jobs is not None and not (isinstance(jobs, int) and jobs >= 1):
        raise SparringError(f"jobs = {brief(jobs)}: it should be at least 1.")
    requests = _Requests(what, out, settings, planned)
    plan = requests.plan
    if plan.search:
        require_extra("search", "A search", "optuna")
    with said_if_slow(CHOOSING, quiet):
        first = requests.checked()
    folder = SweepFolder(requests.folder_for(first.settings))

    with ExitStack() as stack:
        cluster = ray and stack.enter_context(connected(ray))
        stack.enter_context(folder.owned(requests.identity()))
        _require_same_code(first, folder.path)
        pool: Pool = LocalPool()
        if ray:
            pool = RayPool(cluster, ray, Carrier(folder.carried, list(map(Path, carry))))
        runner = Runner(pool, jobs, quiet)
        # Everything is closed inside this block, since a signal held back may end the process.
        with deferring_signals(runner.stop), stack:
            done = _carry_out(requests, folder, runner, first.settings.seed)
            if runner.is_stopping:
                notify("Stopped and saved. The same command goes on from there.")
    return done


class _Requests:
    """Makes the request of any run in the sweep."""

    def __init__(
        self,
        what: What,
        out: str | os.PathLike[str] | None,
        settings: RawSettings,
        planned: RawSettings,
    ) -> None:
        self._what, self._out = what, out
        if "game" in settings:
            settings = {**settings, "game": game_table(settings["game"])}
        self._recipe, self.settings = table_for(what), merge(with_short_forms_spelt_out(settings))
        asked = {key: value for key, value in planned.items() if value not in (None, {})}
        in_recipe, in_settings = (
            {"sweep": table.pop("sweep", {})} for table in (self._recipe, self.settings)
        )
        self._first_point: RawSettings = {}
        self.plan = Plan.parse(merge(in_recipe, in_settings, {"sweep": asked})["sweep"], "sweep.")
        self._varied = self.plan.grid | self.plan.search

    def folder_for(self, first: RunSettings) -> Path:
        if self._out is not None:
            return Path(self._out).expanduser()
        named = str(default_folder(self._what, self.settings, first))
        varied = (key.rpartition(".")[2] for key in sorted(self._varied))
        return Path("-".join([named, "search" if self.plan.search else "sweep", *varied])[:200])

    def at(self, point: RawSettings, seed: int | None = None) -> Request:
        own = with_short_forms_spelt_out(point | ({} if seed is None else {"seed": seed}))
        # One thread each gets the most from a machine, and the same bits on any pool.
        recipe = {"threads": 1} | self._recipe
        request = request_for(recipe, merge(self.settings, own), self._begun_with)
        # It accepts edits, as a sweep has no `resume` to ask for that.
        return replace(request, recipe=built_in_name(self._what), accepts_edits=True)

    def _begun_with(self, settings: RunSettings) -> str:
        """A sweep keeps to the method that it began with, unless it varies what picks one."""
        if any(key.startswith(("game", "agent.network.memory")) for key in self._varied):
            return ""
        return method_of(self.folder_for(settings))

    def checked(self) -> Request:
        """Return the first run's request. Any value that cannot work is refused now, not later."""
        points = self.plan.points()
        if space := self.plan.space():
            tried = {key: x[:2] if isinstance(x, Range) else x for key, x in space.items()}
            usual = {key: values[0] for key, values in tried.items()}
            points = [usual | {key: value} for key, values in tried.items() for value in values]
        lists = any(isinstance(value, tuple) for value in flatten(self.settings).values())
        hint = "To try several values of a setting: --grid key=a,b" if lists else ""
        for point in points:
            with error_context(
                partial(str, f"This is about {label_of(point)}." if point else hint)
            ):
                self.at(point)
        self._first_point = points[0]
        return self.at(points[0])

    def identity(self) -> RawSettings:
        request, varied = self.at(self._first_point), self._varied
        may_change = (*varied, *(() if self.plan.search else ("seed", *request.may_extend)))
        held, given = comparable(request.settings), request.given_keys()
        fixed = {
            key: held[key]
            for key in given
            if key in held and not any(f"{key}.".startswith(f"{other}.") for other in may_change)
        }
        space = {f"search.{key}": text_of(x) for key, x in self.plan.search.items()}
        return fixed | space | {"grid": sorted(self.plan.grid)}


def _configs_in(sweep: Path) -> list[Path]:
    return sorted([*sweep.glob(f"*/{CONFIG}"), *sweep.glob(f"*/*/{CONFIG}")])


def _require_same_code(request: Request, sweep: Path) -> None:
    """Compare the code with that of one run, since finished ones will not be opened again."""
    for config in _configs_in(sweep):
        saved = newest_checkpoint(config.parent, with_arrays=False)
        if saved and saved["identity"] and saved["identity"]["pieces"]:
            from sparring.training.setup.identity import identity_of, require_same_code

            table = with_paths_found(saved["settings"], config.parent)
            encoding = saved["spec"].get("encoding", "")
            settings = settings_with_code_of(request, table).encoded_as(encoding)
            require_same_code(saved["identity"], identity_of(settings), config.parent, True)
            return


def _carry_out(requests: _Requests, folder: SweepFolder, runner: Runner, seed: int) -> Sweep:
    plan, root = requests.plan, folder.path.resolve()
    points, recipe = {folder_name(point): point for point in plan.points()}, None
    if plan.search:
        from sparring.experiments.sweeps.search import Search

        search = Search(plan, folder, lambda name, at: Job(root, name, requests.at(at)), seed)
        points, seed = {}, seed + 1  # the trials' own seed would flatter the winner
        if (best := search.best_point(runner)) and not runner.is_stopping:
            points, recipe = {f"check-{folder_name(best)}": best}, folder.recipe
            _write_recipe(requests.at(best), best, recipe)

    seeds = range(seed, seed + plan.seeds)
    names = {place: [Path(place, f"seed-{s}").as_posix() for s in seeds] for place in points}
    # Seed by seed, so that a sweep that is stopped early has something of every setting.
    runner.run(
        Job(root, names[place][number], requests.at(point, own_seed))
        for number, own_seed in enumerate(seeds)
        for place, point in points.items()
    )
    results: list[dict[str, Any]] = []
    for place, point in points.items():
        if scores := [runner.finished[n].score for n in names[place] if n in runner.finished]:
            score, low, high = estimate(np.array(scores))
            name = "the best settings" if plan.search else label_of(point) or "all seeds"
            stats = {"scores": scores, "score": score, "low": low, "high": high}
            results.append({"name": name, "settings": point, **stats})
    results.sort(key=lambda result: -result["score"])
    runs = [folder.path / name for name in sorted(runner.finished)]
    best = results[0]["settings"] if results else None
    return Sweep(folder.path, runs, runner.failures, results, best, recipe)


def _write_recipe(request: Request, point: RawSettings, path: Path) -> None:
    table = {key: x for key, x in given_settings(request).items() if key not in ("seed", "threads")}
    title = f"# The best trial of a search over {', '.join(point)}\n"
    write_text(path, title + tomli_w.dumps(table, multiline_strings=True))
