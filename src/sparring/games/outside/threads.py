"""Environments stepped in threads: for those that spend their time waiting for another process."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack

from sparring.games.adapters.gym_group import GymGroup
from sparring.games.adapters.sources import EnvSource
from sparring.games.outside.opening import make_environments
from sparring.runtime.errors import GameError


class ThreadedGroup(GymGroup):
    def __init__(self, source: EnvSource, count: int, threads: int, timeout: float) -> None:
        with ExitStack() as made:
            super().__init__(make_environments(source, count, made), source.time_limit, made)
        self._id, self._threads, self._timeout = source.id, threads, timeout
        self._pool = ThreadPoolExecutor(threads, "game")

    def close(self) -> None:
        super().close()  # first, as that is what frees a thread whose game is stuck
        self._pool.shutdown(cancel_futures=True)

    def _for_each(self, work: Callable[[int, int], None], jobs: Iterable[tuple[int, int]]) -> None:
        # The threads share one iterator, so none is left with several games as the others idle.
        in_turn, waiting = super()._for_each, iter(jobs)
        shares = [self._pool.submit(in_turn, work, waiting) for _ in range(self._threads)]
        if wait(shares, self._timeout).not_done:
            raise GameError(
                f"{self._id} gave no answer in {self._timeout:g} seconds. If the game is that "
                "slow, raise game.timeout."
            )
        for share in shares:
            share.result()
