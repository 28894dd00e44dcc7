"""Against a real cluster of two nodes, on loopback."""

import shutil
import socket
import subprocess
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from helpers import PROBES, SPARRING, assert_listens_on_loopback, assert_same_run, wait_until
from ray_nodes import kill_with_children, two_nodes

from sparring.training.runs.folder import RunFolder

GAME = """
import time
from pathlib import Path
import probes

class Slow(probes.Drift):
    def step(self, action):
        time.sleep(float(Path(__file__).with_name("pause.txt").read_text()))
        return super().step(action)
"""
SETTINGS = ["steps=2000", "parallel_games=4", "eval.episodes=2", "log.curve=false"]


@pytest.fixture
def cluster():
    with two_nodes() as nodes:
        yield nodes


def has_saved(run):
    return max(RunFolder(Path(run)).checkpoints.by_step(), default=0) >= 200


@pytest.mark.long
def test_a_run_over_both_nodes_and_a_sweep_that_loses_one(cluster):
    Path("maze.lay").write_text("%%%%%%\n%P..G%\n%....%\n%%%%%%\n")
    team = cluster.sparring(
        "train", "pacman", "game.layout=maze.lay", *SETTINGS, "--processes", "2"
    )
    assert team.wait(200) == 0, team.stderr.read()
    (run,) = Path("runs").iterdir()
    assert has_saved(run) and has_saved(run / "process-1")

    Path("mine").mkdir()
    shutil.copy(PROBES, "mine")
    Path("mine/slow.py").write_text(GAME)
    Path("mine/pause.txt").write_text("0.002")
    Path("mine/private.py").write_text("secret = 1")
    words = ["mine/slow.py:Slow", *SETTINGS, "checkpoint.seconds=0.2", "--carry", "mine/pause.txt"]
    sweep = cluster.sparring("sweep", *words, "--seeds", "2", "--out", "sweep")

    def run_on_second_node():
        held = (
            f.path for p in cluster.second_node.children(recursive=True) for f in p.open_files()
        )
        with suppress(psutil.Error):
            return next((Path(f).parent for f in held if Path(f).match("seed-*/.lock")), None)

    wait_until(run_on_second_node)
    lost = run_on_second_node()
    wait_until(lambda: has_saved(lost) and Path("sweep/logs/seed-1.txt").exists())
    shutil.rmtree("mine")  # the nodes have only what was carried
    assert_listens_on_loopback([psutil.Process(sweep.pid)], at_least=1)
    kill_with_children(cluster.second_node)
    assert sweep.wait(200) == 0, sweep.stderr.read()
    assert "Resuming from step" in Path(f"sweep/logs/{lost.name}.txt").read_text()
    carried = {path.name for path in Path("sweep/carried").rglob("*.*")}
    assert {"slow.py", "probes.py", "pause.txt"} <= carried and "private.py" not in carried
    subprocess.run([*SPARRING, "train", lost / "config.toml", "--out", "alone"], check=True)
    assert_same_run(lost, "alone")


@pytest.mark.parametrize("command", ["sweep", "train"])
def test_an_unreachable_cluster_is_named(command, cli):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        status, _, errors = cli(command, "cartpole", "--ray", address)
    assert status == 2 and f"Cannot reach the Ray cluster at {address}" in errors
    assert not Path("runs").exists()
