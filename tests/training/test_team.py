"""One run in several processes. They talk over loopback only."""

import os
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import board_games
import jax
import numpy as np
import probes
import psutil
import pytest
from helpers import (
    SPARRING,
    assert_listens_on_loopback,
    assert_same_run,
    metrics,
    stop_at,
    train,
    train_actor_critic,
    train_bdpi,
    wait_until,
)
from lone_learners import learner_for

import sparring
from sparring.config.parsing import parse_settings
from sparring.learning.experience.replay import Outcomes
from sparring.learning.experience.rollouts import Rollout
from sparring.learning.experience.streams import Moves
from sparring.methods.dqn.update import Batch
from sparring.runtime.children import Child
from sparring.runtime.team import ALONE
from sparring.training.distributed.connection import join
from sparring.training.distributed.places import Place, free_address, slurm_place
from sparring.training.runs.folder import RunFolder

GAMES, MOVES = 8, 6
LEAGUE = ["wonders-league-small", "steps=25600", "parallel_games=32", "eval.episodes=8"]
LEAGUE += ["agent.batch_size=32", "agent.network.hidden=16", "log.curve=false"]


def settings_for(kind, processes):
    agent = {"kind": kind, "reward_scale": 1, "max_grad_norm": 0.1, "network": {"hidden": [16]}}
    agent |= {"updates": MOVES, "batch_size": GAMES} if kind == "dqn" else {"rollout_steps": MOVES}
    table = {"game": {"id": "gym:CartPole-v1"}, "agent": agent, "parallel_games": GAMES}
    return parse_settings(table | {"processes": processes})


def after_a_round(kind, team):
    """Weights and statistics, with this process's share of the same [moves, games] data."""
    settings = settings_for(kind, team.size)
    with settings.game.open(GAMES // team.size) as games:
        agent = learner_for(settings, games, team)
    rng, own = np.random.default_rng(0), np.split(np.arange(GAMES), team.size)[team.rank]

    def drawn(*shape):
        return rng.normal(size=(MOVES, GAMES, *shape)).astype(np.float32)[:, own]

    legal = np.ones((MOVES, len(own), 2), bool)
    moves = Moves((drawn(1, 4),), legal, (drawn() > 0).astype(np.int32))
    start = agent.trained, agent.scaling
    if kind == "dqn":
        outcomes = Outcomes(drawn(), abs(drawn()), (drawn(1, 4),), legal, legal[..., 0])
        batch = jax.tree.map(np.concatenate, Batch(moves, outcomes))
        stats, _ = agent._engine.start_round(batch, np.full(6, 0.01, np.float32), {})
        found = agent.trained, stats
    else:
        played = Rollout(moves, drawn(3), drawn(), drawn() > -1, {})
        halves = np.arange(MOVES * len(own)).reshape(2, -1)  # the same moves of every game
        rates = np.full(5 if kind == "ppo" else 4, 0.05, np.float32)
        found = agent._update(*start, played, (drawn(1, 4)[0],), halves, rates, {})
    return jax.device_get((start[0][0], found[0][0], found[0].gradient, found[1]))


def rounds_in_a_team(place, _ask):
    team = join(place, settings_for("dqn", 2))
    found = {kind: after_a_round(kind, team) for kind in ("dqn", "a2c", "ppo")}
    texts = team.gather("x" * 5000 * place.rank)
    assert texts == ["", "x" * 5000]
    assert team.leaders([np.full(3, place.rank + 0.1)])[0].tolist() == [0.1] * 3
    team.wait()
    return found


@pytest.mark.long
def test_two_processes_update_as_one_does_on_the_joined_batch():
    address = free_address()
    children = [Child(partial(rounds_in_a_team, Place(address, rank))) for rank in (0, 1)]
    with ThreadPoolExecutor(2) as threads:
        first, second = threads.map(Child.result, children)
    for kind, found in first.items():
        before, *alone = after_a_round(kind, ALONE)
        assert abs(alone[0] - before).max() > 0.01
        for ours, twin, expected in zip(found[1:], second[kind][1:], alone, strict=True):
            assert np.array_equal(ours, twin)
            np.testing.assert_allclose(ours, expected, rtol=1e-4, atol=1e-5)


def started(*words, **environment):
    command = [*SPARRING, *map(str, words)]
    return subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, env=os.environ | environment
    )


def saved_steps(folder):
    return list(RunFolder(Path(folder)).checkpoints.by_step())


