"""The processes after the first. They play, learn and save, and process 0 does the rest."""

from sparring.base.archive import State
from sparring.base.errors import situated
from sparring.training.loop import Loop
from sparring.training.progress import Callback
from sparring.training.runs.checkpoints import Checkpoints, common_state
from sparring.training.settings import RunSettings


class Follower:
    """It talks to its team exactly when `Trainer` does."""

    best_score = None

    def __init__(
        self,
        settings: RunSettings,
        checkpoints: Checkpoints,
        loop: Loop,
        kept: State,
        is_saved: bool,
    ) -> None:
        """`kept` is what its checkpoints hold besides the settings and the loop."""
        self.settings, self.loop = settings, loop
        self._checkpoints, self._kept = checkpoints, kept
        self._stopping = False
        if not loop.team.all(is_saved):
            self._save()

    def stop(self) -> None:
        self._stopping = True

    @property
    def is_finished(self) -> bool:
        return self.settings.is_spent(self.loop.step, self.loop.episodes)

    def run(self, callback: Callback | None, quiet: bool) -> None:
        loop = self.loop
        with situated(lambda: f"Process {loop.team.rank} stopped at step {loop.step}."):
            while not self.is_finished:
                stopping, saving = loop.agree(self._stopping, False)
                if stopping:
                    break
                if saving:
                    self._save()
                loop.advance()
            self._save()

    def _save(self) -> None:
        state = self._kept | common_state(self.settings, self.loop)
        self._checkpoints.write(self.loop.step, state, self.settings.checkpoint.keep)
