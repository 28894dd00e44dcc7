"""A run that was stopped ends as one that never was."""

import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import probes
import pytest
from helpers import SPARRING, assert_same_run, contents, in_new_process, metrics, stop_at, train
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.backend.event_processing.event_file_loader import LegacyEventFileLoader

import sparring
from sparring.config.recipes import RECIPES
from sparring.learning.schedules import Schedule
from sparring.methods.actor_critic.settings import PPOSettings

EVERY_FEATURE = {
    "frames": 3,
    "monte_carlo": 0.3,
    "noise": 0.1,
    "opening_moves": 5,
    "replay_size": 150,
    "target_update": "hard",
    "target_every": 7,
}
COMMANDS = {
    "pacman": ["pacman", "steps=76800", "agent.replay_size=20000", "eval.episodes=8"],
    "lunarlander": ["lunarlander", "steps=16000", "eval.episodes=1", "game.time_limit=150"],
}
COMMANDS["lunarlander"].append("log.curve=false")  # each process takes seconds to draw it


def checkpoints(folder):
    return sorted(Path(folder).glob("checkpoints/*.safetensors"))


def assert_tensorboard_matches_the_log(folder):
    steps = [line["step"] for line in metrics(folder)]
    reader = EventAccumulator(str(Path(folder) / "tensorboard")).Reload()
    assert [event.step for event in reader.Scalars("agent/epsilon")] == steps
    files = sorted(Path(folder).glob("tensorboard/*"))
    events = [event for file in files for event in LegacyEventFileLoader(str(file)).Load()]
    assert sorted(event.step for event in events if event.HasField("summary")) == steps


@pytest.mark.long
@pytest.mark.parametrize("game", COMMANDS)
def test_signals_and_kills_in_fresh_processes(game, tmp_path, cli):
    command = ["train", *COMMANDS[game], "--out"]
    assert cli(*command, "unbroken")[0] == 0
    log = tmp_path / "broken" / "metrics.jsonl"

    def has_logged(lines):
        return log.exists() and log.read_text().count("\n") >= lines

    def is_saving():
        return any((tmp_path / "broken").glob("checkpoints/.partial-*"))

    stops = [
        (signal.SIGINT, 60, lambda: has_logged(12)),
        (signal.SIGKILL, 60, lambda: has_logged(25)),  # after an evaluation that is not saved
        (signal.SIGTERM, 60, lambda: has_logged(35)),
        (signal.SIGKILL, 0.05, lambda: has_logged(45) and is_saving()),
    ]
    for number, seconds, is_time in stops:
        words = [*SPARRING, *command, "broken", f"checkpoint.seconds={seconds}"]
        process = subprocess.Popen(words, stderr=subprocess.PIPE, text=True)
        while process.poll() is None and not is_time():
            time.sleep(0.0005)
        process.send_signal(number)
        errors = process.communicate(timeout=120)[1]
        assert process.returncode == -number
        assert "Traceback" not in errors
        assert ("Stopped and saved" in errors) == (number != signal.SIGKILL)

    result = in_new_process("resume", "broken", "checkpoint.seconds=60")
    assert result.returncode == 0 and "Resuming from step" in result.stderr
    assert "inexact" not in result.stderr
    assert_same_run("unbroken", "broken")
    assert_tensorboard_matches_the_log("broken")
    assert len(checkpoints("broken")) == 2 and not list(tmp_path.rglob(".partial-*"))


@pytest.mark.parametrize(
    ("game", "more"),
    [
        ("pacman", {}),
        (probes.Strict, {}),
        (probes.Drift, {"sampling": "reward"}),
        (probes.Drift, {"sampling": "td-error", "members": 3, "learn_every": 3}),
        (probes.Drift, {"sampling": "td-error", "n_steps": "episode", "learn_every": 20}),
        ("maze", {"epsilon": 0, "sampling": "td-error"}),  # it loops, and so gets stuck
    ],
)
def test_five_stops_change_no_bit_and_no_setting(game, more):
    agent = EVERY_FEATURE | more
    unbroken = train(game, "unbroken", agent=agent)
    for step in (30, 130, 250, 370, 510):
        assert not train(game, "broken", agent=agent, callback=stop_at(step)).finished
    assert train(game, "broken", agent=agent).settings == unbroken.settings
    assert_same_run("unbroken", "broken")
    assert Path("broken/config.toml").read_text() == Path("unbroken/config.toml").read_text()


def test_evaluating_logging_and_saving_disturb_nothing():
    busy = {"eval": {"every": 20}, "log": {"histograms": True}, "checkpoint": {"seconds": 0.02}}
    train(probes.Drift, "busy", **busy)
    train(probes.Drift, "calm", eval={"every": 10**6}, log={"every": 10**6})
    assert Path("busy/last.safetensors").read_bytes() == Path("calm/last.safetensors").read_bytes()
    tags = EventAccumulator("busy/tensorboard").Reload().Tags()["histograms"]
    assert {"weights/head.weight", "gradients/hidden.0.weight"} <= set(tags)


