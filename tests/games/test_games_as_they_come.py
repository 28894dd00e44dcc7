"""Wrappers, parts of an observation and further figures, with no change to the game."""

from pathlib import Path

import gymnasium as gym
import numpy as np
import probes
import pytest
from gymnasium import spaces
from helpers import assert_same_run, metrics, stop_at
from helpers import train_actor_critic as train
from plain_games import TicTacToe

import sparring

BONUS = """
import gymnasium

def Bonus(env, points={points}):
    return gymnasium.wrappers.TransformReward(env, lambda reward: points)
"""


class Cluttered(gym.Env):
    action_space = spaces.Discrete(2)
    observation_space = spaces.Dict(
        mission=spaces.Text(9),
        history=spaces.Sequence(spaces.Discrete(2)),
        body=spaces.Dict(cue=spaces.Discrete(2), pulse=spaces.Box(0, 1, (3,))),
    )

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        body = {"cue": int(self.np_random.integers(2)), "pulse": np.zeros(3, "f")}
        self.shown = {"mission": "follow", "history": (), "body": body}
        return self.shown, {}

    def step(self, action):
        return self.shown, float(action == self.shown["body"]["cue"]), True, False, {"coins": 7}


def test_parts_are_picked_or_dropped_and_text_is_left_out_with_a_word():
    with pytest.raises(sparring.SparringError, match=r"game\.drop leaves"):
        sparring.check_game(Cluttered)
    dropped = sparring.check_game(Cluttered, drop=["history", "body.pulse"], moves=4)
    picked = sparring.check_game(Cluttered, pick="body.cue", moves=4)
    assert (
        dropped.spaces
        == picked.spaces
        == "observation['body']['cue'] of 2 categories and 2 actions"
    )
    assert "mission is text" in dropped.doubts[0] and not picked.doubts


def test_a_policy_takes_the_whole_observation_and_further_figures_are_logged():
    run = train(Cluttered, "run", steps=1000, game={"pick": "body", "figures": "coins"})
    shown = [Cluttered().reset(seed=seed)[0] for seed in range(6)]
    assert list(map(run.policy().act, shown)) == [each["body"]["cue"] for each in shown]
    assert metrics(run)[-1]["train/coins"] == 7
    assert sparring.evaluate(run, game=Cluttered, episodes=2)["coins"]["mean"] == 7


@pytest.mark.long
def test_wrappers_come_from_gymnasium_a_module_or_a_file_and_resume_exactly():
    Path("mine").mkdir()
    Path("mine/bonus.py").write_text(BONUS.format(points=1))
    Path("mine/pole.toml").write_text(
        '[game]\nid = "gym:CartPole-v1"\nwrappers = ["TimeAwareObservation",\n'
        '{name = "gymnasium.wrappers:TimeLimit", options = {max_episode_steps = 3}},\n'
        '{name = "bonus.py:Bonus", options = {points = 2}}]'
    )
    train("mine/pole.toml", "unbroken")
    train("mine/pole.toml", "run", callback=stop_at(200))
    assert sparring.resume("run", quiet=True).policy().spec.leaves[0].shape == (5,)
    assert_same_run("run", "unbroken")
    assert sparring.evaluate("run", episodes=2)["return"]["mean"] == 6
    with pytest.raises(sparring.SparringError, match="may not run by itself"):
        sparring.evaluate("run/best.safetensors")


def test_an_edited_wrapper_is_noticed():
    Path("bonus.py").write_text(BONUS.format(points=1))
    train("gym:CartPole-v1", "run", game={"wrappers": "bonus.py:Bonus"}, callback=stop_at(200))
    Path("bonus.py").write_text(BONUS.format(points=20))
    with pytest.raises(sparring.SparringError, match="wrapper Bonus of the game differs"):
        sparring.resume("run", quiet=True)


def test_a_class_serves_as_a_wrapper_and_a_module_may_register_a_pettingzoo_game():
    flat = gym.wrappers.FlattenObservation
    assert (
        "of 16 float32" in sparring.check_game("gym:FrozenLake-v1", wrappers=flat, moves=4).spaces
    )
    assert sparring.check_game("pettingzoo:mpe2:simple-v3", moves=4).repeats_exactly


@pytest.mark.parametrize(
    ("game", "settings", "message"),
    [
        (Cluttered, {"drop": "cue"}, "has no 'cue'; its parts are .*body.cue"),
        (probes.Drift, {"pick": "cue"}, "it is no Dict"),
        (probes.Drift, {"figures": "=A1"}, "letters, digits"),
        (probes.Drift, {"figures": "return"}, "none of"),
        (probes.Drift, {"wrappers": "TimeLimt"}, "Did you mean TimeLimit"),
        (probes.Drift, {"wrappers": "TimeLimit"}, "wrapper TimeLimit raised TypeError"),
        (probes.Drift, {"wrappers": "nowhere:Wrapper"}, "No module named 'nowhere'"),
        (probes.Drift, {"wrappers": "builtins:repr"}, "not an environment"),
        (probes.Drift, {"wrappers": lambda env: env}, "a function that returns the wrapped game"),
        (TicTacToe, {"wrappers": "TimeLimit"}, "only for Gymnasium and PettingZoo"),
        (gym.make("CartPole-v1"), {}, 'Pass "gym:CartPole-v1", or a class'),
    ],
)
def test_a_mistake_is_named(game, settings, message):
    with pytest.raises(sparring.SparringError, match=message):
        sparring.check_game(game, **settings)
