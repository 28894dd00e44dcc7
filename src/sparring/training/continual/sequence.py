"""A run's way through its tasks: changing the game at each boundary, and testing them all."""

import json
from bisect import bisect_right
from contextlib import ExitStack
from itertools import pairwise

from sparring.base.archive import State
from sparring.base.files import replacing
from sparring.games.mixed import MixedGames
from sparring.games.protocol import Games
from sparring.training.continual.measures import measures
from sparring.training.continual.plot import draw_tasks
from sparring.training.continual.strategy import Strategy
from sparring.training.continual.tasks import TaskRates, shared_out
from sparring.training.evaluator import Examiner
from sparring.training.loop import Loop
from sparring.training.runs.folder import RunFolder
from sparring.training.settings import RunSettings

_FRESH_GAMES = 8  # few, so that their moves reach deep into episodes


def open_training_games(settings: RunSettings, step: int, resources: ExitStack) -> Games:
    """What a run plays after this step, whether or not it has tasks."""
    games, count, continual = settings.games, settings.parallel_games, settings.continual
    if continual.strategy != "multitask":
        game = games[task_after(step, settings)]
        return resources.enter_context(game.open(count, training=True))
    shares = pairwise([0, *shared_out(count, continual.tasks)])
    return MixedGames(
        [
            resources.enter_context(game.open(end - start, training=True))
            for game, (start, end) in zip(games, shares, strict=True)
        ]
    )


def task_after(step: int, settings: RunSettings) -> int:
    """Counting from 0. An extended run stays with its last task."""
    return bisect_right(shared_out(settings.horizon, settings.continual.tasks)[:-1], step)


class Sequence:
    def __init__(
        self,
        settings: RunSettings,
        loop: Loop,
        strategy: Strategy,
        folder: RunFolder,
        resources: ExitStack,
    ) -> None:
        self._settings, self._loop, self._strategy = settings, loop, strategy
        self._folder, self._resources = folder, resources
        tasks = settings.continual.tasks
        ends = shared_out(settings.horizon, tasks)
        loop.agent.learning_rate = TaskRates(tasks, ends, settings.agent.learning_rate)
        # The matrix has a row from each of these steps, after one for the untrained agent.
        self._test_steps = [0, *ends[:-1], settings.steps]
        self._tests: list[State] = []
        self._fresh: Games | None = None

    @property
    def is_test_due(self) -> bool:
        return len(self._tests) < bisect_right(self._test_steps, self._loop.step)

    def follow(self) -> bool:
        """Call after each step. Says whether there is something to log."""
        return self._strategy.follow(self._loop, self._fresh_games)

    def test_and_move_on(self, examiner: Examiner) -> None:
        settings, loop, done = self._settings, self._loop, len(self._tests)
        policy = loop.agent.policy(settings.games[done - 1].remembered(), loop.step)
        results = examiner.results(policy, settings.continual.episodes, "matrix")
        returns = [result["return"] for result in results]
        means = [float(x.mean()) for x in returns]
        spreads = [float(x.std(ddof=len(x) > 1)) for x in returns]
        if done:
            policy.save(self._folder.task_policy(done))
        if 0 < done < len(settings.games) and settings.continual.strategy != "multitask":
            self._strategy.at_boundary(loop, self._fresh_games)
            for games in filter(None, (loop.games, self._fresh)):
                games.close()
            self._fresh = None
            loop.change_games(open_training_games(settings, loop.step, self._resources))
        self._tests.append({"step": loop.step, "mean": means, "std": spreads})

    def _fresh_games(self) -> Games:
        """A batch of the task in hand, apart from those that train and those that test."""
        if self._fresh is None:
            game = self._settings.games[len(self._tests) - 1]
            self._fresh = self._resources.enter_context(game.open(_FRESH_GAMES, training=True))
        return self._fresh

    def metrics(self) -> dict[str, float]:
        metrics = self._strategy.metrics()
        if self._settings.continual.strategy != "multitask":
            metrics["task"] = 1 + task_after(
                self._loop.step - self._loop.games.count, self._settings
            )
        return metrics

    def report(self) -> State:
        """What `continual.json` holds."""
        continual, (untrained, *stages) = self._settings.continual, self._tests or [{}]
        matrix = [stage["mean"] for stage in stages]
        return {
            "strategy": continual.strategy,
            "tasks": continual.task_names(),
            "episodes": continual.episodes,
            "steps": [stage["step"] for stage in stages],
            "untrained": untrained.get("mean"),
            "matrix": matrix,
            "std": [stage["std"] for stage in stages],
            **measures(matrix, untrained.get("mean")),
            "consolidations": self._strategy.consolidations,
        }

    def write_report(self) -> None:
        with replacing(self._folder.continual) as draft:
            draft.write_text(json.dumps(self.report(), indent=1) + "\n", encoding="utf-8")

    def draw(self) -> None:
        draw_tasks(self._folder.metrics, self.report(), self._folder.continual_plot)

    def state(self) -> State:
        return {"tests": self._tests, "strategy": self._strategy.state()}

    def restore(self, state: State) -> None:
        # A run that is being extended loses its last row, to make it again at its new end.
        self._tests = state["tests"][: bisect_right(self._test_steps, self._loop.step)]
        self._strategy.restore(state["strategy"])
