"""Sequences of tasks."""

import json
from functools import partial
from pathlib import Path

import numpy as np
import probes
import pytest
from helpers import (
    PROBES,
    assert_same_run,
    last_policy,
    metrics,
    stop_at,
    train,
    train_actor_critic,
    train_bdpi,
)

import sparring
from sparring import SparringError
from sparring.config.defaults import with_sizes_chosen
from sparring.config.parsing import parse_settings
from sparring.training.continual.measures import measures


def quizzes(*numbers, **continual):
    return {"tasks": [{"game": {"options": {"task": n}}} for n in numbers], **continual}


def report(folder):
    return json.loads((Path(folder) / "continual.json").read_text())


def test_the_measures_on_paper():
    matrix = [[10, 2, 9], [4, 8, 3], [1, 5, 11]]
    assert measures(matrix, untrained=[0, 1, -1]) == {
        "a": (10 + 4 + 8 + 1 + 5 + 11) / 6,
        "final": 17 / 3,
        "forgetting": ((10 - 1) + (8 - 5)) / 2,
        "forward_transfer": ((2 - 1) + (3 + 1)) / 2,
    }
    assert set(measures(matrix[:2], [0, 1, -1]).values()) == {None}
    assert measures([[3]], [0]) == {
        "a": 3,
        "final": 3,
        "forgetting": None,
        "forward_transfer": None,
    }


def test_a_sequence_leaves_its_results(cli):
    continual = quizzes(0, 1, strategy="boundary", samples=64, episodes=6)
    continual["tasks"][0] |= {"name": r"$\wrong$", "steps": 1, "learning_rate": 0.003}
    continual["tasks"][1] |= {"steps": 2, "learning_rate": {"start": 0.004, "end": 0}}
    game = f"{PROBES}:Quiz"
    run = train_actor_critic(game, "run", steps=2400, continual=continual, log={"curve": True})
    found, lines = report(run), {line["step"]: line for line in metrics(run)}
    assert run.continual == found and found["tasks"] == [r"$\wrong$", "task 2"]
    assert found["steps"] == [800, 2400] and np.shape(found["matrix"]) == np.shape(found["std"])
    assert found["matrix"][0][0] == 3 > found["matrix"][0][1]
    assert found["consolidations"] == [{"step": 800, "estimated_at": 800}]
    assert found.items() >= measures(found["matrix"], found["untrained"]).items()
    assert (run.folder / "continual.png").read_bytes().startswith(b"\x89PNG")

    rates = [lines[step]["agent/learning_rate"] for step in (0, 800, 1200, 2400)]
    assert rates == pytest.approx([0.003, 0.003, 0.003, 0])
    assert [lines[step]["continual/task"] for step in (0, 800, 816)] == [1, 1, 2]
    assert lines[2400].keys() >= {"continual/short_average", "continual/long_average"}
    tested = [line for line in lines.values() if "eval/return" in line]
    means = [(line["eval/task-1/return"] + line["eval/task-2/return"]) / 2 for line in tested]
    assert len(tested) > 10 and run.best_score == max(means)

    for number, step in ((1, 800), (2, 2400)):
        policy = sparring.load(f"run/task-{number}.safetensors")
        assert (policy.step, policy.game["options"]) == (step, {"task": number - 1})
    status, out, _ = cli("resume", "run")
    assert status == 0 and "after 800 steps" in out and "forgetting" in out


@pytest.mark.parametrize(
    ("tasks", "agent", "strategy"),
    [
        (2, {}, "rehearsal"),
        (1, {}, "naive"),
        (2, {"kind": "bdpi", "acting": "softmax"}, "naive"),
    ],
)
def test_a_sequence_rehearses_by_default_if_it_can(tasks, agent, strategy):
    table = {"game": {"id": "table"}, "agent": agent, "continual": {"tasks": [{}] * tasks}}
    settings = parse_settings(table)
    with settings.game.open(1) as games:
        assert with_sizes_chosen(settings, games).continual.strategy == strategy


