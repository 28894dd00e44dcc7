"""Calling a function in a new process, which can ask its parent things and never outlives it."""

import os
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
import traceback
from collections.abc import Callable, Mapping
from contextlib import suppress
from queue import SimpleQueue
from typing import IO, Any

import cloudpickle

from sparring.base.errors import SparringError

Ask = Callable[[Any], Any]

# The path comes first, since the function may need the parent's to be unpickled.
_START = (
    "import pickle, sys; sys.path[:] = pickle.load(sys.stdin.buffer); "
    "from sparring.base.children import serve; serve()"
)


class CrashError(SparringError):
    """A process ended without a result."""


class Child:
    """Calls `work(ask)`. What it prints goes to `output`, or else to our standard error."""

    def __init__(
        self,
        work: Callable[[Ask], Any],
        environment: Mapping[str, str] | None = None,
        output: IO[bytes] | None = None,
    ) -> None:
        try:
            call = cloudpickle.dumps(work)
        except (pickle.PicklingError, TypeError) as error:
            raise SparringError(f"This cannot be sent to another process: {error}") from error
        # What compiled libraries say, such as their stack traces, matters only after a crash.
        self._library_output = tempfile.NamedTemporaryFile()  # noqa: SIM115
        self._process = subprocess.Popen(
            [sys.executable, "-c", _START, self._library_output.name],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=output,
            env={**os.environ, **(environment or {})},
        )
        self._opening = pickle.dumps(sys.path) + pickle.dumps(call)
        self.library_output = ""

    def result(self, answer: Ask | None = None) -> Any:
        """Wait for it, with an `answer` to whatever it asks. Raises what `work` raised."""
        process = self._process
        assert process.stdout
        try:
            self._send(self._opening)
            while (message := pickle.load(process.stdout))[0] == "ask":
                self._send(pickle.dumps(answer and answer(message[1])))
        except (EOFError, pickle.UnpicklingError):
            message = "crashed", None
        except BaseException:
            process.kill()
            raise
        finally:
            self._close()
        kind, content = message
        if kind == "crashed":
            said = (x for x in self.library_output.splitlines() if x and not x.startswith("[Gloo]"))
            last_words = "".join(list(said)[-1:])
            raise CrashError(f"{_ending(process.returncode)}. {last_words}".strip())
        if kind == "raised":
            raise content
        return content

    def stop(self) -> None:
        self._process.terminate()

    def kill(self) -> None:
        self._process.kill()

    def _send(self, data: bytes) -> None:
        assert self._process.stdin
        with suppress(BrokenPipeError):  # the next read finds that it has gone
            self._process.stdin.write(data)
            self._process.stdin.flush()

    def _close(self) -> None:
        self._process.wait()
        with suppress(BrokenPipeError), self._process, self._library_output as said:
            self.library_output = said.read().decode(errors="replace")


def _ending(status: int) -> str:
    if status < 0:
        return f"was ended by {signal.Signals(-status).name}"
    return f"ended with status {status}"


def serve() -> None:
    """The child's side. Its standard input and output are the line to its parent."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    call = pickle.load(sys.stdin.buffer)
    incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    sys.stdout = sys.stderr = os.fdopen(os.dup(2), "w", buffering=1, errors="backslashreplace")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    library_output = os.open(sys.argv.pop(1), os.O_WRONLY | os.O_APPEND)
    for descriptor in (1, 2):
        os.dup2(library_output, descriptor)
    answers: SimpleQueue[Any] = SimpleQueue()

    def listen() -> None:
        with suppress(EOFError):
            while True:
                answers.put(pickle.load(incoming))
        os._exit(1)  # the parent is gone. A kill at any moment harms no file.

    def send(kind: str, content: Any) -> None:
        outgoing.write(cloudpickle.dumps((kind, content)))
        outgoing.flush()

    def ask(question: Any) -> Any:
        send("ask", question)
        return answers.get()

    threading.Thread(target=listen, daemon=True).start()
    try:
        send("returned", pickle.loads(call)(ask))
    except SparringError as error:
        send("raised", error)
    except Exception:
        send("raised", RuntimeError(f"A fault in another process:\n{traceback.format_exc()}"))
    sys.stderr.flush()
    os._exit(0)  # at exit, jax.distributed would wait for teammates that may be gone
