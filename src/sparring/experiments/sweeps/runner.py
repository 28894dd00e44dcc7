"""Keeping a pool busy with a sweep's runs, and noting how each ends."""

from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, wait

from sparring.config.budget import BUDGETS
from sparring.config.settings import RunSettings
from sparring.experiments.records import Record, read_record
from sparring.experiments.sweeps.jobs import Job
from sparring.experiments.sweeps.pools import Pool, needs_of
from sparring.runtime.output import notify

_SECONDS_BETWEEN_LOOKS = 0.5


class Runner:
    def __init__(self, pool: Pool, most_at_once: int | None, quiet: bool) -> None:
        self._pool, self._most_at_once, self._quiet = pool, most_at_once, quiet
        self._running: dict[Future[str], Job] = {}
        self.is_stopping = False
        self.finished: dict[str, Record] = {}
        self.failures: dict[str, str] = {}

    def stop(self) -> None:
        self.is_stopping = True
        self._pool.stop()

    def run(
        self,
        jobs: Iterable[Job],
        on_look: Callable[[Job], None] | None = None,
        on_end: Callable[[Job, Record], None] | None = None,
    ) -> None:
        """Run the jobs. Each is taken only when there is room, so it can depend on those ended."""
        self._on_look, self._on_end = on_look, on_end
        try:
            for job in jobs:
                if _is_done(record := read_record(job.path, job.name), job.request.settings):
                    self._end(job, record, "")
                    continue
                self._wait_for_room(needs_of(job)["CPU"])
                if self.is_stopping:
                    break
                self._say(f"{job.name}: {'resuming' if record.step else 'starting'}")
                self._running[self._pool.submit(job)] = job
                self._wait_for_room(1)
        except BaseException:
            self.stop()
            raise
        finally:
            while self._running:
                self._look()

    def _wait_for_room(self, cores: int) -> None:
        def is_full() -> bool:
            if self._most_at_once:
                return len(self._running) >= self._most_at_once
            busy = sum(needs_of(job)["CPU"] for job in self._running.values())
            return cores + busy > self._pool.cores

        while self._running and is_full():
            self._look()

    def _look(self) -> None:
        for outcome in wait(self._running, _SECONDS_BETWEEN_LOOKS, FIRST_COMPLETED).done:
            job = self._running.pop(outcome)
            failure = str(outcome.exception() or outcome.result())
            self._end(job, record := read_record(job.path, job.name), failure)
            reason, has_score = self.failures.get(job.name), record.score is not None
            how = f"failed. {reason}" if reason else record.status
            score = f", last evaluation {record.score:.4g}" if has_score and not failure else ""
            if self.is_stopping and failure:  # before it trains, the signal simply ends a run
                how = "stopped" if failure.startswith("Its process") else f"stopped. {failure}"
            self._say(f"{job.name}: {how}{score}")
        for job in self._running.values() if self._on_look else ():
            assert self._on_look
            self._on_look(job)

    def _end(self, job: Job, record: Record, failure: str) -> None:
        if record.status == "finished" and not failure:
            self.finished[job.name] = record
        elif not self.is_stopping and record.status != "pruned":
            self.failures[job.name] = failure or record.note or "It was stopped before its end."
        if self._on_end:
            self._on_end(job, record)

    def _say(self, news: str) -> None:
        if not self._quiet:
            notify(news)


def _is_done(record: Record, asked: RunSettings) -> bool:
    """Return whether it is finished. A larger budget than it had extends it."""
    if record.status != "finished" or record.settings is None:
        return record.status == "pruned"
    had = record.settings
    return all((getattr(asked, key) or 0) <= (getattr(had, key) or 0) for key in BUDGETS)