@pytest.mark.long
def test_a_league_resumes_exactly_after_a_process_is_killed_and_on_separate_storage():
    command = ["train", *LEAGUE, "--processes", 2, "--out"]
    whole = started(*command, "whole")
    assert whole.wait(300) == 0, whole.stderr.read()

    launcher = started(*command, "broken", "checkpoint.seconds=0")
    wait_until(lambda: max(saved_steps("broken"), default=0) >= 4000)
    processes = psutil.Process(launcher.pid).children()
    assert_listens_on_loopback(processes, at_least=2)
    processes[1].kill()
    errors = launcher.communicate(timeout=60)[1]
    assert launcher.returncode == 2 and "Traceback" not in errors
    assert "Process 1 was ended by SIGKILL" in errors and "same command resumes" in errors
    assert not psutil.wait_procs(processes, timeout=10)[1]

    # Now as two machines that share no folder. One is joined by hand, and one as srun would.
    Path("elsewhere").mkdir()
    Path("broken/process-1").rename("elsewhere/process-1")
    joining = ["train", *LEAGUE, "checkpoint.seconds=60", "--coordinator", free_address(), "--out"]
    task = {f"SLURM_{k}": x for k, x in {"PROCID": "1", "NTASKS": "2", "NNODES": "2"}.items()}
    second = started(*joining, "elsewhere", "--slurm", SLURM_LOCALID="0", **task)
    first = started(*joining, "broken", "--processes", 2, "--rank", 0)
    assert "Resuming from step" in first.communicate(timeout=200)[1]
    assert (first.returncode, second.wait(30)) == (0, 0)
    assert_same_run("whole", "broken")
    assert saved_steps("broken") == saved_steps("elsewhere/process-1")
    ours, theirs = (
        RunFolder(Path(folder)).checkpoints.read()["loop"]
        for folder in ("whole", "whole/process-1")
    )
    assert np.array_equal(ours["learners"][2]["online"], theirs["learners"][2]["online"])
    assert not np.array_equal(
        *(each["experience"]["owners"] for each in (ours, theirs))
    )  # each has its own games


@pytest.mark.long
def test_bdpi_shares_a_league_through_tasks_and_resumes_exactly():
    tasks = {"tasks": [{}, {}], "strategy": "boundary", "samples": 16}
    options = {"processes": 2, "continual": tasks, "agent.learn_every": 32}
    run = partial(train_bdpi, f"{board_games.__file__}:Race", **options)
    run("broken", callback=stop_at(350))
    assert_same_run(whole := run("unbroken"), run("broken"))
    assert len(whole.continual["matrix"]) == 2
    assert any(line.get("league/main/ewc_loss", 0) > 0 for line in metrics(whole))
    ours, theirs = (
        RunFolder(Path(folder)).checkpoints.read()["loop"]["learners"][0]
        for folder in ("unbroken", "unbroken/process-1")
    )
    for part in ("actor", "critics"):
        assert jax.tree.all(jax.tree.map(np.array_equal, ours[part], theirs[part]))


@pytest.mark.long
def test_the_processes_train_their_teacher_first():
    teacher = {"run": {"parallel_games": 4, "steps": 2000, "agent.gamma": 0.9}}
    options = {"processes": 2, "teacher": teacher, "agent.td_weight": 0}
    stages = []

    def stop_in_the_stage(progress):
        stages.append(progress.stage)
        progress.stop()

    assert not train(probes.Gate, "run", callback=stop_in_the_stage, **options).finished
    run = train(probes.Gate, "run", **options)
    assert set(stages) == {"teacher"} and saved_steps("run/teacher/process-1")[0] == 2000
    assert [row["mean"] for row in run.comparison["policies"]] == [100, 100]


@pytest.mark.long
def test_dqn_learns_counts_every_process_and_stops_for_a_callback():
    options = {
        "processes": 2,
        "steps": 1600,
        "agent": {"gamma": 0.9, "n_steps": 1, "target_rate": 0.2, "sampling": "td-error"},
    }
    assert not train(probes.Gate, "run", callback=stop_at(400), **options).finished
    run = train(probes.Gate, "run", **options)
    assert run.finished and run.best_score == 100
    assert metrics("run")[-1]["episodes"] == 800
    assert len(Path("run/episodes.csv").read_text().splitlines()) == 801
    assert run.policy().values(0) == pytest.approx([0.9, 90], abs=5)
    Path(f"run/process-1/checkpoints/step-{1600:013d}.safetensors").write_bytes(b"cut")
    assert train(probes.Gate, "run", **options).best_score == 100  # both go back to the one before


