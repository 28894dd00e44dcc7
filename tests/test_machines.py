"""What a machine does to a run: closed terminals, limits, damaged caches and Windows' rules."""

import os
import pickle
import signal
import socket
import subprocess
import sys
import zlib
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from queue import SimpleQueue
from threading import Timer
from types import SimpleNamespace

import jax
import numpy as np
import probes
import psutil
import pytest
from helpers import PROBES, SPARRING, last_policy, metrics, train, wait_until
from plain_games import EXAMPLES

import sparring
from sparring import SparringError
from sparring.runtime import caches, memory
from sparring.runtime.children import Child
from sparring.runtime.devices import default_threads, devices
from sparring.storage import files
from sparring.training.distributed.launcher import LostTeammateError, _explanation
from sparring.training.distributed.places import Place, free_address
from sparring.training.distributed.rendezvous import meet
from sparring.training.runs.folder import RunFolder
from sparring.training.signals import deferring_signals

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="it needs Linux")


def unread_pipe():
    reading, writing = os.pipe()
    os.close(reading)
    return os.fdopen(writing, "w", buffering=1)


@pytest.mark.long
@on_linux
def test_a_run_with_a_talkative_worker_saves_when_its_terminal_closes():
    talker = "class Talker(Drift):\n def step(self, a): print(a); return super().step(a)"
    Path("game.py").write_text(PROBES.read_text() + talker)
    words = "game.py:Talker steps=10000000 parallel_games=4 log.every=40 game.workers=1"
    words += " agent.replay_size=2000 agent.network.hidden=32 log.curve=false --out run"
    screen, terminal = os.openpty()
    process = subprocess.Popen(
        [*SPARRING, "train", *words.split()],
        stdout=terminal,
        stderr=terminal,
        start_new_session=True,
        env=os.environ | {"TERM": "xterm"},
    )
    os.close(terminal)
    try:
        while not (Path("run/metrics.jsonl").exists() and Path("run/metrics.jsonl").read_text()):
            os.read(screen, 4096)
        os.close(screen)
        wait_until(lambda: Path("run/metrics.jsonl").read_text().count("\n") > 20, 30)
        os.killpg(process.pid, signal.SIGHUP)  # as the shell does
        assert process.wait(60) == -signal.SIGHUP
    finally:
        process.kill()
    assert max(RunFolder(Path("run")).checkpoints.by_step()) >= metrics("run")[-1]["step"] > 800


@on_linux
def test_nohup_is_respected():
    earlier, stops = signal.signal(signal.SIGHUP, signal.SIG_IGN), []
    try:
        with deferring_signals(lambda: stops.append(True)):
            signal.raise_signal(signal.SIGHUP)
    finally:
        signal.signal(signal.SIGHUP, earlier)
    assert not stops


@pytest.mark.parametrize("fate", ["unread", "closed", "missing"])
def test_training_outlives_its_output(fate, monkeypatch):
    with unread_pipe() as output, unread_pipe() as errors, monkeypatch.context() as patch:
        for name, stream in {"stdout": output, "stderr": errors}.items():
            patch.setattr(sys, name, None if fate == "missing" else stream)
            if fate == "closed":
                stream.close()
        assert train(probes.Drift, "run", callback=print, steps=100).finished
        assert train(probes.Drift, "run", steps=100).finished  # which gives a notice
        assert sys.stdout in (output, None)


def test_a_command_is_silent_when_its_reader_has_left():
    with unread_pipe() as output:
        ended = subprocess.run([*SPARRING, "list"], stdout=output, stderr=subprocess.PIPE)
    assert (ended.returncode, ended.stderr) == (0, b"")


def test_a_child_is_asked_to_stop_over_its_line_and_writes_utf_8(monkeypatch):
    def work(ask):
        stops = SimpleQueue()
        signal.signal(signal.SIGTERM, lambda *_: stops.put("saved"))
        ask("ready")
        print("é")
        return stops.get(timeout=30)

    monkeypatch.setattr(subprocess.Popen, "terminate", subprocess.Popen.kill)  # as on Windows
    with Path("log").open("wb") as log:
        child = Child(work, {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}, log)
    assert child.result(lambda _: Timer(0.2, child.stop).start()) == "saved"
    assert Path("log").read_text("utf-8") == "é\n"


def test_a_reader_delays_a_replacement_and_cannot_fail_a_run(monkeypatch):
    refusals, replace, unlink = [PermissionError(13, "In use")] * 2, Path.replace, Path.unlink

    def replace_unless_read(source, target):
        if refusals:
            raise refusals.pop()
        return replace(source, target)

    def unlink_unless_read(path, **options):
        if path.name == f"step-{0:013d}.safetensors":
            raise PermissionError(13, "In use")
        unlink(path, **options)

    monkeypatch.setattr(files, "_SECONDS_FOR_A_READER", 5)
    monkeypatch.setattr(Path, "replace", replace_unless_read)
    monkeypatch.setattr(Path, "unlink", unlink_unless_read)
    assert train(probes.Drift, "run", steps=100, checkpoint={"keep": 1}).finished
    assert not refusals and list(RunFolder(Path("run")).checkpoints.by_step()) == [100, 0]


def test_several_processes_are_refused_on_windows(monkeypatch):
    monkeypatch.setattr("sparring.config.refusals.sys", SimpleNamespace(platform="win32"))
    with pytest.raises(SparringError, match="processes on Windows"):
        train(probes.Drift, "run", processes=2)


