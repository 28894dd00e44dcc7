import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from gymnasium.spaces import Box
from helpers import PROBES, assert_same_run, stop_at, train_dqn

import sparring
from sparring import SparringError, fast

PAGE = (Path(__file__).parents[2] / "docs/tutorials/fast-games.md").read_text()


def reset(rules, game):
    game.stones += 4 + int(fast.random_fraction(game) * 2)  # the record starts as zeros


def step(rules, game, action, reward):
    game.stones -= action + 1
    if game.stones == 0:
        reward[:, 0] = -1
        reward[game.player, 0] = 1
        return fast.TERMINATED
    game.player = 1 - game.player
    return fast.GOES_ON


def observe(rules, game, seat, observation, mask):
    observation[game.stones] = 1
    mask[1] = game.stones > 1


def report(rules, game, seat, figures):
    figures[:] = seat == game.player


NIM = fast.Game(
    state={"stones": np.int8},
    observation_space=Box(0, 1, (6,), np.uint8),
    actions=2,
    seats=2,
    reset=reset,
    step=step,
    observe=observe,
    report=report,
    figures=("win", "score"),
)


@pytest.mark.long
def test_the_tutorial_game_is_checked_learnt_and_watched(cli):
    (code,) = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
    assert len(code.splitlines()) < 100
    Path("snake.py").write_text(code)
    commands = re.search(r"```sh\n(.*?)```", PAGE, re.DOTALL)[1].splitlines()
    checked, *others = (cli(*line.split()[1:]) for line in commands)
    assert "Restores exactly: yes" in checked[1] and [status for status, *_ in others] == [0, 0]
    assert sparring.evaluate("runs/snake")["return"]["mean"] > 10
    assert Path("snake.gif").stat().st_size > 1000


@pytest.mark.long
def test_a_game_for_two_is_learnt_and_resumes_exactly():
    def nim(state=NIM.state):
        return replace(NIM, state=state)

    options = {"steps": 4000, "parallel_games": 16}
    train_dqn(nim, "whole", **options)
    train_dqn(nim, "broken", callback=stop_at(1500), **options)
    train_dqn(nim, "broken", **options)
    assert_same_run("whole", "broken")
    policy = sparring.load("whole/last.safetensors")
    assert [policy.act(np.eye(6, dtype=np.uint8)[stones]) for stones in (2, 4, 5)] == [1, 0, 1]
    nim.__defaults__ = ({"stones": np.int16},)
    with pytest.raises(SparringError, match="rules have changed"):
        train_dqn(nim, "broken", steps=5000, parallel_games=16)


def plain_helper(game):
    return game.stones


def calls_plain_python(rules, game):
    game.stones = plain_helper(game)


def misspells_a_field(rules, game):
    game.stones = game.stnoes


def opens_a_file(rules, game):
    game.stones = len(Path("level").read_text())


def forgets_its_status(rules, game, action, reward):
    game.stones -= 1


def goes_out_of_range(rules, game):
    game.stones = 6


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (
            {"reset": calls_plain_python},
            r"reset does not compile.*plain_helper.*@fast.kernel.*line \d",
        ),
        ({"reset": misspells_a_field}, r"game.stnoes is not a field.*test_fast_games.py, line \d"),
        ({"reset": opens_a_file}, r"reset does not compile.*Path.*line \d"),
        ({"step": forgets_its_status}, "always return a status"),
        ({"step": reset}, r"step should be a plain function of \(rules, game, action, reward\)"),
        ({"reset": goes_out_of_range}, "observe raised IndexError"),
        ({"state": {"stones": str}}, "only numbers"),
        ({"state": {"moves": int}}, "new names"),
        ({"rules": {"size": 3}}, "NamedTuple"),
        ({"figures": ("score",)}, "figures that start"),
        ({"actions": 0}, "actions cannot be 0"),
    ],
)
def test_mistakes_are_explained(changes, message):
    with pytest.raises(SparringError, match=message):
        sparring.check_game(lambda: replace(NIM, **changes))


def test_the_check_tells_an_inexact_game_from_an_exact_one(cli):
    exact = json.loads(cli("check", f"{PROBES}:Drift", "--json")[1])
    assert exact["restores_exactly"] and exact["moves_per_second"] > 0
    status, said, _ = cli("check", f"{PROBES}:Drift", "game.options.seeded=false")
    assert status == 0 and "Restores exactly: no" in said
    assert cli("check", f"{PROBES}:Faulty", "game.options.fault=shape")[0] == 2


def observe_too_much(rules, game, seat, observation, mask):
    observation[0] = 100 * game.stones
    mask[1] = game.stones > 1


def test_the_check_points_out_a_number_that_wraps():
    (doubt,) = sparring.check_game(lambda: replace(NIM, observe=observe_too_much), moves=4).doubts
    assert "uint8 cannot hold" in doubt
