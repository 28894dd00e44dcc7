"""Driving the loop to its budget, while evaluation, logs and checkpoints listen."""

import time
from contextlib import ExitStack, closing

from sparring.base.archive import State
from sparring.base.errors import SparringError, situated
from sparring.models.policy import Policy
from sparring.models.policy_files import policy_from_state
from sparring.training.continual.sequence import Sequence
from sparring.training.evaluator import Examiner, mean_results
from sparring.training.league.league import League
from sparring.training.loop import Loop
from sparring.training.progress import Callback, Progress
from sparring.training.runs.checkpoints import common_state
from sparring.training.runs.curve import draw_curve
from sparring.training.runs.display import Display
from sparring.training.runs.folder import RunFolder
from sparring.training.runs.logs import Logs
from sparring.training.runs.wandb_log import WandbLog
from sparring.training.settings import EvalSettings, LogSettings, RunSettings
from sparring.training.setup.identity import identity_of

_SECONDS_BETWEEN_CURVES = 10.0


class Trainer:
    def __init__(
        self,
        settings: RunSettings,
        given: list[str],
        folder: RunFolder,
        loop: Loop,
        sequence: Sequence | None,
        teacher: Policy | None,
        resources: ExitStack,
        saved: State | None,
    ) -> None:
        self.settings, self.loop = settings, loop
        self._given, self._folder, self._teacher = given, folder, teacher
        self._stopping = False
        self._sequence, self._examiner = sequence, Examiner(settings, resources)

        past = saved or {}
        self.best_score: float | None = past.get("best_score")
        self._identity = saved.get("identity") if saved else identity_of(settings)
        self._score: float | None = past.get("score")
        code = settings.agent.network.code
        self._best = policy_from_state(past["best"], code) if saved else self._policy()
        self._clock_origin = time.monotonic() - past.get("seconds", 0)
        self._logs = Logs(folder, settings.log.tensorboard, loop, past.get("logs", {}))
        resources.callback(self._logs.close)
        self._wandb = WandbLog(settings, folder) if settings.log.wandb else None
        if self._wandb:
            resources.callback(self._wandb.close)

        # The checkpoint first: it is the truth, and the other files may be ahead of it.
        if not loop.team.all(saved is not None and saved["settings"] == settings.table()):
            self._write_checkpoint()
            folder.write_config(settings.table())
        self._write_policies()
        if teacher:
            teacher.save(folder.teacher)
        self._saved_at = self._drawn_at = time.monotonic()

    def stop(self) -> None:
        self._stopping = True

    def run(self, callback: Callback | None, quiet: bool) -> None:
        """Train until the budget is spent or `stop` is called, and save."""
        display = Display(self.loop.step, self._share_done(), quiet)
        with closing(display), situated(self._where_it_stopped):
            if self._is_test_due:  # of the untrained agent
                self._report(True, display, callback)
            while not self.is_finished:
                is_due = time.monotonic() - self._saved_at >= self.settings.checkpoint.seconds
                stopping, saving = self.loop.agree(self._stopping, is_due)
                if stopping:
                    break
                if saving:
                    self._save()
                self._advance(display, callback)
            self._save()
        if self._wandb:
            self._wandb.add_media(self._best if self.is_finished else None, self.best_score)

    @property
    def is_finished(self) -> bool:
        return self.settings.is_spent(self.loop.step, self.loop.episodes)

    @property
    def _is_test_due(self) -> bool:
        return bool(self._sequence and self._sequence.is_test_due)

    def _share_done(self) -> float:
        """Of the budget that is nearer its end."""
        settings, loop = self.settings, self.loop
        of_episodes = loop.episodes / settings.episodes if settings.episodes else 0
        return min(max(loop.step / settings.steps, of_episodes), 1)

    def _advance(self, display: Display, callback: Callback | None) -> None:
        loop, sequence, episodes = self.loop, self._sequence, self.loop.episodes
        loop.advance()

        def is_due(task: EvalSettings | LogSettings) -> bool:
            every = task.every_episodes
            by_episodes = every and episodes // every != loop.episodes // every
            return bool(by_episodes) or loop.has_crossed(task.every)

        has_consolidated = sequence and sequence.follow()
        evaluating = self.is_finished or is_due(self.settings.eval) or self._is_test_due
        if evaluating or has_consolidated or is_due(self.settings.log):
            self._report(evaluating, display, callback)
        display.tick(loop.step, self._share_done())

    def _where_it_stopped(self) -> str:
        return (
            f"Training stopped at step {self.loop.step}. The last good checkpoint in "
            f"{self._folder.path} is kept."
        )

    def _report(self, evaluating: bool, display: Display, callback: Callback | None) -> None:
        loop = self.loop
        metrics = {f"train/{name}": value for name, value in loop.take_metrics().items()}
        group = "league" if isinstance(loop.agent, League) else "agent"
        metrics |= {f"{group}/{n}": value for n, value in loop.agent.take_metrics(loop.now).items()}
        if evaluating:
            metrics |= {f"eval/{name}": value for name, value in self._evaluate(display).items()}
        if sequence := self._sequence:
            if sequence.is_test_due:
                sequence.test_and_move_on(self._examiner)
            metrics |= {f"continual/{name}": value for name, value in sequence.metrics().items()}
        metrics = {"episodes": loop.episodes, "seconds": self._seconds(), **metrics}
        histograms = loop.agent.histograms() if self.settings.log.histograms else {}
        self._logs.write(loop.step, metrics, histograms)
        if self._wandb:
            self._wandb.write(loop.step, metrics, histograms)
        self._logs.write_episodes(loop.take_episodes())
        if time.monotonic() - self._drawn_at >= _SECONDS_BETWEEN_CURVES:
            self._draw_curve()
        if callback:
            line = {"step": loop.step, **metrics}
            try:
                steps, score = self.settings.steps, self._score
                callback(Progress(loop.step, steps, line, score, self.stop, self._policy))
            except Exception:
                self._save()  # the run is whole, so a slip in the caller's code need not cost it
                raise

    def _evaluate(self, display: Display) -> dict[str, float]:
        """Of a league, the figures are those of its best learner, and then of each by name."""
        options, policies = self.settings.eval, self._learners() or {"": self._policy()}
        each = {
            name: mean_results(
                self._examiner.results(policy, options.episodes), bool(self._sequence)
            )
            for name, policy in policies.items()
        }
        leader = max(each, key=lambda name: each[name].get(options.metric, 0.0))
        means = each[leader]
        if options.metric not in (*means, "win"):  # a game may mention `win` only when it is won
            raise SparringError(f"eval.metric = {options.metric!r}: the game did not report it.")
        self._score = means.get(options.metric, 0.0)
        display.show_score(self.loop.step, self._share_done(), options.metric, self._score)
        if self.best_score is None or self._score >= self.best_score:
            self._best, self.best_score = policies[leader], self._score
            self._best.save(self._folder.best)
        by_name = {f"{name}/{key}": x for name, own in each.items() for key, x in own.items()}
        return means | by_name if len(each) > 1 else means

    def _learners(self) -> dict[str, Policy]:
        if not isinstance(league := self.loop.agent, League):
            return {}
        return league.policies(self.settings.game.remembered(), self.loop.step)

    def _policy(self) -> Policy:
        return self.loop.agent.policy(self.settings.games[0].remembered(), self.loop.step)

    def _seconds(self) -> float:
        return round(time.monotonic() - self._clock_origin, 3)

    def _save(self) -> None:
        # The checkpoint last, since one at the last step is what marks the run as finished.
        self._draw_curve()
        self._write_policies()
        if self._sequence:
            with self._logs.forgiving(self._folder.continual):
                self._sequence.write_report()
        self._write_checkpoint()
        self._saved_at = time.monotonic()

    def _draw_curve(self) -> None:
        if self.settings.log.curve:
            axis = "episodes" if self.settings.episodes else "step"
            folder, metric = self._folder, self.settings.eval.metric
            with self._logs.forgiving(folder.curve):
                draw_curve(folder.metrics, axis, metric, folder.curve)
            if self._sequence:
                with self._logs.forgiving(folder.continual_plot):
                    self._sequence.draw()
        self._drawn_at = time.monotonic()

    def _write_policies(self) -> None:
        last = self._policy()
        last.save(self._folder.last)
        for name, learner in self._learners().items():
            learner.save(self._folder.learner(name))
        (last if self.best_score is None else self._best).save(self._folder.best)

    def _write_checkpoint(self) -> None:
        self._logs.write_episodes(self.loop.take_episodes())
        state = {
            **common_state(self.settings, self.loop),
            "given": self._given,
            "identity": self._identity,
            "seconds": self._seconds(),
            "score": self._score,
            "best_score": self.best_score,
            "best": self._best.to_state(),
            "teacher": self._teacher and self._teacher.to_state(),
            "sequence": self._sequence and self._sequence.state(),
            "logs": self._logs.state(),
        }
        self._folder.checkpoints.write(self.loop.step, state, self.settings.checkpoint.keep)
