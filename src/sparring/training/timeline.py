"""How far a run has come, and what is due. All the processes of a team agree on it."""

from sparring.config.budget import Budget, Spent
from sparring.games.protocol import Games
from sparring.methods.learner import Learner
from sparring.runtime.stopwatch import Stopwatch
from sparring.runtime.team import Team
from sparring.storage.archive import State
from sparring.training.work_meter import WorkMeter


class Timeline:
    def __init__(self, budget: Budget, stopwatch: Stopwatch, team: Team, counts_work: bool) -> None:
        self.budget, self.stopwatch, self._team = budget, stopwatch, team
        self._work, self._counts_work = WorkMeter(), counts_work
        self.spent = self.before = Spent()  # after the latest step, and before it
        # The budget's progress, except that it never goes back when a horizon is stretched.
        self.progress = self._progress_before = 0.0
        self.share_spent = 0.0

    @property
    def position(self) -> int:
        return self.budget.position(self.spent)

    @property
    def seconds_a_step(self) -> float:
        """The mean so far, or 0 in a run with no budget of time."""
        spent = self.spent
        seconds = spent.seconds - spent.startup if self.budget.minutes else spent.work
        return seconds / max(spent.step, 1) if self.budget.has_time else 0

    def begin(self) -> None:
        """Mark the end of the start-up."""
        seconds, _ = self._read_meters()
        self.spent = self.before = Spent(seconds=seconds, startup=seconds)

    def count_work(self, games: Games, learner: Learner) -> None:
        if self._counts_work:
            self._work.add_step(games, learner, self.budget.clock(self.spent))

    def advance(self, step: int, episodes: int, is_meeting: bool) -> None:
        """Take note of a step. In a team, time passes only when the processes meet."""
        budget, before = self.budget, self.spent
        seconds, work = self._read_meters() if is_meeting else (before.seconds, before.work)
        self.before, self.spent = before, Spent(step, episodes, seconds, work, before.startup)
        self.share_spent, self._progress_before = budget.share_spent(self.spent), self.progress
        self.progress += budget.progress(self.spent) - budget.progress(before)

    def has_crossed(self, every: int | None, times: int) -> bool:
        """Return whether the last step reached a multiple of `every` steps.

        Without `every`, return whether it ended one of so many equal parts of the run.
        """
        if every:
            return self.before.step // every != self.spent.step // every
        return int(self._progress_before * times) != int(self.progress * times)

    def _read_meters(self) -> tuple[float, float]:
        own = self.stopwatch.seconds if self.budget.minutes else 0, self._work.seconds
        seconds, work = self._team.gather(own)[0] if self.budget.has_time else own
        return seconds, work

    def state(self) -> State:
        return {
            "spent": self.spent._asdict(),
            "progress": self.progress,
            "work": self._work.state(),
            "stopwatch": self.stopwatch.seconds,
        }

    def restore(self, state: State) -> None:
        self.spent = self.before = Spent(**state["spent"])
        self.progress = self._progress_before = state["progress"]
        self.share_spent = self.budget.share_spent(self.spent)
        self._work.restore(state["work"])
        self.stopwatch.add(state["stopwatch"])
