import json
import shutil
from functools import partial
from math import log
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import probes
import pytest
from helpers import PROBES, assert_same_run, contents, last_policy, metrics, stop_at, train

import sparring
from sparring import SparringError
from sparring.games.catalog import game_settings
from sparring.games.symmetries import compass_symmetries
from sparring.learning.distributions import divergence
from sparring.learning.schedules import Clock
from sparring.methods.terms.distillation import TeacherLabeller, suitable_sharpness
from sparring.methods.terms.teacher_settings import TeacherSettings

STAGED = {"run": {"agent": {"members": 2, "frames": 2, "network.hidden": [8]}}, "budget": 0.5}


def test_the_divergence_on_paper():
    teacher, mask = jnp.array([[0.75, 0.25, 0, 0]]), jnp.array([[True, True, True, False]])
    ratings = jnp.array([[log(2), 0, 0, 1e4]])  # the student's chances are 1/2, 1/4 and 1/4
    value, gradient = jax.value_and_grad(lambda x: divergence(teacher, x, mask)[0])(ratings)
    assert value == pytest.approx(0.75 * log(1.5))
    assert gradient[0].tolist() == pytest.approx([-0.25, 0, 0.25, 0], abs=1e-6)


def test_sharpness_follows_the_lead_among_legal_moves():
    ratings = np.array([[0.1, 0, 50], [0, 0.1, 50], [9, 0, 0]])
    masks = np.array([[1, 1, 0], [1, 1, 0], [1, 0, 0]], bool)
    assert suitable_sharpness(ratings, masks) == 20
    assert suitable_sharpness(1000 * ratings, masks) == suitable_sharpness(0 * ratings, masks) == 1


def test_power_zero_is_exactly_plain_dqn():
    train(probes.Drift, "teacher", seed=1)
    train(probes.Drift, "plain")
    train(probes.Drift, "zero", teacher={"policies": "teacher", "power": 0})
    train(probes.Drift, "taught", teacher="teacher")
    assert_same_run("plain", "zero")
    assert not np.array_equal(*(last_policy(run).arrays.weights for run in ("plain", "taught")))


@pytest.mark.long
def test_pure_imitation_learns_the_teachers_distribution_and_not_the_reward():
    game = partial(probes.Signal, probes.spaces.Discrete(5))
    teacher = train(game, "teacher", steps=2000, agent={"reward_scale": 1}).policy()

    def upside_down():
        return probes.gym.wrappers.TransformReward(game(), lambda reward: -reward)

    lesson = {"policies": "teacher", "sharpness": 1, "temperature": 2}
    run = train(upside_down, "student", steps=3000, teacher=lesson, agent={"td_weight": 0})
    for signal in game().signals:
        ratings = last_policy(run).values(signal) * run.settings["agent"]["reward_scale"] / 2
        assert jax.nn.softmax(ratings).tolist() == pytest.approx(
            teacher.probabilities(signal), 0.02
        )


@pytest.mark.long
def test_a_teacher_keeps_to_masks_and_sees_its_own_frames():
    train(probes.Strict, "strict", agent={"members": 2, "combine": "vote"})
    assert train(probes.Strict, "masked", teacher="strict").finished
    assert train(probes.Recall, "recall", steps=3000, agent={"frames": 2}).best_score == 1
    agent = {"frames": 3, "td_weight": 0}
    run = train(probes.Recall, "student", steps=2000, teacher="recall", agent=agent)
    assert sparring.evaluate(last_policy(run), game=probes.Recall)["return"]["mean"] == 1


def test_a_symmetric_teacher_gives_each_of_its_opinions_for_the_true_moves():
    teacher = train("maze", "teacher", steps=64).policy()
    game = game_settings({"id": "maze"})
    with game.open(1) as games:
        games.reset(games.everyone, games.everyone)
        settings = TeacherSettings(sharpness=1, views=1).with_usual()
        labeller = TeacherLabeller(
            teacher, settings, 1, compass_symmetries(games.spec, game.compass)
        )
        labels = [labeller.label(games, games.everyone, Clock(n, 60))[0] for n in range(60)]
        view, mask = games.turn.observation[0][0], games.turn.mask[0]
    assert len(np.unique(labels, axis=0)) == 8
    # A quarter turn to the left takes left, right, up and down to down, up, left and right.
    opinion = teacher.probabilities(np.rot90(view), mask[[2, 3, 1, 0]])[[3, 2, 0, 1]]
    assert any(np.allclose(label, opinion, atol=1e-7) for label in labels)


