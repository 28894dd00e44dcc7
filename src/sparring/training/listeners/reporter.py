"""Telling how a run goes: to its logs, its pictures, the terminal and the caller."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from threading import Event

from sparring.config.budget import EVALUATIONS, LOG_LINES
from sparring.config.evaluation import EvalSettings
from sparring.config.logging import LogSettings
from sparring.runtime.compiling import seconds_compiling
from sparring.runtime.output import notify, said_if_slow
from sparring.storage.archive import State
from sparring.training.continual.sequence import Sequence, Tester
from sparring.training.listeners.allowance import StoppedError
from sparring.training.listeners.best_policy import BestPolicy
from sparring.training.listeners.display import Display
from sparring.training.listeners.final_test import FinalTest
from sparring.training.loop import Loop
from sparring.training.progress import Callback, Progress
from sparring.training.runs.curve import draw_curve
from sparring.training.runs.logs import Logs
from sparring.training.runs.wandb_log import WandbLog

_SECONDS_BETWEEN_CURVES = 10.0


class Listener:
    """What a trainer tells of its progress. Only that of process 0 does anything with it."""

    test: Tester | None = None

    @property
    def best_score(self) -> float | None:
        return None

    @property
    def findings(self) -> State | None:
        """What the verdict of a finished run rests on."""
        return None

    @property
    def has_report_pending(self) -> bool:
        """Whether a stop has cut an evaluation short, which a resume then begins with."""
        return False

    @contextmanager
    def following(self, callback: Callback, quiet: bool, stop: Event) -> Iterator[None]:
        yield

    def after_step(self, must_evaluate: bool, must_log: bool) -> None:
        pass

    def before_saving(self) -> None:
        pass

    def state(self) -> State:
        return {"best_score": None, "unreported": None, "final_test": {"findings": None}}


class Reporter(Listener):
    def __init__(
        self,
        settings: LogSettings,
        loop: Loop,
        best: BestPolicy,
        sequence: Sequence | None,
        logs: Logs,
        wandb: WandbLog | None,
        seconds: float,
    ) -> None:
        """`seconds` is how long the run has trained so far."""
        self._settings, self._evaluation = settings, best.eval_games.settings
        self._loop, self.best, self._sequence = loop, best, sequence
        self._logs, self._wandb = logs, wandb
        self.test, self.final_test = best.test_tasks, FinalTest(loop, best)
        self._evaluations = sequence.settings.evaluations if sequence else EVALUATIONS
        self._unreported: dict[str, float] | None = None  # training's metrics, taken already
        self._has_evaluated = False
        self._starting = ExitStack()  # closed at the first report
        self._drawn_at, self._trained = time.monotonic(), seconds
        self._clock_origin = time.monotonic() - seconds_compiling() - seconds

    @contextmanager
    def following(self, callback: Callback, quiet: bool, stop: Event) -> Iterator[None]:
        self._callback, self._stop, self._quiet = callback, stop.set, quiet
        if self._loop.team.size == 1:  # the others could not be told to wait for it
            self.best.allowance.is_stopping = stop.is_set
        with (
            closing(Display(self._loop.step, self._share_spent(), quiet)) as self._display,
            self._starting,
        ):
            doing = "Playing the first moves, and compiling the network. A next start is quicker."
            self._starting.enter_context(said_if_slow(doing, quiet))
            if self._loop.budget.minutes and not self._sequence:
                self.final_test.warm_up()
            if self._unreported is not None:
                self._report(evaluating=True)
            yield
        if self._wandb:
            final = self.best.policy if self._loop.is_finished else None
            self._wandb.add_media(final, self.best.score)

    @property
    def best_score(self) -> float | None:
        return self.best.score

    @property
    def findings(self) -> State | None:
        return self.final_test.findings

    @property
    def has_report_pending(self) -> bool:
        return self._unreported is not None

    def after_step(self, must_evaluate: bool, must_log: bool) -> None:
        if not self._sequence:
            self.final_test.after_step()
        is_due = must_evaluate or self._is_due(self._evaluation, self._evaluations)
        evaluating = is_due and (self._loop.is_finished or self.best.can_evaluate())
        if is_due or must_log or self._is_due(self._settings, LOG_LINES):
            self._report(evaluating)
        self._display.tick(self._loop.step, self._share_spent())

    def _is_due(self, job: EvalSettings | LogSettings, times: int) -> bool:
        timeline, every = self._loop.timeline, job.every_episodes
        if every and timeline.before.episodes // every != timeline.spent.episodes // every:
            return True
        return timeline.has_crossed(job.every, times)

    def _share_spent(self) -> float:
        return self._loop.timeline.share_spent

    def _report(self, evaluating: bool) -> None:
        self._starting.close()
        loop, best = self._loop, self.best
        metrics = loop.take_metrics() if self._unreported is None else self._unreported
        if (tested := self._evaluated(metrics.get("train/return")) if evaluating else {}) is None:
            self._unreported = metrics
            return
        metrics, self._unreported = metrics | tested, None
        if loop.budget.has_time:
            metrics["budget_spent"] = self._share_spent()
        metrics |= self._sequence.metrics() if self._sequence else {}
        metrics = {"episodes": loop.tally.episodes, "seconds": self._seconds(), **metrics}
        first = next(iter(loop.learners.values()))
        histograms = first.histograms() if self._settings.histograms else {}
        for log in (self._logs, self._wandb) if self._wandb else (self._logs,):
            log.write(loop.step, metrics, histograms)
        self._logs.write_episodes(loop.tally.take_episodes())
        if time.monotonic() - self._drawn_at >= _SECONDS_BETWEEN_CURVES:
            self._draw()
        line, score = {"step": loop.step, **metrics}, best.latest_score
        self._callback(Progress(loop.step, loop.budget.steps, line, score, self._stop, best.latest))

    def _evaluated(self, trained_return: float | None) -> dict[str, float] | None:
        """Return None, and leave all as it was, if the run is told to stop meanwhile."""
        loop, best = self._loop, self.best
        before = best.snapshot()
        try:
            with said_if_slow("Evaluating.", self._quiet or self._has_evaluated):
                metrics = best.evaluate(self._seconds_to_evaluate(), trained_return)
            self._display.show_score(loop.step, self._share_spent(), best.summary)
            if loop.is_finished and not self._sequence:
                with said_if_slow("Testing the saved policy.", self._quiet):
                    self.final_test.run()
        except StoppedError:
            best.go_back_to(before)
            return None
        self._has_evaluated = True
        if loop.is_finished and best.stalls and not self._quiet:
            notify(best.stalls)
        return metrics

    def _seconds_to_evaluate(self) -> float:
        allowance = self.best.allowance
        if not self._loop.is_finished:
            return allowance.for_evaluation()
        part = 1 if self._sequence else self.final_test.last_evaluation_part
        return part * allowance.for_closing()

    def _seconds(self) -> float:
        """Compiling is left out, or a machine's first run would seem to learn more slowly."""
        now = time.monotonic() - seconds_compiling() - self._clock_origin
        self._trained = max(round(now, 3), self._trained)
        return self._trained

    def _draw(self) -> None:
        if self._settings.curve:
            axis, folder = "episodes" if self._loop.budget.episodes else "step", self._logs.folder
            with self._logs.forgiving(folder.curve):
                draw_curve(folder.metrics, axis, self._evaluation.metric, folder.curve)
            if self._sequence:
                with self._logs.forgiving(folder.continual_plot):
                    self._sequence.draw()
        self._drawn_at = time.monotonic()

    def before_saving(self) -> None:
        self._draw()
        self.best.write_policies()
        if self._sequence:
            with self._logs.forgiving(self._logs.folder.continual):
                self._sequence.write_report()

    def state(self) -> State:
        self._logs.write_episodes(self._loop.tally.take_episodes())
        own = {
            "seconds": self._seconds(),
            "logs": self._logs.state(),
            "unreported": self._unreported,
        }
        return self.best.state() | own | {"final_test": self.final_test.state()}

    def restore(self, state: State, network: str) -> None:
        self.best.restore(state, network)
        self._unreported = state["unreported"]
        self.final_test.restore(state["final_test"], network)