def test_extending_with_the_old_horizon_holds_the_last_rate():
    train("gym:CartPole-v1", "run")
    before = metrics("run")
    sparring.resume("run", steps=1200, horizon=600, quiet=True, callback=stop_at(800))
    assert train("gym:CartPole-v1", "run").step == 1200  # the first command still fits the run
    added = metrics("run")[len(before) :]
    assert metrics("run")[: len(before)] == before
    assert {line["agent/learning_rate"] for line in added} == {before[-1]["agent/learning_rate"]}
    assert added[0]["agent/updates"] >= before[-1]["agent/updates"]
    sparring.train("run/config.toml", "again", quiet=True)
    assert_same_run("run", "again")


@pytest.mark.long
@pytest.mark.parametrize("damage", ["cut", "flip", "empty"])
def test_a_damaged_checkpoint_is_reported_and_the_one_before_used(damage, capsys):
    train(probes.Drift, "unbroken")
    for step in (200, 400):
        train(probes.Drift, "run", callback=stop_at(step))
    older, newer = checkpoints("run")
    data = bytearray(newer.read_bytes())
    data[-100] ^= 1
    newer.write_bytes({"cut": data[:-200], "flip": data, "empty": b""}[damage])
    train(probes.Drift, "run")
    errors = capsys.readouterr().err
    assert f"{newer} is damaged" in errors
    assert errors.endswith(f"Resuming from step {int(older.stem[5:])}\n")
    assert_same_run("unbroken", "run")
    assert_tensorboard_matches_the_log("run")


@pytest.mark.parametrize("loss", ["damaged", "no checkpoint"])
def test_a_run_without_a_usable_checkpoint_is_not_overwritten(loss):
    train(probes.Drift, "run")
    for checkpoint in checkpoints("run"):
        os.truncate(checkpoint, 100)
    if loss == "no checkpoint":
        shutil.rmtree("run/checkpoints")
    before = contents("run")
    with pytest.raises(sparring.SparringError, match=loss):
        train(probes.Drift, "run")
    assert contents("run") == before


@pytest.mark.long
def test_running_out_of_room_while_saving(cli):
    command = [
        "train",
        "pacman",
        "steps=6400",
        "eval.episodes=4",
        "agent.network.hidden=8",
        "--out",
    ]
    # The first checkpoint fits in 3 MB, and one with a replay in it does not.
    limited = "import resource as r; r.setrlimit(r.RLIMIT_FSIZE, (3_000_000,) * 2)"
    limited += "; from sparring.cli.main import main; main()"
    assert cli(*command, "unbroken")[0] == 0
    words = [sys.executable, "-c", limited, *command, "run", "checkpoint.seconds=0"]
    result = subprocess.run(words, capture_output=True, text=True)
    assert result.returncode == 2 and "Traceback" not in result.stderr
    assert "Cannot write run/checkpoints/" in result.stderr and "too large" in result.stderr
    assert cli(*command, "run", "checkpoint.seconds=60")[0] == 0
    assert_same_run("unbroken", "run")
    assert_tensorboard_matches_the_log("run")


@pytest.mark.long
def test_a_resume_keeps_its_thread_count():
    command = ["train", "gym:CartPole-v1", "steps=300", "log.curve=false", "--out", "run"]
    assert in_new_process(*command, "threads=3").returncode == 0
    assert in_new_process("resume", "run", "steps=400").returncode == 0
    assert "threads = 3" in Path("run/config.toml").read_text()
    assert "threads is 3 there, and 1 here" in in_new_process(*command, "threads=1").stderr


def test_a_run_goes_on_as_it_began_when_its_recipe_or_a_default_has_changed(monkeypatch):
    typed = {"steps": 256, "eval.episodes": 2, "log.curve": False, "quiet": True}
    sparring.train("cartpole-ppo", "unbroken", **typed)
    sparring.train("cartpole-ppo", "broken", callback=stop_at(128), **typed)
    Path("retuned.toml").write_text('game = "gym:CartPole-v1"\n[agent]\nkind = "ppo"\ngamma = 0.5')
    monkeypatch.setitem(RECIPES, "cartpole-ppo", Path("retuned.toml"))
    monkeypatch.setattr(PPOSettings, "usual", {"barrier": Schedule.constant(1)})
    with pytest.raises(sparring.SparringError, match=r"agent.gamma is .* there, and 0.6 here"):
        sparring.train("cartpole-ppo", "broken", agent={"gamma": 0.6}, **typed)
    assert_same_run(sparring.train("cartpole-ppo", "broken", **typed), "unbroken")


def test_a_recipes_network_gives_way_to_that_of_the_policy_it_starts_from(monkeypatch):
    Path("wide.toml").write_text('game = "gym:CartPole-v1"\nagent.network.hidden = [8]')
    monkeypatch.setitem(RECIPES, "wide", Path("wide.toml"))
    typed = {"steps": 64, "eval.episodes": 2, "log.curve": False, "quiet": True}
    sparring.train("wide", "narrow", agent={"network": {"hidden": [4]}}, **typed)
    heir = sparring.train("wide", "heir", start_from="narrow", **typed)
    assert heir.settings["agent"]["network"]["hidden"] == [4]
    with pytest.raises(sparring.SparringError, match=r"start_from has \[4\]"):
        sparring.train("wide.toml", "other", start_from="narrow", **typed)
