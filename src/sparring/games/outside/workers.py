"""Environments shared among worker processes, behind the same calls as one `Group`."""

import os
import signal
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

import cloudpickle
import numpy as np
import psutil
from loky.backend import get_context

from sparring.games.adapters.group import Description, Group
from sparring.games.adapters.sources import EnvSource
from sparring.games.outside.opening import open_group
from sparring.games.protocol import Actions, Indices, Seeds, Turn
from sparring.runtime.errors import GameError, SparringError
from sparring.runtime.output import forgiving_output
from sparring.runtime.process import STOP_SIGNALS

_START_SECONDS = 60  # on top of the timeout, for Python to start and import the game
_CLOSE_SECONDS = 2


class WorkerPool:
    def __init__(self, source: EnvSource, count: int, workers: int, timeout: float) -> None:
        try:
            packed_source = cloudpickle.dumps(source)
        except Exception as error:
            raise GameError(f"{source.id} cannot be sent to a worker: {error}.") from error
        self._timeout = timeout
        self._workers: list[_Worker] = []
        try:
            for number, games in enumerate(np.array_split(np.arange(count), min(workers, count))):
                self._workers.append(_Worker(number, range(games[0], games[-1] + 1), packed_source))
            descriptions = [worker.answer(timeout + _START_SECONDS) for worker in self._workers]
        except BaseException:
            self.close()
            raise
        self.description: Description = descriptions[0]
        self.turn = Turn.empty(self.description.spec, count)

    def reset(self, which: Indices, seeds: Seeds) -> None:
        asked = []
        for worker in self._workers:
            own = (which >= worker.games.start) & (which < worker.games.stop)
            if own.any():
                worker.ask("reset", which[own] - worker.games.start, seeds[own])
                asked.append(worker)
        self._collect(asked)

    def step(self, actions: Actions) -> None:
        for worker in self._workers:
            worker.ask("step", actions[worker.games])
        self._collect(self._workers)

    def ask(self, game: int, method: str, *arguments: Any) -> Any:
        worker = next(worker for worker in self._workers if game in worker.games)
        worker.ask("ask", game - worker.games.start, method, *arguments)
        return worker.answer(self._timeout)

    def close(self) -> None:
        for worker in self._workers:
            worker.connection.close()
        for worker in self._workers:
            worker.end()

    def _collect(self, workers: Sequence["_Worker"]) -> None:
        for worker in workers:
            answer = worker.answer(self._timeout)
            for whole, part in zip(self.turn.arrays(), answer.arrays(), strict=True):
                whole[worker.games.start : worker.games.stop] = part


class _Worker:
    def __init__(self, number: int, games: range, packed_source: bytes) -> None:
        # loky neither forks, which breaks JAX, nor runs the user's script again, as spawn does.
        context = get_context("loky")
        self.games = games
        self.connection, far_end = context.Pipe()
        arguments = (far_end, packed_source, len(games), os.getpid())
        self._process = context.Process(target=_serve, args=arguments)
        self._process.start()
        far_end.close()
        self._name = f"Game worker {number} (process {self._process.pid})"

    def ask(self, method: str, *arguments: Any) -> None:
        with suppress(ConnectionError):  # `answer` reports the death
            self.connection.send_bytes(cloudpickle.dumps((method, arguments)))

    def answer(self, timeout: float) -> Any:
        try:
            if not self.connection.poll(timeout):
                raise GameError(
                    f"{self._name} gave no answer in {timeout:g} seconds. If the game is "
                    "that slow, raise game.timeout."
                )
            answer = self.connection.recv()
        except (EOFError, ConnectionError):
            self._process.join(_CLOSE_SECONDS)
            raise GameError(f"{self._name} died with status {self._process.exitcode}.") from None
        if isinstance(answer, SparringError):
            raise GameError(f"{self._name}: {answer}")
        return answer

    def end(self) -> None:
        self._process.join(_CLOSE_SECONDS)
        if self._process.is_alive():
            psutil.Process(self._process.pid).kill()
            self._process.join()


def _serve(connection: Connection, packed_source: bytes, count: int, parent: int) -> None:
    # These often reach the whole process group, and the parent needs its games until it has saved.
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    threading.Thread(target=_exit_after, args=(parent,), daemon=True).start()
    with forgiving_output(), suppress(EOFError, ConnectionError):
        try:
            group = open_group(cloudpickle.loads(packed_source), count)
            if not isinstance(group, Group):
                raise GameError("A compiled game needs no game.workers.")
            try:
                connection.send(group.description)
                while True:
                    method, arguments = connection.recv()
                    connection.send_bytes(cloudpickle.dumps(getattr(group, method)(*arguments)))
            finally:
                group.close()
        except SparringError as error:
            connection.send(error)


def _exit_after(parent: int) -> None:
    """Leave with a killed parent, even if the game is stuck."""
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(parent)  # which is not fooled if another takes the same number
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.5)
    time.sleep(_CLOSE_SECONDS)  # a game that is not stuck closes itself meanwhile
    os._exit(1)
