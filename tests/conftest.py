import gc
import signal
from functools import partial
from pathlib import Path

import jax
import pytest
from helpers import command_line

from sparring.runtime.devices import start_jax

start_jax()  # turns the compilation cache on, also for tests that call JAX themselves
# A shell starts background jobs with SIGINT ignored, which the commands under test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)
if hasattr(signal, "SIGHUP"):  # and `nohup` does the same with this one
    signal.signal(signal.SIGHUP, signal.SIG_DFL)


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SPARRING_STATE", f"{tmp_path}-state")


@pytest.fixture(autouse=True, scope="module")
def room_for_compiled_code():
    """Each compiled function keeps many memory maps, and Linux allows a process 65,530."""
    maps = Path("/proc/self/maps")
    if maps.exists() and maps.read_bytes().count(b"\n") > 40_000:
        jax.clear_caches()
        gc.collect()


@pytest.fixture
def cli(monkeypatch, capsys):
    return partial(command_line, monkeypatch, capsys)
