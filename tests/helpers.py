import json
import subprocess
import sys
import time
from ipaddress import ip_address
from pathlib import Path

import numpy as np

import sparring
from sparring.cli.main import main
from sparring.schema.settings import merge

DATA = Path(__file__).parent / "data"
PROBES = Path(__file__).parent / "probes.py"
SPARRING = [sys.executable, "-m", "sparring"]

SMALL = {
    "steps": 600,
    "parallel_games": 4,
    "agent": {"batch_size": 32, "updates": 2, "learn_every": 8, "network": {"hidden": [32]}},
    "eval": {"episodes": 4},
    "log": {"curve": False},
}


def train(what, out, **settings):
    """A small, quiet run."""
    return sparring.train(what, out, quiet=True, **merge(SMALL, settings))


def train_dqn(what, out, **settings):
    """The same, for a game whose default is another method."""
    return train(what, out, **merge({"agent.kind": "dqn"}, settings))


def train_bdpi(what, out, **settings):
    small = merge(SMALL, {"agent": {"kind": "bdpi", "critics": 2, "learn_every": 4}})
    del small["agent"]["updates"]
    return sparring.train(what, out, quiet=True, **merge(small, settings))


def train_actor_critic(what, out, **settings):
    """PPO, unless the settings say otherwise."""
    agent = {"kind": "ppo", "rollout_steps": 8, "network": {"hidden": [32]}}
    return sparring.train(what, out, quiet=True, **merge(SMALL | {"agent": agent}, settings))


def stop_at(step):
    return lambda progress: progress.stop() if progress.step >= step else None


def last_policy(folder):
    return sparring.load(Path(folder) / "last.safetensors")


def metrics(folder):
    """The log without its wall-clock times."""
    lines = map(json.loads, (Path(folder) / "metrics.jsonl").read_text().splitlines())
    return [{key: value for key, value in line.items() if key != "seconds"} for line in lines]


def assert_same_run(one, other):
    for name in ("last.safetensors", "best.safetensors", "episodes.csv"):
        assert (Path(one) / name).read_bytes() == (Path(other) / name).read_bytes(), name
    assert metrics(one) == metrics(other)


def contents(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file() and path.name != ".lock")
    return {path: path.read_bytes() for path in files}


def in_new_process(*words):
    command = [*SPARRING, *map(str, words)]
    return subprocess.run(command, capture_output=True, text=True, timeout=300)


def command_line(monkeypatch, capsys, *words):
    """Run the command in this process, and return its status, output and errors."""
    monkeypatch.setattr(sys, "argv", ["sparring", *map(str, words)])
    status = 0
    try:
        main()
    except SystemExit as stop:
        status = stop.code
    return status, *capsys.readouterr()


def ints(*values):
    return np.array(values, np.int64)


def wait_until(holds, seconds=200):
    deadline = time.monotonic() + seconds
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def assert_listens_on_loopback(processes, at_least):
    sockets = [line for process in processes for line in process.net_connections()]
    hosts = [ip_address(line.laddr.ip) for line in sockets if line.status == "LISTEN"]
    assert len(hosts) >= at_least
    assert all((getattr(host, "ipv4_mapped", None) or host).is_loopback for host in hosts), hosts