def test_a_cut_entry_leaves_the_cache_of_jax():
    jax.jit(lambda x: x + 1)(0)
    real = min(caches.cache_folder("jax").glob("*-cache"), key=os.path.getmtime).read_bytes()
    for _ in range(2):  # before and after there is a stamp
        for name, data in {"whole": real, "cut": real[:-9], "empty": b""}.items():
            Path(f"{name}-cache").write_bytes(data)
        caches.heal_jax_cache(Path())
        assert list(Path().glob("*-cache")) == [Path("whole-cache")]
    Path("old-cache").write_bytes(zlib.compress(b"not read again")[:-1])
    os.utime("old-cache", (1, 1))
    caches.heal_jax_cache(Path())
    assert Path("old-cache").exists()


def test_a_cut_entry_leaves_the_cache_of_numba():
    (folder := Path("games")).mkdir()
    whole = pickle.dumps("code")
    for name, data in {"a.nbi": whole, "a.1.nbc": whole[:-3], "b.nbi": b""}.items():
        (folder / name).write_bytes(data)
    caches.heal_numba_cache(Path())
    assert list(folder.iterdir()) == [folder / "a.nbi"]


@on_linux
def test_the_memory_guard_sees_ulimit():
    process = psutil.Process()
    earlier = process.rlimit(psutil.RLIMIT_AS)
    process.rlimit(psutil.RLIMIT_AS, (process.memory_info().vms + 300_000_000, earlier[1]))
    try:
        memory.require_memory(10**8, "This", "")
        with pytest.raises(SparringError, match=r"0\.3 GB is available under .* ulimit"):
            memory.require_memory(10**9, "This", "")
    finally:
        process.rlimit(psutil.RLIMIT_AS, earlier)


VERSION_1 = {"limit_in_bytes": 5e8, "usage_in_bytes": 4e8, "stat": "total_inactive_file 200000000"}
VERSION_2 = {"max": 5e8, "current": 4e8, "stat": "anon 7\ninactive_file 200000000"}


@pytest.mark.parametrize(
    ("own", "groups"),
    [
        ("0::/", {"": VERSION_2}),
        ("0::/job/task", {"job": VERSION_2, "job/task": VERSION_2 | {"max": "max"}}),
        ("5:cpu:/\n4:memory:/docker/hidden\n0::/", {"memory": VERSION_1}),
    ],
)
def test_the_memory_guard_sees_a_container(own, groups, monkeypatch):
    Path("own").write_text(own)
    for group, figures in groups.items():
        Path("all", group).mkdir(parents=True)
        for name, x in figures.items():
            Path("all", group, f"memory.{name}").write_text(x if isinstance(x, str) else f"{x:.0f}")
    monkeypatch.setattr(memory, "_OWN_GROUPS", Path("own"))
    monkeypatch.setattr(memory, "_ALL_GROUPS", Path("all"))
    memory.require_memory(300_000_000, "This", "")
    with pytest.raises(SparringError, match=r"0\.3 GB is available under .* container"):
        memory.require_memory(300_000_001, "This", "")


@on_linux
def test_processes_meet_where_the_other_machines_come_in(monkeypatch):
    # To process 0 and its neighbour the name means one address, and to the third another.
    names = {"node": "127.0.1.1", "node-from-afar": "127.0.0.2"}
    monkeypatch.setattr(socket, "gethostbyname", lambda name: names.get(name, name))
    port = Place(free_address(), 0).host_and_port[1]
    places = [Place(f"{name}:{port}", rank, wait=20) for rank, name in enumerate(["node", *names])]
    with ThreadPoolExecutor(2) as threads:
        others = [threads.submit(meet, place, 3) for place in places[1:]]
        assert meet(places[0], 3) == ("127.0.0.2", "127.0.0.2")
        with socket.create_server(("127.0.0.2", port)):  # as JAX does
            assert [other.result()[0] for other in others] == ["127.0.0.2"] * 2


def test_only_a_process_of_our_own_is_kept_off_the_gpu(monkeypatch):
    def platforms(_ask):
        from sparring.runtime import devices as runtime

        runtime.devices("cpu")
        return runtime.jax.config.jax_platforms

    monkeypatch.delenv("JAX_PLATFORMS", raising=False)
    assert Child(platforms).result() == "cpu"
    earlier = jax.config.jax_platforms
    monkeypatch.setattr("sparring.runtime.devices.backends_are_initialized", lambda: False)
    assert devices("cpu") and jax.config.jax_platforms == earlier


def test_what_nccl_says_reaches_the_user():
    error, warning = "NCCL operation failed: invalid usage", "NCCL WARN Duplicate GPU detected"
    (result := Future()).set_exception(LostTeammateError(error))
    child = SimpleNamespace(library_output=f"NCCL version 2\n{warning}\n")
    message = str(_explanation([Place("a:1", 0)], [child], [result], set(), False, Path("run")))
    assert message.splitlines()[1:3] == [error, warning]


@pytest.mark.long
def test_a_run_has_its_own_threads_and_klents_bits_do_not_depend_on_them():
    usual, game = default_threads(), f"{EXAMPLES}/othello.py:Othello"
    settings = {"game": {"options": {"size": 4}}, "steps": 400, "parallel_games": 8, "quiet": True}
    settings["agent"] = {
        "kind": "klent",
        "lone_threads": True,
        "rollout_steps": 8,
        "batch_size": 16,
    }
    settings["eval"] = {"episodes": 2, "simulations": 0}
    seen = []
    for threads in (1, 3):
        follow = lambda _: seen.append(default_threads())  # noqa: E731
        sparring.train(game, f"run-{threads}", threads=threads, callback=follow, **settings)
    assert set(seen) == {1, 3} and default_threads() == usual
    np.testing.assert_array_equal(*(last_policy(f"run-{n}").arrays.weights for n in (1, 3)))
