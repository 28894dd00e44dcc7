"""Runs that earlier versions left: each opens, plays as it did, and goes on as it would have."""

import json
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import DATA, PROBES, in_new_process, metrics

import sparring
from sparring.config.parsing import parse_settings
from sparring.schema.settings import flatten
from sparring.storage.run_files import newest_checkpoint

STORED_RUNS = sorted(path.parent for path in DATA.glob("format-?/*/config.toml"))
RELEASED = [run for run in STORED_RUNS if run.name not in ("pacman", "taxi")]  # those are older
MAKER = runpy.run_path(str(DATA / "make_stored_runs.py"))

RESUME_ALL = """
import runpy, sys, sparring
maker = runpy.run_path(sys.argv[1])
for folder in sys.argv[2:]:
    name = folder.rpartition("/")[2]
    game, network = maker["code_of"](name)
    code = {"agent.network": network} if network else {}
    if name == "bot-teacher":
        code["teacher"] = maker["settings_of"](name)["teacher"]
    if name == "table-as-image":  # version 1 kept a list for this tuple
        code["game.options.lanes"] = (0, 1)
    sparring.resume(folder, quiet=True, **game, **code)
"""

pytestmark = pytest.mark.xdist_group("stored")
each_stored_run = pytest.mark.parametrize(
    "stored", STORED_RUNS, ids=lambda path: f"{path.parent.name}/{path.name}"
)


@pytest.fixture(scope="module")
def resumed(tmp_path_factory):
    """All in one new process, since they have a thread count of their own."""
    root = tmp_path_factory.mktemp("stored")
    copies = {run: shutil.copytree(run, root / run.relative_to(DATA)) for run in STORED_RUNS}
    words = [DATA / "make_stored_runs.py", *(copy.as_posix() for copy in copies.values())]
    command = [sys.executable, "-c", RESUME_ALL, *words]
    result = subprocess.run(command, capture_output=True, text=True, cwd=PROBES.parent)
    assert result.returncode == 0, result.stderr
    assert result.stderr.count("Resuming from step") == len(copies)
    assert "inexact" not in result.stderr and "The game" not in result.stderr, result.stderr
    return copies


def expected_of(stored):
    return json.loads((stored / "expected.json").read_text())


def shown(run, stored):
    """Return which numbers were recorded of a stored run, and those of the last policy in `run`."""
    expected, (_, network) = expected_of(stored), MAKER["code_of"](stored.name)
    policy = sparring.load(run / "last.safetensors", network=network)
    (kind,) = expected.keys() & {"values", "probabilities"}
    return kind, getattr(policy, kind)(expected["observation"])


@each_stored_run
def test_it_plays_as_it_did(stored):
    kind, numbers = shown(stored, stored)
    assert numbers == pytest.approx(expected_of(stored)[kind], rel=1e-4, abs=1e-4)


@pytest.mark.long
@each_stored_run
def test_it_goes_on_as_it_would_have(stored, resumed):
    expected, (game, network) = expected_of(stored), MAKER["code_of"](stored.name)
    before, after = metrics(stored), metrics(run := resumed[stored])
    assert after[: len(before)] == before and len(after) > len(before)
    assert sparring.evaluate(run, episodes=2, network=network, **game)["episodes"] == 2
    assert shown(run, stored)[1] == pytest.approx(expected["resumed"], rel=1e-4, abs=1e-6)


@pytest.mark.long
def test_a_policy_with_a_table_of_moves_meets_and_teaches_one_that_scores_parts():
    stored, (game, _) = DATA / "format-2/alphazero", MAKER["code_of"]("alphazero")
    small = {"steps": 8, "agent.network.hidden": [4], "agent.simulations": 2, "eval.episodes": 2}
    new = sparring.train(game["game"], "new", quiet=True, **small)
    assert new.policy().spec.has_slots and not sparring.load(stored).spec.has_slots
    for pair in ([stored, new.folder], [new.folder, stored]):
        result = sparring.arena(game["game"], [f"{each}@sims=2" for each in pair], games=4)
        assert sum(player["win_share"] for player in result["players"]) == 1
    student = sparring.train(game["game"], "student", quiet=True, teacher=stored, **small)
    assert student.policy().spec.encoding == sparring.load(stored).spec.encoding


@pytest.mark.parametrize("stored", RELEASED, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_no_default_reaches_it(stored):
    """Or a new default would change how it goes on."""
    table = newest_checkpoint(stored, with_arrays=False)["settings"]
    groups = ("agent.", "game.")
    filled = flatten(parse_settings(table).to_dict()).keys() - flatten(table).keys()
    assert not {key for key in filled if key.startswith(groups) or "." not in key}


@pytest.mark.long
def test_a_run_that_stopped_in_its_teachers_stage_goes_on():
    run = shutil.copytree(DATA / "format-2-teacher-stage", "run")
    assert not (Path(run) / "checkpoints").exists()
    result = in_new_process("resume", run)
    assert result.returncode == 0 and "Resuming from step" in result.stderr, result.stderr
    teacher = sparring.load(Path(run) / "teacher.safetensors")
    assert teacher.members[0].model.architecture.settings.hidden == (2,)
