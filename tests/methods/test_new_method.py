"""A new method is one folder, here `toy_method/`, and one line in the registry."""

import os
from functools import partial
from pathlib import Path

import board_games
import probes
import pytest
from helpers import PROBES, assert_same_run, stop_at

import sparring
from sparring.methods.registry import METHODS
from sparring.schema.settings import merge

REGISTRATION = """
from sparring.methods.registry import METHODS
from sparring.methods.registry import Method
from toy_method.settings import ToySettings

METHODS["toy"] = Method(ToySettings, "toy_method.learner:Toy")
"""
TOY = {"agent": {"kind": "toy", "gamma": 0.9, "learning_rate": 0.01}, "log.curve": False}

pytestmark = pytest.mark.xdist_group("toy")


@pytest.fixture(autouse=True)
def registered(tmp_path_factory, monkeypatch):
    """Also in the processes of a sweep."""
    site = tmp_path_factory.mktemp("site")
    (site / "sitecustomize.py").write_text(REGISTRATION)
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(map(str, (site, PROBES.parent))))
    exec(REGISTRATION, {})
    yield
    del METHODS["toy"]


def resumed_exactly(game, **settings):
    run = partial(sparring.train, game, quiet=True, **merge(TOY, settings))
    run("broken", callback=stop_at(700))
    assert_same_run(run("broken"), whole := run("unbroken"))
    return whole


@pytest.mark.long
def test_it_trains_alone(cli):
    assert resumed_exactly(probes.Gate).best_score == 100
    assert "One-step Q-learning" in cli("list")[1]


@pytest.mark.long
def test_it_trains_in_a_league():
    resumed_exactly(board_games.Race, league={"learners": [{"name": "a"}, {"name": "b"}]})
    for name in "ab":
        learner = sparring.load(f"unbroken/learners/{name}.safetensors")
        assert [learner.act(pile) for pile in (2, 4, 5)] == [2, 1, 2]


@pytest.mark.long
def test_it_trains_in_a_sequence_of_tasks():
    tasks = {"tasks": [{}, {}], "strategy": "boundary", "samples": 32}
    report = resumed_exactly(probes.Gate, continual=tasks).continual
    assert report["matrix"] == [[100, 100]] * 2 and len(report["consolidations"]) == 1


@pytest.mark.long
def test_it_trains_in_a_sweep(cli):
    words = ["agent.kind=toy", "agent.learning_rate=0.01", "log.curve=false"]
    status, _, errors = cli("sweep", f"{PROBES}:Gate", *words, "--seeds", 2, "--out", "study")
    assert status == 0, errors
    runs = [path.parent for path in Path("study").rglob("best.safetensors")]
    assert [sparring.evaluate(run, episodes=2)["return"]["mean"] for run in runs] == [100, 100]
