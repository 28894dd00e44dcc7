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
from pathlib import Path
from queue import SimpleQueue
from typing import IO, Any

import cloudpickle

from sparring.runtime.errors import SparringError
from sparring.runtime.output import forgiving_output
from sparring.runtime.process import dedicate_to_one_run

Ask = Callable[[Any], Any]

# The path comes first, since the function may need the parent's to be unpickled.
_START = (
    "import os, pickle, sys; line = os.fdopen(os.dup(0), 'rb'); sys.path[:] = pickle.load(line); "
    "from sparring.runtime.children import serve; serve(line)"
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
        descriptor, name = tempfile.mkstemp(prefix="sparring-")
        os.close(descriptor)
        self._library_file = Path(name)
        self._process = subprocess.Popen(
            [sys.executable, "-c", _START, name],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=output or (None if sys.__stderr__ else subprocess.DEVNULL),
            env={**os.environ, **(environment or {})},
        )
        self.library_output = ""
        # One thread writes, so that `stop` neither waits nor cuts into another message.
        self._outbox: SimpleQueue[bytes] = SimpleQueue()
        self._outbox.put(pickle.dumps(sys.path) + pickle.dumps(call))
        threading.Thread(target=self._write, daemon=True).start()

    def result(self, answer: Ask | None = None) -> Any:
        """Wait for it, with an `answer` to whatever it asks. Raises what `work` raised."""
        process = self._process
        assert process.stdout
        try:
            while (message := pickle.load(process.stdout))[0] == "ask":
                self._outbox.put(pickle.dumps(("answer", answer and answer(message[1]))))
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
        """Raise SIGTERM inside it. Sent from outside, that is a kill on Windows."""
        self._outbox.put(pickle.dumps(("stop", None)))

    def kill(self) -> None:
        self._process.kill()

    def _write(self) -> None:
        assert self._process.stdin
        with suppress(OSError), self._process.stdin as line:  # `result` finds that it has gone
            while data := self._outbox.get():
                line.write(data)
                line.flush()

    def _close(self) -> None:
        assert self._process.stdout
        self._process.wait()
        self._outbox.put(b"")
        self._process.stdout.close()
        with suppress(OSError):  # a cleaner of temporary files may have taken it
            self.library_output = self._library_file.read_text("utf-8", "replace")
            self._library_file.unlink()


def _ending(status: int) -> str:
    if status < 0:
        return f"was ended by {signal.Signals(-status).name}"
    return f"ended with status {status}"


def _raise_sigterm() -> None:
    if sys.platform == "win32":
        signal.raise_signal(signal.SIGTERM)
    else:  # only in the main thread does it end a wait, so that its handler can run
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)


def serve(incoming: IO[bytes]) -> None:
    """Run the child's side. Its standard input and output are the line to its parent."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    dedicate_to_one_run()
    call, outgoing = pickle.load(incoming), os.fdopen(os.dup(1), "wb")
    sys.stdout = sys.stderr = os.fdopen(os.dup(2), "w", 1, "utf-8", "backslashreplace")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    library_file = Path(sys.argv.pop(1))
    library_output = os.open(library_file, os.O_WRONLY | os.O_APPEND)
    for descriptor in (1, 2):
        os.dup2(library_output, descriptor)
    answers: SimpleQueue[Any] = SimpleQueue()

    def listen() -> None:
        with suppress(EOFError, OSError, pickle.UnpicklingError):
            while True:
                kind, content = pickle.load(incoming)
                if kind == "stop":
                    _raise_sigterm()
                else:
                    answers.put(content)
        with suppress(OSError):
            library_file.unlink()
        os._exit(1)  # the parent is gone. A kill at any moment harms no file.

    def send(kind: str, content: Any) -> None:
        outgoing.write(cloudpickle.dumps((kind, content)))
        outgoing.flush()

    def ask(question: Any) -> Any:
        send("ask", question)
        return answers.get()

    threading.Thread(target=listen, daemon=True).start()
    try:
        with forgiving_output():
            result = pickle.loads(call)(ask)
        send("returned", result)
    except SparringError as error:
        send("raised", error)
    except Exception:
        send("raised", RuntimeError(f"A fault in another process:\n{traceback.format_exc()}"))
    os._exit(0)  # at exit, jax.distributed would wait for teammates that may be gone
