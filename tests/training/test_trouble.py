"""What a run notices by itself, and says."""

import time
from functools import partial

import gymnasium as gym
import numpy as np
import probes
import pytest
from gymnasium import spaces
from helpers import SMALL, assert_same_run, metrics, stop_at, train, train_actor_critic

import sparring
from sparring.runtime import output
from sparring.schema.settings import merge


class Corridor(gym.Env):
    """Only its far end pays, and dithering does not get there. Its first move changes nothing."""

    observation_space, action_space = spaces.Box(0, 40, (1,)), spaces.Discrete(4)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place = 0
        return np.zeros(1, "f"), {}

    def step(self, action):
        self.place = max(self.place + (0, -1, -1, 1)[action], 0)
        return np.full(1, self.place, "f"), float(self.place == 20), self.place == 20, False, {}


LONG = {"game.time_limit": 40, "steps": 12_000, "agent.learn_every": 400, "eval.every": 12_000}


@pytest.mark.long
def test_where_rewards_never_vary_random_moves_are_held_and_it_says_so(capsys):
    def wins(run):
        return sum(line.get("train/return", 0) for line in metrics(run))

    settings = merge(SMALL, LONG, {"agent.epsilon": 1})
    held = sparring.train(Corridor, "held", **settings)
    said = capsys.readouterr().err
    assert "agent.random_hold = 100" in said and "moves of random play were paid 0" in said
    dithering = train(Corridor, "dithering", **merge(settings, {"agent.random_hold": 1}))
    assert wins(dithering) == 0 < wins(held)


def test_a_reward_for_lasting_is_no_trouble():
    game = partial(probes.Steady, terminates=True)
    run = train(game, "run", callback=stop_at(0), **LONG)
    assert run.settings["agent"]["random_hold"] == 1


def test_held_moves_stay_legal_and_resume_exactly():
    run = partial(train, probes.Strict, **{"agent.random_hold": 50, "agent.epsilon": 0.5})
    for step in (100, 300):
        run("broken", callback=stop_at(step))
    assert_same_run(run("broken"), run("unbroken"))


@pytest.mark.long
def test_a_policy_that_gets_stuck_is_noticed(capsys):
    def walks_then_waits(observation, mask):
        return 3 if observation[0] < 3 else 0

    settings = merge(SMALL, {"game.time_limit": 30, "teacher": walks_then_waits, "steps": 1200})
    run = sparring.train(Corridor, "run", **settings)
    assert "In 4 of 4 episodes the policy got stuck" in capsys.readouterr().err
    sparring.evaluate(run.policy(), game=Corridor, episodes=20)
    assert "In 20 of 20 episodes the policy got stuck" in capsys.readouterr().err
    for game in (
        probes.Drift,
        Corridor,
        partial(probes.Steady, length=20, reward=0),
    ):  # which shows nothing
        sparring.evaluate("random", game={"id": game, "time_limit": 20}, episodes=20)
    assert "stuck" not in capsys.readouterr().err


def test_only_a_slow_start_says_what_it_is_doing(monkeypatch, capsys):
    with output.said_if_slow("Quick."):
        pass
    monkeypatch.setattr(output, "_PATIENCE_SECONDS", 0)
    for doing, quiet in (("Slow.", False), ("Hushed.", True)):
        with output.said_if_slow(doing, quiet):
            time.sleep(0.3)
    assert capsys.readouterr().err == "Slow.\n"


def test_an_extended_run_stretches_its_rate_unless_it_is_given_a_horizon():
    for name in ("kept", "stretched"):
        train_actor_critic(f"{probes.__file__}:Gate", name, steps=200)
    kept = sparring.resume("kept", steps=400, horizon=200, quiet=True)
    stretched = sparring.resume("stretched", steps=400, quiet=True)
    for run, rate in ((kept, 2e-5), (stretched, 2e-5 + (2e-3 - 2e-5) / 4)):
        (line,) = (line for line in metrics(run) if line["step"] == 300)
        assert line["agent/learning_rate"] == pytest.approx(rate)
    with pytest.raises(sparring.SparringError, match="horizon is 400 there"):
        sparring.resume("stretched", horizon=100)


def test_short_episodes_are_evaluated_more_often():
    settings = {"steps": 200_000, "log.every": 16, "log.curve": False, "quiet": True}
    chosen = [
        sparring.train(game, str(n), callback=stop_at(0), **settings).settings["eval"]["episodes"]
        for n, game in enumerate((probes.Gate, "gym:CartPole-v1"))
    ]
    assert chosen == [200, 20]  # a fifth of 20,000 steps, if episodes grew to ten times 2 moves
