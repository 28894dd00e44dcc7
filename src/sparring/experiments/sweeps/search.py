"""Optuna proposes settings and prunes trials. The study is rebuilt from the sweep's own files."""

from collections.abc import Callable, Iterator
from statistics import fmean
from typing import Any

import optuna
from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.trial import TrialState

from sparring.experiments.records import PRUNED, Record, read_record
from sparring.experiments.sweeps.folder import SweepFolder
from sparring.experiments.sweeps.jobs import Job
from sparring.experiments.sweeps.plan import Plan, Range
from sparring.experiments.sweeps.runner import Runner
from sparring.runtime.errors import SparringError
from sparring.runtime.seeds import stream
from sparring.schema.settings import RawSettings

_TRIALS = 20
_RANDOM_TRIALS, _UNPRUNED_TRIALS, _UNPRUNED_EVALUATIONS = 8, 4, 2


class Search:
    def __init__(
        self, plan: Plan, folder: SweepFolder, job_for: Callable[[str, RawSettings], Job], seed: int
    ) -> None:
        self._plan, self._folder, self._job_for, self._seed = plan, folder, job_for, seed
        self._space = plan.space()
        self._distributions = {key: _distribution(x) for key, x in self._space.items()}
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        pruner = optuna.pruners.MedianPruner(_UNPRUNED_TRIALS, _UNPRUNED_EVALUATIONS)
        self._study = optuna.create_study(direction="maximize", pruner=pruner)
        self._open: dict[str, optuna.Trial] = {}
        self._reported: dict[str, int] = {}  # how many evaluations of each
        self._results: list[tuple[tuple[float, float], RawSettings]] = []

    def best_point(self, runner: Runner) -> RawSettings | None:
        """Return the best settings. Of equal scores, the trial that did better on the way wins."""
        runner.run(self._jobs(runner), self._prune_if_behind, self._tell)
        return max(self._results, key=lambda result: result[0])[1] if self._results else None

    def _jobs(self, runner: Runner) -> Iterator[Job]:
        drawn = self._folder.trials
        for number in range(max(self._plan.trials or _TRIALS, len(drawn))):
            if runner.is_stopping:
                return
            if number < len(drawn):
                self._study.enqueue_trial(drawn[number])
            # A sampler for each trial, so that a search that is resumed draws nothing twice.
            self._study.sampler = optuna.samplers.TPESampler(
                n_startup_trials=_RANDOM_TRIALS,
                seed=int(stream(self._seed, f"trial {number}").integers(2**32)),
            )
            trial = self._study.ask(self._distributions)
            if number == len(drawn):
                self._folder.add_trial(trial.params)
            name = f"trial-{number:03d}"
            try:
                job = self._job_for(name, self._point(trial.params))
            except SparringError as error:  # values that are each fine, but not together
                runner.failures[name] = str(error)
                self._study.tell(trial, state=TrialState.FAIL)
                continue
            self._open[name], self._reported[name] = trial, 0
            yield job

    def _point(self, drawn: RawSettings) -> RawSettings:
        """Round to four digits, which are enough, and make a recipe that people can read."""
        point = {}
        for key, space in self._space.items():
            if isinstance(space, list):
                point[key] = space[drawn[key]]
            elif isinstance(drawn[key], float):
                point[key] = min(max(float(f"{drawn[key]:.4g}"), space.low), space.high)
            else:
                point[key] = drawn[key]
        return point

    def _prune_if_behind(self, job: Job) -> None:
        has_news = self._plan.prune and self._report(read_record(job.path, job.name))
        if has_news and self._open[job.name].should_prune():
            (job.path / PRUNED).touch()

    def _report(self, record: Record) -> bool:
        """Tell Optuna of its new evaluations, and say whether there were any."""
        scores = [] if record.status == "damaged" else record.scores
        new = list(enumerate(scores))[self._reported[record.name] :]
        for number, score in new:
            self._open[record.name].report(score, number)
        self._reported[record.name] += len(new)
        return bool(new)

    def _tell(self, job: Job, record: Record) -> None:
        self._report(record)
        trial = self._open.pop(job.name)
        if record.status == "finished":
            (job.path / PRUNED).unlink(missing_ok=True)  # it was too quick to be stopped
            self._study.tell(trial, record.score)
            rank = record.scores[-1], fmean(record.scores)
            self._results.append((rank, self._point(trial.params)))
        else:
            state = TrialState.PRUNED if record.status == "pruned" else TrialState.FAIL
            self._study.tell(trial, state=state)


def _distribution(space: Range | list[Any]) -> Any:
    if isinstance(space, list):  # by place, since Optuna takes no lists or tables as choices
        return CategoricalDistribution(range(len(space)))
    is_whole = isinstance(space.low, int) and isinstance(space.high, int)
    return (IntDistribution if is_whole else FloatDistribution)(*space)
