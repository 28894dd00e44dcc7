"""Running a kernel on another core, while Python goes on."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from threading import Lock
from typing import Any


class HelperThread:
    """Takes one job at a time. Where it is not used, `start` does the job itself."""

    def __init__(self, is_used: bool) -> None:
        self._executor = ThreadPoolExecutor(1, "sparring-helper") if is_used else None
        self._job: Future[None] | None = None

    def start(self, kernel: Callable[..., None], *arguments: Any) -> None:
        if not self._executor:
            return kernel(*arguments)

        def job() -> None:
            waking.release()
            kernel(*arguments)

        # It needs the interpreter's lock to begin, which a game in Python would keep for 5 ms.
        waking = Lock()
        waking.acquire()
        self._job = self._executor.submit(job)
        waking.acquire()

    def wait(self) -> None:
        if self._job:
            self._job.result()
            self._job = None
