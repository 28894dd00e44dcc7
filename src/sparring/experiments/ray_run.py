"""One run whose processes are spread over a Ray cluster."""

import os
from collections.abc import Sequence
from concurrent.futures import FIRST_EXCEPTION, wait
from dataclasses import replace
from pathlib import Path
from typing import Any

from sparring.config.refusals import require_shareable
from sparring.config.request import Request
from sparring.experiments.cluster import connected, needs_of_process, require_room, require_shared
from sparring.experiments.portable_settings import Carrier
from sparring.runtime.errors import SparringError
from sparring.runtime.output import notify
from sparring.training.api import carry_out
from sparring.training.distributed import places
from sparring.training.distributed.launcher import LostTeammateError
from sparring.training.distributed.places import Place, free_address
from sparring.training.progress import Progress, Run
from sparring.training.runs.folder import RunFolder
from sparring.training.signals import deferring_signals


class _Member:
    """A Ray actor. It does on its node what the command does on a machine that joins by hand."""

    def __init__(self) -> None:
        self._is_stopping, self._news = False, ""

    def address(self) -> str:
        import ray

        return free_address(ray.util.get_node_ip_address())

    def train(self, request: Request, path: Path, place: Place) -> Run | SparringError:
        try:
            require_shared(carried := RunFolder(path).carried)
            os.chdir(carried)
            return carry_out(request, path, self._follow, quiet=True, places=[place])
        except SparringError as error:
            return error

    def news(self, is_stopping: bool) -> str:
        self._is_stopping = is_stopping
        return self._news

    def _follow(self, progress: Progress) -> None:
        if "eval/return" in progress.metrics:
            self._news = f"step {progress.step:,}: {progress.score:.4g} in evaluation"
        if self._is_stopping:
            progress.stop()


def train_on_ray(address: str, request: Request, path: Path, carry: Sequence[Path]) -> Run:
    settings, path = request.settings.with_defaults(threads=1), path.resolve()
    if settings.processes > 1:
        require_shareable(settings)
    needs, stopping = needs_of_process(settings), []
    with deferring_signals(lambda: stopping.append(True)), connected(address) as ray:
        require_room(ray, address, needs, settings.processes)
        with (folder := RunFolder(path)).owned():  # refuses somebody else's folder
            request = Carrier(folder.carried, carry).carried(request)
        threads = folder.threads() or settings.threads
        request = replace(request, settings=request.settings.with_defaults(threads=threads))
        actor = ray.remote(num_cpus=needs["CPU"], num_gpus=needs["GPU"], max_concurrency=2)(_Member)
        members = [actor.remote() for _ in range(settings.processes)]
        try:
            homes = ray.get([m.address.remote() for m in members], timeout=places.SECONDS_TO_JOIN)
            results = [
                member.train.remote(request, path, Place(homes[0], rank))
                for rank, member in enumerate(members)
            ]
            return _follow(ray, members[0], [result.future() for result in results], stopping)
        except ray.exceptions.GetTimeoutError:
            raise SparringError(f"The Ray cluster at {address} is too busy for this run.") from None
        except ray.exceptions.RayActorError:
            raise LostTeammateError(
                f"A process of the run was lost on the Ray cluster at {address}.\nThe run in "
                f"{path} has stopped. The same command resumes it."
            ) from None


def _follow(ray: Any, leader: Any, results: list[Any], stopping: list[bool]) -> Run:
    shown = ""
    while not wait(results, 0.5, FIRST_EXCEPTION).done:
        if (news := ray.get(leader.news.remote(bool(stopping)))) != shown:
            notify(shown := news)
    wait(results, 2 * places.SECONDS_UNTIL_LOST, FIRST_EXCEPTION)
    errors = [r.result() for r in results if r.done() and isinstance(r.result(), SparringError)]
    if errors:  # the cause first, and not what it did to the others
        raise min(errors, key=lambda error: isinstance(error, LostTeammateError))
    return results[0].result()
