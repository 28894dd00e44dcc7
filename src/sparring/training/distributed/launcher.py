"""Starting this machine's processes of a run, and saying what happened if one is lost.

Each is a child, even if it is the only one here, because `jax.distributed` aborts a process
whose teammate is lost, and somebody has to outlive that to explain it.
"""

import re
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from sparring.config.request import Request
from sparring.runtime.children import Ask, Child, CrashError
from sparring.runtime.errors import GameError, SparringError
from sparring.training.distributed.places import SECONDS_UNTIL_LOST, Place
from sparring.training.distributed.rendezvous import not_all_joined
from sparring.training.progress import Callback, Progress, Run
from sparring.training.signals import absorb_signals, deferring_signals

Trainee = Callable[..., Run]
"""Trains as one of a team: `trainee(request, path, callback, quiet, team)`."""

_JOINED = "joined"
_NCCL_FAULT = re.compile("nccl.*(warn|error|fail)|(error|fail).*nccl", re.IGNORECASE)


class LostTeammateError(SparringError):
    pass


def launch(
    trainee: Trainee,
    request: Request,
    path: Path,
    places: list[Place],
    callback: Callback | None,
    quiet: bool,
) -> Run:
    """Run these processes, and return how the run stands for the first of them."""
    size = request.settings.processes
    ranks = [place.rank for place in places]
    if len(set(ranks)) < len(ranks) or not all(0 <= rank < size for rank in ranks):
        raise SparringError(f"With {size} processes, each --rank is one of 0 to {size - 1}, once.")
    relay = _Relay(callback)
    children = [Child(partial(_take_part, trainee, request, path, p, quiet)) for p in places]

    def stop() -> None:
        relay.stop()
        for child in children:
            child.stop()

    with deferring_signals(stop), ThreadPoolExecutor(len(children)) as threads:
        results = [threads.submit(child.result, relay) for child in children]
        try:
            (first, *_), _ = wait(results, return_when=FIRST_COMPLETED)
            # After a good end the others only tidy up, and after a bad one they notice at once.
            late = wait(results, 2 if first.exception() else 6 * SECONDS_UNTIL_LOST).not_done
        finally:
            for child in children:
                child.kill()
        wait(results)
        if relay.error:
            raise relay.error
        if results[0].exception() is None and (first.exception() is None or relay.is_stopping):
            return results[0].result()
        failure = _explanation(places, children, results, late, relay.has_joined, path)
        if not relay.is_stopping or isinstance(failure, GameError):
            raise failure
    raise failure  # only if the signal that stopped it is ignored


class _Relay:
    """Brings process 0's progress to the caller's callback, and its wish to stop back."""

    def __init__(self, callback: Callback | None) -> None:
        self._callback = callback
        self.is_stopping = self.has_joined = False
        self.error: Exception | None = None

    def stop(self) -> None:
        self.is_stopping = True

    def __call__(self, news: Any) -> bool:
        if news == _JOINED:
            self.has_joined = True
        elif self._callback and not self.error:
            try:
                self._callback(replace(news, stop=self.stop))
            except Exception as error:  # raised once the run has saved
                self.error, self.is_stopping = error, True
        return self.is_stopping


def _take_part(
    trainee: Trainee, request: Request, path: Path, place: Place, quiet: bool, ask: Ask
) -> Run:
    from sparring.runtime.devices import default_threads
    from sparring.runtime.team import TeammateError, watching_teammates
    from sparring.training.distributed.connection import join
    from sparring.training.runs.folder import RunFolder

    def tell(progress: Progress) -> None:
        if ask(replace(progress, stop=lambda: None, policy=_no_policy)):
            progress.stop()

    absorb_signals()
    settings = request.settings
    kept = RunFolder(path).of_process(place.rank).threads()
    settings = settings.with_defaults(threads=kept or default_threads(place.sharers))
    try:
        with watching_teammates():
            team = join(place, settings)
            ask(_JOINED)
            return trainee(replace(request, settings=settings), path, tell, quiet, team)
    except TeammateError as error:
        raise LostTeammateError(str(error)) from None


def _no_policy() -> Any:
    raise SparringError("With several processes, load the run's last.safetensors instead.")


def _explanation(
    places: list[Place],
    children: list[Child],
    results: list[Future[Any]],
    late: set[Future[Any]],
    has_joined: bool,
    path: Path,
) -> BaseException:
    """Return the first cause, and not what it did to the other processes."""
    cause = ""
    for place, child, result in zip(places, children, results, strict=True):
        error = result.exception()
        if error is None or isinstance(error, LostTeammateError):
            continue
        if not isinstance(error, CrashError):
            return error
        if result not in late and "distributed service" not in child.library_output:
            cause = cause or f"Process {place.rank} {error}"
    # NCCL also fails for reasons of its own, such as a GPU that two share or too little /dev/shm.
    said = [str(result.exception()) for result in results] + [c.library_output for c in children]
    of_nccl = [line for text in said for line in text.splitlines() if _NCCL_FAULT.search(line)]
    if not (cause or has_joined or of_nccl):
        return not_all_joined(places[0])
    cause = cause or f"A process of the run at {places[0].coordinator} ended or stopped answering."
    ending = f"The run in {path} has stopped. The same command resumes it."
    return LostTeammateError("\n".join([cause, *list(dict.fromkeys(of_nccl))[:4], ending]))
