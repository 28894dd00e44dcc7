"""Driving the loop to its budget, and saving it. Every process of a run has a trainer."""

import time
from threading import Event

from sparring.config.logging import CheckpointSettings
from sparring.runtime.errors import error_context
from sparring.storage.archive import State
from sparring.training.continual.sequence import Sequence
from sparring.training.listeners.reporter import Listener
from sparring.training.loop import Loop
from sparring.training.progress import Callback, Progress
from sparring.training.runs.checkpoints import Checkpoints


class Trainer:
    def __init__(
        self,
        loop: Loop,
        sequence: Sequence | None,
        listener: Listener,
        checkpoints: Checkpoints,
        settings: CheckpointSettings,
        constants: State,
    ) -> None:
        """`constants` is what each checkpoint holds that training does not change."""
        self.loop, self._sequence, self.listener = loop, sequence, listener
        self._checkpoints, self._settings, self._constants = checkpoints, settings, constants
        self._stopping, self._saved_at = Event(), time.monotonic()

    def stop(self) -> None:
        self._stopping.set()

    @property
    def is_finished(self) -> bool:
        return self.loop.is_finished and not self.listener.has_report_pending

    def run(self, callback: Callback | None, quiet: bool) -> None:
        """Train until the budget is spent or `stop` is called, and save."""

        def tell(progress: Progress) -> None:
            try:
                callback and callback(progress)
            except Exception:
                self._save()  # the run is whole, so a slip in the caller's code need not cost it
                raise

        loop, sequence = self.loop, self._sequence
        with (
            self.listener.following(tell, quiet, self._stopping),
            error_context(self._where_it_stopped),
        ):
            if sequence and sequence.is_test_due:  # of the untrained agent
                self._after_step(has_news=False)
            if not loop.step:
                loop.timeline.begin()
            while not loop.is_finished:
                is_due = time.monotonic() - self._saved_at >= self._settings.seconds
                stopping, saving = loop.agree(self._stopping.is_set(), is_due and loop.team.leads)
                if stopping:
                    break
                if saving:
                    self._save()
                loop.advance()
                self._after_step(has_news=bool(sequence and sequence.follow()))
            self._save()

    def _after_step(self, has_news: bool) -> None:
        must_evaluate = self.loop.is_finished
        while self._sequence and self._sequence.is_test_due:  # time may pass several at once
            self._sequence.test_and_move_on(self.listener.test)
            must_evaluate = True
        self.listener.after_step(must_evaluate, must_log=has_news)

    def _where_it_stopped(self) -> str:
        who = "Training" if self.loop.team.leads else f"Process {self.loop.team.rank}"
        folder, step = self._checkpoints.path.parent, self.loop.step
        return f"{who} stopped at step {step}. The last good checkpoint in {folder} is kept."

    def _save(self) -> None:
        # The checkpoint last, since one at the last step is what marks the run as finished.
        self.listener.before_saving()
        self.write_checkpoint()

    def write_checkpoint(self) -> None:
        state = self._constants | self.listener.state()
        state |= {"loop": self.loop.state(), "sequence": self._sequence and self._sequence.state()}
        self._checkpoints.write(self.loop.step, state, self._settings.keep)
        self._saved_at = time.monotonic()