@pytest.fixture(scope="module")
def quiz_results(tmp_path_factory):
    def of(strategy, trainer=train_actor_critic, agent=None, **continual):
        continual = quizzes(0, 1, strategy=strategy, samples=256, episodes=40, **continual)
        out, agent = tmp_path_factory.mktemp("run"), {"gamma": 0, **(agent or {})}
        return trainer(probes.Quiz, out, steps=6000, continual=continual, agent=agent).continual

    return of


@pytest.mark.long
@pytest.mark.parametrize(
    ("trainer", "agent"),
    [
        (train_actor_critic, {"entropy": 0.2, "learning_rate": 0.003}),
        # Without the barrier it gets sure of every move, and then it has next to no Fisher.
        (train_actor_critic, {"kind": "a2c", "barrier": 0.05, "learning_rate": 0.01}),
        (train, {"replay_size": 200, "epsilon": 0.5, "learning_rate": 0.003}),
    ],
    ids=["ppo", "a2c", "dqn"],
)
def test_naive_training_forgets_what_ewc_and_rehearsal_keep(quiz_results, trainer, agent):
    of = partial(quiz_results, trainer=trainer, agent=agent)
    naive = of("naive")["forgetting"]
    assert naive > 0.5 and of("boundary", strength=1e4)["forgetting"] < naive / 2
    (_, unlearnt), (_, learnt) = (by_default := of("boundary"))["matrix"]
    assert by_default["forgetting"] < naive / 2 and learnt > unlearnt + 1
    (_, unlearnt), (kept, learnt) = of("rehearsal", rehearse_after="boundary")["matrix"]
    assert kept > 2.5 and learnt > unlearnt + 1


@pytest.mark.long
def test_multitask_learns_all_tasks_from_the_start(quiz_results):
    assert np.min(quiz_results("multitask")["matrix"]) == 3


@pytest.mark.long
def test_periodic_consolidates_by_the_step_alone(quiz_results):
    found = quiz_results("periodic", every=1400)["consolidations"]
    assert [each["step"] for each in found] == [1400, 2800, 4200, 5600]


@pytest.mark.long
@pytest.mark.parametrize("seed", range(3))
def test_drift_fires_after_a_change_and_not_on_a_steady_game(seed):
    def consolidations(*numbers):
        continual = quizzes(*numbers, strategy="drift", samples=64, every=104)
        run = train_actor_critic(
            probes.Quiz, str(numbers), steps=6000, seed=seed, continual=continual
        )
        return run.continual["consolidations"]

    assert consolidations(0, 0) == []
    (found,) = consolidations(0, 1)
    assert 2500 < found["estimated_at"] <= 3000 < found["step"] < 3300


@pytest.mark.long
def test_a_change_that_costs_no_return_is_noticed_by_its_looks():
    def consolidations(observations):
        tasks = [partial(probes.Quiz, 0, looks) for looks in (0, 1)]
        continual = {"tasks": tasks, "strategy": "rehearsal", "samples": 64, "every": 104}
        # A drop is never large enough.
        continual["drift"] = {"observations": observations, "threshold": -9, "unit": "return"}
        run = train_actor_critic(tasks[0], str(observations), steps=2400, continual=continual)
        return run.continual["consolidations"]

    (found,) = consolidations(True)
    assert 700 < found["estimated_at"] <= 1200 < found["step"] < 1300
    assert consolidations(False) == []


@pytest.mark.long
def test_estimating_the_fisher_disturbs_no_learning():
    def weights(strategy, **more):
        continual = quizzes(0, 1, strategy=strategy, **more)
        run = train_actor_critic(probes.Quiz, strategy, continual=continual)
        return last_policy(run).arrays.weights

    assert np.array_equal(weights("naive"), weights("periodic", stiffness=0, samples=16))