@pytest.mark.long
def test_a_league_of_actors_learns_in_step():
    options = {"processes": 2, "steps": 4000, "parallel_games": 16, "eval": {"episodes": 100}}
    run = train_actor_critic(board_games.Race, "run", **options)
    assert run.finished and run.best_score > 0.7


@pytest.mark.long
def test_a_signal_saves_every_process_and_none_outlives_its_launcher():
    command = [
        "train",
        "gym:CartPole-v1",
        "agent.kind=a2c",
        "steps=10000000",
        "log.every=500",
        "--processes",
        2,
    ]
    launcher = started(*command, "--out", "run")
    wait_until(lambda: Path("run/metrics.jsonl").exists() and metrics("run"))
    for process in (psutil.Process(launcher.pid).children()[0], launcher):
        process.send_signal(signal.SIGHUP)  # the other hears of it only from the launcher
    assert "Stopped and saved" in launcher.communicate(timeout=60)[1]
    assert launcher.returncode == -signal.SIGHUP
    assert saved_steps("run") == saved_steps("run/process-1") and saved_steps("run")[0] > 0

    launcher = started("resume", "run")
    wait_until(lambda: len(psutil.Process(launcher.pid).children()) == 2)
    processes = psutil.Process(launcher.pid).children()
    launcher.kill()
    launcher.communicate(timeout=60)  # which waits for all who hold its standard error
    wait_until(lambda: not any(p.is_running() and p.status() != "zombie" for p in processes), 10)


@pytest.mark.long
@pytest.mark.parametrize(("rank", "cause"), [(0, "Not every process"), (1, "Cannot reach")])
def test_a_teammate_that_never_comes(rank, cause, cli):
    address, start = free_address(), time.monotonic()
    hosts = ["--processes", 2, "--coordinator", address, "--rank", rank, "--wait", 1]
    status, _, errors = cli("train", "cartpole", *hosts, "--out", "run")
    assert status == 2 and cause in errors and address in errors
    assert time.monotonic() - start < 60 and not Path("run").exists()


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("cartpole --processes 3", "parallel_games = 32: the processes share it"),
        ("cartpole --processes 2 --rank 0", "--coordinator HOST:PORT goes with"),
        ("cartpole --processes 2 --rank 2 --coordinator 127.0.0.1:1", "one of 0 to 1"),
        ("cartpole --processes 2 --rank 0 --coordinator here", "should be HOST:PORT"),
        ("cartpole --rank 0 --coordinator 127.0.0.1:1", "--rank needs --processes"),
        ("cartpole --slurm --coordinator 127.0.0.1:1", "needs SLURM_PROCID"),
    ],
)
def test_refusals(words, cause, cli):
    status, _, errors = cli("train", *words.split())
    assert status == 2 and cause in errors


def test_a_slurm_task_with_a_gpu_of_its_own(monkeypatch):
    for name, value in {"PROCID": 5, "LOCALID": 1, "NTASKS": 8, "NNODES": 2}.items():
        monkeypatch.setenv(f"SLURM_{name}", str(value))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0,1,2,3")
    assert slurm_place("a:1", 9) == (Place("a:1", 5, local_rank=1, sharers=4, wait=9), 8)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "1")
    assert slurm_place("a:1", 9)[0].local_rank == 0


def test_a_missing_gpu_gives_the_install_command():
    if jax.default_backend() == "gpu":
        pytest.skip("there is a GPU")
    with pytest.raises(sparring.SparringError, match=r'`cuda` extra: pip install "jax\[cuda'):
        train(probes.Gate, "run", device="gpu")
    assert not Path("run").exists()


@pytest.mark.parametrize("trainer", [train, train_actor_critic])
def test_a_gpu_resumes_exactly_and_its_policy_plays_on_the_cpu(trainer):
    if jax.default_backend() != "gpu":
        pytest.skip("it needs a GPU")
    trainer(probes.Gate, "whole", device="gpu")
    trainer(probes.Gate, "broken", device="gpu", callback=stop_at(200))
    trainer(probes.Gate, "broken", device="gpu")
    assert_same_run("whole", "broken")
    expected = sparring.load("whole").probabilities(0)
    with jax.default_device(jax.devices("cpu")[0]):
        assert sparring.load("whole").probabilities(0) == pytest.approx(expected, abs=1e-2)
