"""Sharing fixed shards of work among the cores. Each gives the same result wherever it is done.

So the clock may decide who does which. Helper processes start only once the work has proved slow.
"""

import time
from collections import deque
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from queue import SimpleQueue
from threading import Event
from typing import Any, TypeVar

from sparring.runtime.children import Ask, Child, CrashError
from sparring.runtime.errors import SparringError

SECONDS_ALONE = 4.0  # about what a helper needs to start

Result = TypeVar("Result")


def shared_out(
    work: Callable[[int], Result],
    count: int,
    helpers: int,
    environment: Mapping[str, str],
    tell: Callable[[list[Result]], None],
) -> list[Result]:
    """Return `work` of each number below `count`. `tell` hears of those that are done so far."""
    waiting, done = deque(range(count)), dict[int, Result]()
    news: SimpleQueue[tuple[int, Result] | Exception] = SimpleQueue()
    is_over, children = Event(), list[Child]()

    def next_shard(finished: tuple[int, Result] | None = None) -> int | None:
        if finished:
            news.put(finished)
        with suppress(IndexError):
            return waiting.popleft()
        return None

    def run_a_helper(start: float) -> None:
        if is_over.wait(start - time.monotonic()) or not waiting:
            return
        try:
            children.append(child := Child(partial(_help, work), environment))
            if is_over.is_set():
                child.kill()
            child.result(next_shard)
        except CrashError as error:
            news.put(SparringError(f"A helper process {error}"))
        except Exception as error:
            news.put(error)

    helpers = min(helpers, count - 1)
    with ThreadPoolExecutor(max(helpers, 1)) as threads:
        try:
            for _ in range(helpers):
                threads.submit(run_a_helper, time.monotonic() + SECONDS_ALONE)
            while len(done) < count:
                if news.empty() and (number := next_shard()) is not None:
                    news.put((number, work(number)))
                if isinstance(latest := news.get(), Exception):
                    raise latest
                done[latest[0]] = latest[1]
                tell(list(done.values()))
        finally:
            is_over.set()
            for child in children:
                child.kill()
    return [done[number] for number in range(count)]


def _help(work: Callable[[int], Any], ask: Ask) -> None:
    number = ask(None)
    while number is not None:
        number = ask((number, work(number)))