@pytest.mark.long
@pytest.mark.parametrize(
    ("trainer", "strategy"),
    [
        (train_actor_critic, "boundary"),
        (train_actor_critic, "drift"),
        (train_actor_critic, "rehearsal-ewc"),
        (train_actor_critic, "multitask"),
        (train, "periodic"),
        (train_bdpi, "naive"),
    ],
)
def test_it_resumes_exactly_within_tasks_and_at_boundaries(trainer, strategy):
    tasks = [lambda: probes.Quiz(0), lambda: probes.Quiz(1), f"{PROBES}:Quiz"]
    continual = {"tasks": tasks, "strategy": strategy, "samples": 64}
    run = partial(trainer, tasks[0], steps=3600, continual=continual, log={"every": 20})
    unbroken = run("unbroken")
    assert bool(unbroken.continual["consolidations"]) == (strategy not in ("naive", "multitask"))
    for step in (0, 500, 1200, 1220, 2400, 3000):
        assert run("broken", callback=stop_at(step)).step == step
    assert run("broken").continual == unbroken.continual
    assert_same_run("unbroken", "broken")
    if strategy == "rehearsal-ewc":
        assert min(metrics("broken")[-1][f"agent/{x}_loss"] for x in ("ewc", "rehearsal")) > 0
    kept = [Path(out, "task-2.safetensors").read_bytes() for out in ("broken", "unbroken")]
    assert kept[0] == kept[1]


def test_an_extended_run_stays_with_its_last_task():
    train_actor_critic(f"{PROBES}:Quiz", "run", continual=quizzes(0, 1))
    assert sparring.resume("run", steps=900, quiet=True).continual["steps"] == [300, 900]
    assert sparring.load("run/task-2.safetensors").step == 900
    with pytest.raises(SparringError, match=r"different run:\n  continual\.tasks"):
        train_actor_critic(f"{PROBES}:Quiz", "run", continual=quizzes(0, 2))


@pytest.mark.long
def test_a_recipe_may_hold_only_tasks_with_files_beside_it(cli):
    Path("mine").mkdir()
    for name, row in (("a", "%P. %"), ("b", "% .P%")):
        Path(f"mine/{name}.lay").write_text(f"%%%%%\n{row}\n%%%%%\n")
    task = '[[continual.tasks]]\ngame = {{ id = "pacman", layout = "{}.lay" }}\nsteps = {}\n'
    Path("mine/tasks.toml").write_text(task.format("a", 64) + task.format("b", 128))
    words = "agent.kind=a2c", "eval.episodes=2", "game.time_limit=9", "log.curve=false"
    assert cli("train", "mine/tasks.toml", *words, "--out", "run")[0] == 0
    assert report("run")["steps"] == [64, 192]
    game = sparring.load("run/task-2.safetensors").game
    assert "% .P%" in game["layout"] and game["time_limit"] == 9


TWO = [{}, {}]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"continual.tasks": [{}, "gym:CartPole-v1"]}, "spaces differ: task 1 has .* task 2 has"),
        ({"continual.tasks": [{}, {"game.optons": 1}]}, r"game\.options\?\nThis is about task 2"),
        ({"continual.tasks": [{"step": 5}]}, r"Did you mean continual\.tasks\.steps"),
        ({"continual.tasks": "pacman"}, "should be a list"),
        ({"continual.tasks": [{}] * 65}, "the limit is 64"),
        ({"continual.tasks": [{"steps": 5}, {}]}, "to all of continual.tasks, or to none"),
        ({"continual.tasks": TWO, "steps": 7}, "leaves a task without a move"),
        ({"continual.tasks": TWO, "episodes": 7}, "Leave episodes out"),
        ({"continual.strategy": "drift"}, "needs continual.tasks"),
        ({"continual": {"tasks": TWO, "strategy": "multitask"}, "parallel_games": 1}, "no game"),
    ],
)
def test_a_bad_sequence_is_refused_before_training(settings, message):
    with pytest.raises(SparringError, match=message):
        train(probes.Quiz, "run", **settings)
    assert not Path("run").exists()


def test_the_last_task_gets_the_first_ones_rates_unless_they_are_given(tmp_path):
    run = train(probes.Quiz, tmp_path / "a", steps=64, continual=quizzes(0, 1))
    assert run.settings["agent"]["learning_rate"] == 1e-3
    assert run.settings["agent"]["epsilon"]["end"] == 0.1
    agent = {"epsilon": {"end": 0.3}}
    run = train(probes.Quiz, tmp_path / "b", steps=64, continual=quizzes(0, 1), agent=agent)
    assert run.settings["agent"]["epsilon"]["end"] == 0.3
