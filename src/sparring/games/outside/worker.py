"""A process that holds a group of games, and makes calls on it for its parent."""

import os
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

import cloudpickle
import psutil
from loky.backend import get_context

from sparring.games.adapters.group import Group
from sparring.games.adapters.sources import EnvSource
from sparring.games.outside.opening import open_group
from sparring.runtime.errors import GameError, SparringError
from sparring.runtime.output import forgiving_output
from sparring.runtime.process import STOP_SIGNALS

_CLOSE_SECONDS = 2
_LOW_PRIORITY = getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", 10)  # the first is for Windows

Call = Callable[[Any], Any]
"""It is given the group."""


class Worker:
    """Its first answer is the group's description."""

    def __init__(self, number: int, source: EnvSource, count: int) -> None:
        try:
            packed_source = cloudpickle.dumps(source)
        except Exception as error:
            raise GameError(f"{source.id} cannot be sent to a worker: {error}.") from error
        # loky neither forks, which breaks JAX, nor runs the user's script again, as spawn does.
        context = get_context("loky")
        self.connection, far_end = context.Pipe()
        arguments = (far_end, packed_source, count, os.getpid())
        self._process = context.Process(target=_serve, args=arguments)
        self._process.start()
        far_end.close()
        self._name = f"Game worker {number} (process {self._process.pid})"

    @property
    def has_answered(self) -> bool:
        return self.connection.poll()

    def give_way(self) -> None:
        """Have it run only on cores that nothing else wants."""
        with suppress(psutil.Error):
            psutil.Process(self._process.pid).nice(_LOW_PRIORITY)

    def ask(self, call: Call) -> None:
        with suppress(ConnectionError):  # `answer` reports the death
            self.connection.send_bytes(cloudpickle.dumps(call))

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

    def end(self, seconds: float = _CLOSE_SECONDS) -> None:
        """Give it this long to close its games, and then kill it."""
        self.connection.close()
        self._process.join(seconds)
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
                    connection.send_bytes(cloudpickle.dumps(connection.recv()(group)))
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
