"""Where the runs of a sweep are trained: on this machine's cores, or on a Ray cluster."""

from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from typing import Any, Protocol

from loky import cpu_count

from sparring.experiments.cluster import needs_of_process, require_room
from sparring.experiments.portable_settings import Carrier
from sparring.experiments.sweeps.jobs import Job, failure_of, run_on_node, stop_file
from sparring.experiments.sweeps.plan import MAX_RUNS
from sparring.runtime.children import Child

_RETRIES = 3


class Pool(Protocol):
    @property
    def cores(self) -> int: ...

    def submit(self, job: Job) -> Future[str]:
        """Start a job. The future's result is why the run failed, or empty."""

    def stop(self) -> None:
        """Ask every run to save and end."""


def needs_of(job: Job) -> dict[str, int]:
    settings = job.request.settings
    return {name: n * settings.processes for name, n in needs_of_process(settings).items()}


class LocalPool:
    def __init__(self) -> None:
        self.cores = cpu_count()
        self._waiters = ThreadPoolExecutor(MAX_RUNS)  # threads are made as they are needed
        self._children: set[Child] = set()

    def submit(self, job: Job) -> Future[str]:
        self._children.add(child := job.start())
        outcome = self._waiters.submit(failure_of, child)
        outcome.add_done_callback(lambda _: self._children.discard(child))
        return outcome

    def stop(self) -> None:
        for child in list(self._children):
            child.stop()


class RayPool:
    def __init__(self, ray: Any, address: str, carrier: Carrier) -> None:
        self._ray, self._address, self._carrier = ray, address, carrier
        self._task = ray.remote(max_retries=_RETRIES)(run_on_node)

    @property
    def cores(self) -> int:
        return int(self._ray.cluster_resources().get("CPU", 0))

    def submit(self, job: Job) -> Future[str]:
        require_room(self._ray, self._address, needs := needs_of(job))
        request = self._carrier.carried(job.request)
        task = self._task.options(num_cpus=needs["CPU"], num_gpus=needs["GPU"], name=job.name)
        return task.remote(replace(job, request=request), self._carrier.folder).future()

    def stop(self) -> None:
        stop_file(self._carrier.folder.parent).touch()
