"""Which game a run plays at each step. A run with no tasks has its one game throughout.

With a budget of time, a step here is a `Budget.position`.
"""

from bisect import bisect_right
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import pairwise

from sparring.config.continual import ContinualSettings
from sparring.config.tasks import shared_out
from sparring.games.mixed import MixedGames
from sparring.games.protocol import Games
from sparring.games.settings import GameSettings
from sparring.runtime.devices import default_threads


@dataclass(frozen=True)
class Curriculum:
    games: tuple[GameSettings, ...]
    settings: ContinualSettings
    horizon: int
    batch_size: int
    resources: ExitStack  # closes the batches

    @property
    def ends(self) -> list[int]:
        return shared_out(self.horizon, self.settings.tasks)

    @property
    def is_mixed(self) -> bool:
        return self.settings.strategy == "multitask"

    def task_after(self, step: int) -> int:
        """Return its number, counting from 0. An extended run stays with its last task."""
        return bisect_right(self.ends[:-1], step)

    def open_after(self, step: int) -> Games:
        if not self.is_mixed:
            return self.open(self.task_after(step), self.batch_size)
        shares = pairwise([0, *shared_out(self.batch_size, self.settings.tasks)])
        return MixedGames([self.open(n, end - start) for n, (start, end) in enumerate(shares)])

    def open(self, task: int, count: int) -> Games:
        games = self.resources.enter_context(self.games[task].open(count, training=True))
        games.share_among(default_threads())
        return games
