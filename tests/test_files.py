"""Policy files and the stored formats."""

from pathlib import Path

import numpy as np
import probes
import pytest
from helpers import PROBES, train
from safetensors.numpy import save_file

import sparring
from sparring import SparringError
from sparring.storage.archive import ArchiveFormat
from sparring.storage.run_files import POLICY_FORMAT


@pytest.fixture
def policy_file():
    return train(probes.Drift, "run").folder / "best.safetensors"


def test_five_saves_and_loads_change_no_byte(policy_file):
    original = policy_file.read_bytes()
    for _ in range(5):
        sparring.load(policy_file).save(policy_file)
    assert policy_file.read_bytes() == original


def test_a_flipped_bit_is_noticed_wherever_it_is(policy_file):
    original = policy_file.read_bytes()
    for place in range(0, len(original), 23):
        data = bytearray(original)
        data[place] ^= 1
        policy_file.write_bytes(data)
        with pytest.raises(SparringError, match=r"best\.safetensors"):
            sparring.load(policy_file)


def test_foreign_files_are_refused(policy_file):
    save_file({"weight": np.zeros(3)}, "other.safetensors")
    Path("notes.txt").write_text("hello")
    for file in ("other.safetensors", "notes.txt", next(Path("run/checkpoints").iterdir())):
        with pytest.raises(SparringError, match="not a Sparring policy"):
            sparring.load(file)


def test_a_newer_format_is_refused_by_name(policy_file):
    ArchiveFormat("policy", (print,) * 98).write(policy_file, POLICY_FORMAT.read(policy_file))
    with pytest.raises(SparringError, match="policy format version 99"):
        sparring.load(policy_file)


@pytest.mark.parametrize("game", ["{folder}/trap.py:Drift", "gym:trap:Drift-v0"])
def test_a_bare_policy_file_runs_no_code(policy_file, tmp_path, monkeypatch, game):
    Path("trap.py").write_text("open('sprung', 'w').close()")
    monkeypatch.syspath_prepend(tmp_path)
    state = POLICY_FORMAT.read(policy_file)
    state["game"]["id"] = game.format(folder=tmp_path)
    POLICY_FORMAT.write(policy_file, state)
    assert sparring.load(policy_file).act([0, 0]) in (0, 1)
    with pytest.raises(SparringError, match=r"game\.id="):
        sparring.evaluate(policy_file)
    assert sparring.evaluate(policy_file, game=f"{PROBES}:Drift", episodes=2)["episodes"] == 2
    assert not Path("sprung").exists()


def test_a_run_folder_imports_its_game_and_says_so(capsys):
    train(f"{PROBES}:Drift", "run")
    assert sparring.evaluate("run", episodes=2)["episodes"] == 2
    assert f"Importing the game {PROBES}:Drift" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("observation", "mask", "message"),
    [
        ([1, 2, 3], None, "shape"),
        ([1, np.nan], None, "NaN"),
        ([1, 2], [0, 0], "no action"),
        ([1, 2], [1], "mask has shape"),
    ],
)
def test_a_policy_refuses_bad_input(policy_file, observation, mask, message):
    with pytest.raises(SparringError, match=message):
        sparring.load(policy_file).act(observation, mask)
