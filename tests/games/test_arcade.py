import ale_py
import gymnasium
import numpy as np
import pytest
from helpers import assert_same_run, stop_at, train
from PIL import Image

import sparring
from sparring.games.adapters.arcade.atari import AtariEnv
from sparring.games.adapters.arcade.minatar import NAMES

gymnasium.register_envs(ale_py)


@pytest.mark.long
@pytest.mark.parametrize("game", [*(f"minatar:{name}" for name in NAMES), "atari:breakout"])
def test_they_repeat_and_restore_exactly(game):
    report = sparring.check_game(game, moves=400)
    assert report.repeats_exactly and report.restores_exactly


@pytest.mark.long
@pytest.mark.parametrize("recipe", ["minatar-breakout", "atari:pong"])
def test_a_run_resumes_exactly_and_can_be_watched(recipe):
    small = {"steps": 200, "game": {"time_limit": 30}, "eval": {"episodes": 1, "every": 200}}
    small["agent"] = {"frames": 2, "warmup": 50, "batch_size": 4, "replay_size": 500}
    train(recipe, "whole", **small)
    train(recipe, "broken", callback=stop_at(90), **small)
    train(recipe, "broken", **small)
    assert_same_run("whole", "broken")
    assert Image.open(sparring.watch("whole")).n_frames > 1


def test_atari_shows_the_brighter_of_the_last_two_frames_that_ales_own_game_draws():
    ours = AtariEnv("pong", sticky=0)
    plain = {"frameskip": 1, "repeat_action_probability": 0, "obs_type": "grayscale"}
    theirs = gymnasium.make("ALE/Pong-v5", **plain)
    theirs.reset(seed=0)
    ours.reset(seed=0)
    total = 0
    for action in np.random.default_rng(0).integers(6, size=200).tolist():
        seen, reward, *_ = ours.step(action)
        frames, rewards, *_ = zip(*(theirs.step(action) for _ in range(4)), strict=True)
        expected = Image.fromarray(np.maximum(*frames[2:])).resize((84, 84), Image.Resampling.BOX)
        assert np.array_equal(seen, expected) and reward == sum(rewards)
        total += reward
    assert total < 0


def test_sticky_actions_follow_the_seed():
    def episode(env, seed):
        env.reset(seed=seed)
        return np.stack([env.step(2 + move % 2)[0] for move in range(60)]).tobytes()

    env = AtariEnv("pong")
    assert episode(env, 1) != episode(env, 2)
    assert episode(env, 1) == episode(AtariEnv("pong"), 1)


@pytest.mark.parametrize(
    ("game", "hint"), [("atari:Pong", "pong"), ("minatar:brekout", "breakout")]
)
def test_unknown_names(game, hint):
    with pytest.raises(sparring.SparringError, match=f"Did you mean {hint}"):
        sparring.check_game(game)
