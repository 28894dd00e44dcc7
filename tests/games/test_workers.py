import subprocess
import sys
import time
from contextlib import suppress

import probes
import psutil
import pytest
from helpers import PROBES, assert_same_run, last_policy, metrics, stop_at, train

import sparring


def workers_of(process):
    found = []
    for child in process.children(recursive=True):
        with suppress(psutil.NoSuchProcess):  # an earlier test's, which is just ending
            if "popen_loky" in " ".join(child.cmdline()):
                found.append(child)
    return found


@pytest.mark.long
def test_workers_change_nothing_and_may_come_at_a_resume():
    train(probes.Drift, "alone")
    train(probes.Drift, "shared", callback=stop_at(300))
    train(probes.Drift, "shared", game={"workers": 3})
    assert_same_run("alone", "shared")
    assert not workers_of(psutil.Process())


@pytest.mark.long
@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("dies", r"worker 0 \(process \d+\) died with status 7"),
        ("stalls", r"worker 0 \(process \d+\) gave no answer in 2 seconds"),
        ("raises", r"worker 0 .*KeyError"),
    ],
)
def test_a_failing_worker_is_named_and_none_is_left(fault, message):
    timeout = 2 if fault == "stalls" else 60  # on a busy machine a sound answer can take seconds
    with pytest.raises(sparring.SparringError, match=message):
        sparring.check_game(probes.Faulty, options={"fault": fault}, workers=2, timeout=timeout)
    assert not workers_of(psutil.Process())


@pytest.mark.long
def test_a_stuck_worker_leaves_with_a_killed_parent():
    call = f"check_game(r'{PROBES}:Faulty', options=dict(fault='stalls'), workers=1)"
    parent = subprocess.Popen([sys.executable, "-c", f"import sparring; sparring.{call}"])
    deadline = time.monotonic() + 60
    while not (workers := workers_of(psutil.Process(parent.pid))) and time.monotonic() < deadline:
        time.sleep(0.1)
    time.sleep(3)
    parent.kill()
    parent.wait()
    (worker,) = workers
    while time.monotonic() < deadline and worker.is_running() and worker.status() != "zombie":
        time.sleep(0.1)
    assert time.monotonic() < deadline


@pytest.mark.long
def test_a_script_needs_no_main_guard_for_workers(tmp_path):
    (tmp_path / "script.py").write_text(
        PROBES.read_text()
        + "import sparring\n"
        + "sparring.train(Drift, 'run', steps=200, game={'workers': 2}, eval={'episodes': 2})\n"
    )
    subprocess.run([sys.executable, "script.py"], check=True, timeout=300)
    assert last_policy("run").step == metrics("run")[-1]["step"] == 200
