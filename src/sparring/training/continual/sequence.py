"""A run's way through its tasks: changing the game at each boundary, and testing them all."""

from bisect import bisect_right
from collections.abc import Callable

from sparring.config.tasks import TaskRates
from sparring.games.protocol import Games
from sparring.play.matches.evaluation import Results
from sparring.play.policy import Policy
from sparring.storage.archive import State
from sparring.storage.files import write_json
from sparring.training.continual.curriculum import Curriculum
from sparring.training.continual.measures import measures
from sparring.training.continual.plot import draw_tasks
from sparring.training.continual.strategy import Strategy
from sparring.training.loop import Loop
from sparring.training.runs.folder import RunFolder

_FRESH_GAMES = 8  # few, so that their moves reach deep into episodes

Tester = Callable[[Policy, int], list[Results]]
"""From a policy and a number of episodes to its results in each task."""


class Sequence:
    def __init__(
        self, curriculum: Curriculum, loop: Loop, strategy: Strategy, folder: RunFolder
    ) -> None:
        self._curriculum, self.settings = curriculum, curriculum.settings
        self._loop, self._strategy, self._folder = loop, strategy, folder
        for learner in loop.learners.values():
            rates = TaskRates(self.settings.tasks, curriculum.ends, learner.settings.learning_rate)
            learner.learning_rate = rates.at
        self._starts = [0, *curriculum.ends[:-1]]
        self._tests: list[State] = []
        self._fresh: Games | None = None

    @property
    def is_test_due(self) -> bool:
        return len(self._tests) < self._tests_due()

    def _tests_due(self) -> int:
        """The matrix has a row from the start of each task, and one from the end of the run."""
        if self._loop.is_finished:
            return len(self._starts) + 1
        return bisect_right(self._starts, self._loop.timeline.position)

    def follow(self) -> bool:
        """Take note of the step just played, and return whether there is something to log."""
        return self._strategy.follow(self._loop, self._fresh_games)

    def test_and_move_on(self, test: Tester | None) -> None:
        """Fill the next row of the matrix, which only process 0 does, and begin the next task."""
        curriculum, loop, done = self._curriculum, self._loop, len(self._tests)
        # Of every learner, so that each has finished its update whichever process this is.
        policy, *_ = loop.policies(curriculum.games[done - 1].remembered()).values()
        returns = [each["return"] for each in test(policy, self.settings.episodes)] if test else []
        means = [float(x.mean()) for x in returns]
        spreads = [float(x.std(ddof=len(x) > 1)) for x in returns]
        if done and test:
            policy.save(self._folder.task_policy(done))
        if 0 < done < len(curriculum.games) and not curriculum.is_mixed:
            self._strategy.at_boundary(loop, self._fresh_games)
            for games in filter(None, (loop.games, self._fresh)):
                games.close()
            self._fresh = None
            loop.change_games(curriculum.open_after(loop.timeline.position))
        episodes = min(map(len, returns), default=0)  # fewer than asked, if time was short
        self._tests.append({"step": loop.step, "mean": means, "std": spreads, "episodes": episodes})

    def _fresh_games(self) -> Games:
        """Return a batch of the task in hand, apart from those that train and those that test."""
        self._fresh = self._fresh or self._curriculum.open(len(self._tests) - 1, _FRESH_GAMES)
        return self._fresh

    def metrics(self) -> dict[str, float]:
        metrics = self._strategy.metrics()
        if not self._curriculum.is_mixed:
            position = self._loop.budget.position(self._loop.timeline.before)
            metrics["task"] = 1 + self._curriculum.task_after(position)
        return {f"continual/{name}": value for name, value in metrics.items()}

    def report(self) -> State:
        """Return what `continual.json` holds."""
        continual, (untrained, *stages) = self.settings, self._tests or [{}]
        matrix = [stage["mean"] for stage in stages]
        return {
            "strategy": continual.strategy,
            "tasks": continual.task_names(),
            "episodes": min((test["episodes"] for test in self._tests), default=continual.episodes),
            "steps": [stage["step"] for stage in stages],
            "untrained": untrained.get("mean"),
            "matrix": matrix,
            "std": [stage["std"] for stage in stages],
            **measures(matrix, untrained.get("mean")),
            "consolidations": self._strategy.consolidations,
        }

    def write_report(self) -> None:
        write_json(self._folder.continual, self.report())

    def draw(self) -> None:
        draw_tasks(self._folder.metrics, self.report(), self._folder.continual_plot)

    def state(self) -> State:
        return {"tests": self._tests, "strategy": self._strategy.state()}

    def restore(self, state: State) -> None:
        # A run that is being extended loses its last row, to make it again at its new end.
        self._tests = state["tests"][: self._tests_due()]
        self._strategy.restore(state["strategy"])
