import json
import shutil
import signal
import subprocess
import tomllib
from pathlib import Path

import pytest
from helpers import (
    DATA,
    PROBES,
    SMALL,
    SPARRING,
    assert_same_run,
    contents,
    in_new_process,
    wait_until,
)

import sparring
from sparring.cli.arguments import read_choices
from sparring.config.parsing import parse_settings
from sparring.config.recipes import RECIPES, table_for
from sparring.config.request import request_for
from sparring.experiments.portable_settings import given_settings
from sparring.experiments.sweeps.plan import folder_name
from sparring.schema.settings import merge

FRAGILE = """
import os, time
import probes

class Fragile(probes.Steady):
    def __init__(self, fate="well", reward=1.0, pause=0):
        super().__init__(reward=reward)
        self.fate, self.pause = fate, pause

    def step(self, action):
        time.sleep(self.pause)
        if self.fate != "well" and not os.path.exists("mended"):
            os.abort() if self.fate == "crash" else 1 / 0
        return super().step(action)
"""


@pytest.fixture
def fragile():
    shutil.copy(PROBES, "probes.py")
    Path("fragile.py").write_text(FRAGILE)
    return "fragile.py:Fragile"


@pytest.mark.long
def test_failed_runs_stop_no_other_and_the_same_call_finishes_them(fragile):
    grid = {"game.options.fate": ["crash", "error", "well"]}
    first = sparring.sweep(fragile, "sweep", seeds=1, grid=grid, **SMALL)
    crashed, raised = (first.failures[f"game.options.fate-{x}/seed-0"] for x in ("crash", "error"))
    assert "SIGABRT" in crashed and "ZeroDivisionError" in raised
    assert first.runs == [Path("sweep/game.options.fate-well/seed-0")]
    before = contents(first.runs[0])

    Path("mended").touch()
    second = sparring.sweep(fragile, "sweep", seeds=1, grid=grid, **SMALL)
    assert not second.failures and len(second.runs) == 3 and contents(first.runs[0]) == before
    assert [row["scores"] for row in second.results] == [[5]] * 3
    with pytest.raises(sparring.SparringError, match=r"different sweep:\n  agent.gamma is"):
        sparring.sweep(fragile, "sweep", grid=grid, **merge(SMALL, {"agent.gamma": 0.5}))


@pytest.mark.long
def test_a_stopped_sweep_goes_on_and_its_runs_equal_their_configs_trained_alone():
    words = ["sweep", "pacman", "steps=64000", "eval.episodes=8", "log.curve=false", "seed=4"]
    words += ["--seeds", "2", "--out", "sweep"]
    process = subprocess.Popen([*SPARRING, *words], stderr=subprocess.PIPE, text=True)
    log = Path("sweep/seed-4/metrics.jsonl")
    wait_until(lambda: log.exists() and log.stat().st_size)
    process.send_signal(signal.SIGTERM)
    assert "Stopped and saved" in process.communicate(timeout=60)[1]
    assert process.returncode == -signal.SIGTERM

    again = in_new_process(*words)
    assert "seed-4: resuming" in again.stderr and "2 runs finished" in again.stdout
    assert in_new_process("train", "sweep/seed-4/config.toml", "--out", "alone").returncode == 0
    assert_same_run("sweep/seed-4", "alone")
    assert len({path.read_bytes() for path in Path("sweep").glob("*/last.safetensors")}) == 2


@pytest.mark.long
def test_a_stored_search_goes_on_prunes_and_checks_its_best_on_fresh_seeds(fragile):
    # Its five trials have been drawn: four good rewards, and then a poor one.
    shutil.copytree(DATA / "format-1/search", "search")
    search = {"game.options.reward": "0.0..9.0", "agent.network.hidden": [[8], [8, 8]]}
    settings = merge(SMALL, {"game.options.pause": 0.002})
    done = sparring.sweep(fragile, "search", search=search, trials=6, seeds=1, **settings)
    assert not done.failures and Path("search/trial-004/pruned").exists()
    assert Path("search/trial-004") not in done.runs
    drawn = json.loads(Path("search/sweep.json").read_text())["trials"]
    assert len(drawn) == 6 and drawn[5] not in drawn[:5]

    best = max(float(f"{trial['game.options.reward']:.4g}") for trial in drawn)
    assert done.best["game.options.reward"] == best
    assert done.results[0]["scores"] == [pytest.approx(5 * best)]
    (checked,) = Path("search").glob("check-*/seed-*")
    assert checked.name == "seed-1"
    recipe = parse_settings(table_for(done.recipe))
    assert recipe.game.options["reward"] == best
    config = tomllib.loads((checked / "config.toml").read_text())
    assert list(recipe.agent.network.hidden) == config["agent"]["network"]["hidden"]


@pytest.mark.parametrize("recipe", RECIPES)
def test_what_is_carried_of_a_recipe_means_the_same(recipe):
    request = request_for(table_for(recipe), {"agent.learning_rate.end": 1e-6})
    assert parse_settings(given_settings(request)).to_dict() == request.settings.to_dict()


def test_choices_on_the_command_line():
    words = ["a=1, 2.5,x", "b=[64],[128,64]", "c=1e-4..1e-2:log", "d=../a.lay", "e={x=1,y=2},3"]
    assert read_choices(words) == {
        "a": [1, 2.5, "x"],
        "b": [[64], [128, 64]],
        "c": "1e-4..1e-2:log",
        "d": ["../a.lay"],
        "e": [{"x": 1, "y": 2}, 3],
    }


def test_folder_names_stay_inside_the_sweep_and_apart():
    values = ["a/b", "a-b", "A-b", "../..", "a b", "é", "ü", "x" * 300, "x" * 301, [1, 2], "1,2"]
    names = {folder_name({"key": value}) for value in values}
    assert len(names) == len(values) and all(Path(n).name == n and len(n) < 100 for n in names)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--grid agent.gama=0.9,0.8", "Did you mean agent.gamma?"),
        ("--grid agent.gamma=0.9,7", "This is about agent.gamma=7"),
        ("--grid agent.gamma=0.9,0.9", "listed twice"),
        ("--grid agent.gamma=", "a list of values"),
        ("--grid seed=1,2", "--seeds N"),
        ("agent.gamma=0.9,0.8", "--grid key=a,b"),
        ("--search agent.gamma=0.9..1.1", "This is about agent.gamma=1.1"),
        ("--search agent.gamma=0..1:log", "above 0 for :log"),
        ("--search agent.gamma=a..b", "LOW..HIGH"),
        ("--search agent.gamma=0.5..0.9 --grid steps=9,10", "a grid or a search"),
        ("--trials 5", "trials is for a search"),
        ("--seeds 0", "sweep.seeds = 0"),
        ("--seeds 9000 --grid steps=9,10", "the limit is 10,000"),
        ("--jobs 0", "jobs = 0"),
        ("--ray auto", "should be HOST:PORT"),
    ],
)
def test_mistakes_are_refused_before_anything_is_made(words, cause, cli):
    status, _, errors = cli("sweep", "cartpole", *words.split())
    assert status == 2 and cause in errors and not Path("runs").exists()


def test_a_recipe_can_hold_its_sweep(cli):
    Path("mine.toml").write_text('game.id = "pacman"\n[sweep.grid]\nagent.gamma = [0.9, 7]\n')
    assert "This is about agent.gamma=7" in cli("sweep", "mine.toml")[2]
    assert "sparring sweep" in cli("train", "mine.toml")[2]