def test_a_game_with_no_symmetry_says_so_to_a_symmetric_teacher(capsys):
    train(probes.Drift, "teacher", steps=40)
    train(probes.Drift, "student", steps=40, teacher={"policies": "teacher", "views": 1})
    assert "teacher.views does nothing" in capsys.readouterr().err


@pytest.mark.long
def test_it_resumes_exactly_when_the_teachers_files_are_gone():
    for frames in (1, 3):
        train(probes.Drift, f"runs/{frames}", agent={"frames": frames})
    teacher = {"policies": "runs/*", "power": {"start": 1, "end": 0, "over": 0.7}}
    train(probes.Drift, "unbroken", teacher=teacher)
    train(probes.Drift, "runs/student", teacher=teacher, callback=stop_at(100))
    for frames, step in ((1, 230), (3, 500)):
        shutil.rmtree(f"runs/{frames}")
        train(probes.Drift, "runs/student", teacher=teacher, callback=stop_at(step))
    run = train(probes.Drift, "runs/student", teacher=teacher)
    assert_same_run("unbroken", run)
    powers = [line["agent/teacher_weight"] for line in metrics(run)]
    assert powers[0] > 0.9 and min(powers) == powers[-1] == 0
    assert len(sparring.load(run.folder / "teacher.safetensors").members) == 2


@pytest.mark.long
def test_teachers_are_trained_first_and_any_stage_resumes():
    game, seen = f"{PROBES}:Drift", []
    unbroken = train(game, "unbroken", teacher=STAGED, callback=seen.append)
    assert {(p.stage, p.steps) for p in seen} == {("teacher", 300), ("", 600)}

    stopped = train(game, "run", teacher=STAGED, callback=stop_at(60))
    assert (stopped.finished, stopped.step) == (False, 0) and metrics("run/teacher")
    train(game, "run", teacher=STAGED, callback=stop_at(120))
    with pytest.raises(SparringError, match="seed is 0 there"):
        train(game, "run", teacher=STAGED, seed=1)
    sparring.resume("run", quiet=True, callback=stop_at(400))
    assert_same_run("unbroken/teacher", "run/teacher")
    shutil.rmtree("run/teacher")
    assert train(game, "run", teacher=STAGED).finished
    assert_same_run(unbroken, "run")


@pytest.mark.long
def test_it_ends_with_a_table(cli):
    words = [
        "train",
        "maze-distill",
        "steps=2000",
        "eval.episodes=6",
        "teacher.run.eval.episodes=2",
    ]
    words += ["game.time_limit=40", "--out", "run"]
    status, out, _ = cli(*words)
    rows = json.loads(Path("run/comparison.json").read_text())["policies"]
    names = [*(f"member {n}" for n in (1, 2)), "ensemble", "student"]
    assert status == 0 and [row["name"] for row in rows] == names
    assert [line.split("  ")[0] for line in out.splitlines()[2 : 2 + len(names)]] == names
    *members, team, student = rows
    assert team["parameters"] == sum(row["parameters"] for row in members)
    assert student["parameters"] <= team["parameters"] / 2 and student["microseconds"] > 0
    score = sparring.evaluate("run", episodes=6, game={"size": 64})["score"]
    assert {key: student[key] for key in score} == pytest.approx(score)
    assert Path("run/curve.png").exists() and Path("run/teacher/curve.png").exists()

    before = contents("run")
    assert cli(*words)[1] == out and contents("run") == before
    Path("run/comparison.json").unlink()  # as after a kill just before it was written
    assert f"{student['mean']:.3f}" in cli("resume", "run")[1]
    assert sparring.resume("run", steps=2560, quiet=True).comparison["step"] == 2560


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("teacher=nothing/*.safetensors", "No policy file or run folder matches"),
        ("teacher=drift", "was made for observation of 2 float32 and 2 actions, but the game has"),
        ("teacher=[drift,missing]", "missing"),
        ("teacher.power=-1", "at least 0"),
        ("teacher.run.agent.gama=1", "Did you mean agent.gamma"),
        ("teacher.recipe=maze-ensembel", "Did you mean maze-ensemble"),
        ("teacher.recipe=maze-distill", "cannot have a teacher itself"),
        ("eval.game.size=3", "eval.game"),
    ],
)
def test_a_wrong_teacher_is_refused_with_the_cause(cli, setting, message):
    train(probes.Drift, "drift", steps=40)
    status, _, errors = cli("train", "gym:CartPole-v1", setting, "--out", "run")
    assert status == 2 and message in errors and not Path("run").exists()
