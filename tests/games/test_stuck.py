"""A game that hangs in the process that trains."""

import io
import linecache
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import probes
import pytest
from helpers import train

import sparring
from sparring.runtime.errors import GameError
from sparring.training.signals import deferring_signals
from sparring.usercode import watchdog
from sparring.usercode.watchdog import Watchdog

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="they hang in Linux's ways")


@pytest.fixture(autouse=True)
def little_patience(monkeypatch):
    monkeypatch.setattr(watchdog, "_SECONDS_BETWEEN_LOOKS", 1 / 64)
    monkeypatch.setattr(watchdog, "_SECONDS_UNTIL_NOTICE", 0.1)
    monkeypatch.setattr(watchdog, "_SECONDS_WHEN_HURRIED", 0.1)
    # Python 3.13 keeps the line that starts a pytest-xdist worker, which reads sys.stdin.
    monkeypatch.delitem(linecache.cache, "<string>", raising=False)


def waits():
    threading.Event().wait()


def spins():
    while True:
        with suppress(Exception):
            sum(range(100))


def watched(call, timeout):
    with closing(Watchdog(timeout)) as dog, dog:
        return call()


def test_a_notice_and_then_an_error_name_the_line(capsys):
    with pytest.raises(GameError, match=r"in 0\.5 seconds.*step\(\) .*probes.py, line") as caught:
        sparring.check_game(probes.Faulty, options={"fault": "stalls"}, timeout=0.5)
    place = str(caught.value).partition("It is in ")[2].partition(" If the game")[0]
    assert capsys.readouterr().err.count(place) == 1


def test_the_line_is_the_users_and_not_a_librarys():
    with pytest.raises(GameError, match=rf"stuck.py, line {waits.__code__.co_firstlineno + 1}\)"):
        watched(waits, 0.1)


def test_a_loop_that_catches_errors_is_ended_in_any_thread():
    with ThreadPoolExecutor() as threads, pytest.raises(GameError, match=r"spins\(\)"):
        threads.submit(watched, spins, 0.1).result()


def test_a_first_signal_ends_a_stuck_run():
    class Hangs(probes.Drift):
        is_due = False

        def step(self, action):
            if Hangs.is_due:
                signal.raise_signal(signal.SIGTERM)
                waits()
            return super().step(action)

    with pytest.raises(GameError, match=r"waits\(\).*told to stop.\n.*checkpoint in run is kept"):
        train(Hangs, "run", callback=lambda _: setattr(Hangs, "is_due", True))


def test_a_game_that_is_always_slow_may_finish_its_move_after_a_signal():
    finished = []
    with pytest.raises(KeyboardInterrupt), deferring_signals(list), closing(Watchdog(60)) as dog:
        for move in range(2):
            with dog:
                if move:
                    signal.raise_signal(signal.SIGINT)
                time.sleep(0.5)
            finished.append(move)
    assert finished == [0, 1]


class SlowTypist(io.StringIO):
    def readline(self):
        time.sleep(0.4)
        return "continue\n"


def test_a_person_may_take_their_time(monkeypatch):
    def asks():
        return input()

    def stops_in_a_debugger():
        import pdb

        pdb.Pdb(stdin=SlowTypist(), stdout=io.StringIO(), nosigint=True).set_trace()
        return "went on"

    monkeypatch.setattr(sys, "stdin", SlowTypist())
    assert watched(asks, 0.2) == "continue"
    assert watched(stops_in_a_debugger, 0.2) == "went on"


def test_a_signal_ends_a_deadlock_in_compiled_code(tmp_path):
    (tmp_path / "script.py").write_text("""
import ctypes
from sparring.usercode import watchdog
from sparring.training.signals import deferring_signals
watchdog._SECONDS_WHEN_HURRIED = watchdog._SECONDS_TO_GIVE_WAY = 0.5
lock, mutex = ctypes.CDLL(None).pthread_mutex_lock, ctypes.create_string_buffer(64)
watchdog._SECONDS_UNTIL_NOTICE = 0.25
with deferring_signals(list), watchdog.Watchdog(600):
    lock(mutex), lock(mutex)
""")
    with subprocess.Popen([sys.executable, "script.py"], stderr=subprocess.PIPE) as process:
        try:
            assert b"script.py, line 9). Waiting" in process.stderr.readline()
            process.terminate()
            assert process.wait(30) == 2
            assert b"script.py, line 9). It was told to stop." in process.stderr.read()
        finally:
            process.kill()
