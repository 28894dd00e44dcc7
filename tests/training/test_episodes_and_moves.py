"""Budgets of episodes, their log, action noise, overrides, and compressed replay."""

import csv
from functools import partial
from pathlib import Path

import gymnasium as gym
import numpy as np
import probes
import pytest
from gymnasium import spaces
from helpers import assert_same_run, last_policy, metrics, stop_at, train, train_bdpi

import sparring
from sparring import SparringError
from sparring.games.catalog import game_settings
from sparring.training.runs.folder import RunFolder

BY_EPISODES = {"steps": "auto", "parallel_games": 1, "agent": {"warmup": 20}}


def episodes(run):
    with (Path(run) / "episodes.csv").open() as file:
        return list(csv.DictReader(file))


def replay_of(run):
    return RunFolder(Path(run)).checkpoints.read()["loop"]["experience"]["replay"]["rows"]


def test_every_episode_is_kept_and_schedules_span_the_budget():
    run = train(partial(probes.Steady, reward=0.5), "run", episodes=60, **BY_EPISODES)
    assert (run.finished, run.step) == (True, 300)
    kept = [(row["episode"], row["step"], row["return"], row["length"]) for row in episodes(run)]
    assert kept == [(str(n), str(5 * n), "2.5", "5") for n in range(1, 61)]
    lines = metrics(run)
    assert len(lines) >= 50 and sum("eval/return" in line for line in lines) == 10
    rates = {line["episodes"]: line["agent/learning_rate"] for line in lines}
    assert (rates[30], rates[60]) == pytest.approx(((2e-3 + 2e-5) / 2, 2e-5))


def test_the_first_budget_reached_ends_the_run():
    assert train(probes.Steady, "a", steps=100, episodes=1000, parallel_games=1).step == 100
    assert train(probes.Steady, "b", steps=100, episodes=3, parallel_games=1).step == 15


def test_a_budget_of_episodes_is_extended(capsys):
    run = partial(train, probes.Drift, **BY_EPISODES)
    run("run", episodes=20, callback=stop_at(90))
    run("run", episodes=20)
    assert run("run", episodes=20).finished and "episodes=N extends" in capsys.readouterr().err
    assert len(episodes(run("run", episodes=30, episode_horizon=20))) == 30
    assert len(episodes(run("run", episodes=20))) == 30  # the first command still fits the run
    with pytest.raises(SparringError, match="episodes is 30 there"):
        run("run", episodes=10)
    assert_same_run("run", run("unbroken", episodes=30, episode_horizon=20, horizon=200_000))


def test_noise_replaces_its_share_of_moves_by_uniform_legal_ones():
    with game_settings({"id": "maze", "action_noise": 0.4}).open(20_000) as games:
        games.reset(games.everyone, np.full(20_000, 7))
        assert len(set(games.as_played(games.turn.mask.argmax(axis=1)))) == 1
        games.reset(games.everyone, np.arange(20_000))
        mask, chosen = games.turn.mask.copy(), games.turn.mask.argmax(axis=1)
        played = games.as_played(chosen)
    assert mask[games.everyone, played].all()
    three_ways = (mask == [True, False, True, True]).all(axis=1)
    shares = np.bincount(played[three_ways]) / three_ways.sum()
    assert shares == pytest.approx([0.6 + 0.4 / 3, 0, 0.4 / 3, 0.4 / 3], abs=0.025)


def test_noise_reaches_evaluation_and_the_gymnasium_form():
    noisy, clean = ({"size": 20, "time_limit": 60, "action_noise": x} for x in (1, 0))
    scores = [sparring.evaluate("explorer", game=game)["score"]["mean"] for game in (noisy, clean)]
    assert scores[0] < 0.7 * scores[1]
    env = gym.make("sparring/Table-v0", action_noise=0.5)
    env.reset(seed=0)
    assert [env.step(0)[0] for _ in range(50)][-1][0] != np.float32(0.1)
    assert sparring.check_game(probes.Strict, action_noise=0.5).restores_exactly


class Echo(probes.Steady):
    """Pays the number of the action that it was given."""

    action_space = spaces.Discrete(3, start=-1)

    def step(self, action):
        return self.observe(), action, True, False, {}


@pytest.mark.long
@pytest.mark.parametrize("trainer", [train, train_bdpi])
def test_an_override_is_learnt_from_and_noise_is_part_of_the_game(trainer):
    def never_the_best(observation, mask, action):
        return 0 if action == 1 else None

    trainer(Echo, "safe", override=never_the_best, eval={"override": True})
    trainer(Echo, "noisy", override=never_the_best, game={"action_noise": 0.5})
    safe, noisy = replay_of("safe"), replay_of("noisy")
    assert set(safe["action"]) == set(noisy["action"]) == {0, 1}
    assert np.array_equal(safe["action"] - 1, safe["reward"][:, 0])
    # Half of the moves are replaced, and two thirds of those by another.
    assert (noisy["action"] - 1 != noisy["reward"][:, 0]).mean() == pytest.approx(1 / 3, abs=0.07)
    assert max(line["eval/return"] for line in metrics("safe") if "eval/return" in line) == 0
    assert metrics("noisy")[0]["train/overridden"] > 0


def test_an_override_sees_the_games_own_observation():
    cards = spaces.Tuple([spaces.Discrete(3, start=-1), spaces.MultiDiscrete([2, 5], start=[4, 0])])
    space, seen = spaces.Dict(cards=cards, place=spaces.Box(0, 1, (2,))), []
    game = partial(probes.Signal, space)
    train(game, "run", steps=40, override=lambda observation, *_: seen.append(observation))
    assert {repr(signal) for signal in seen} == {
        repr({"cards": (int(s["cards"][0]), s["cards"][1]), "place": s["place"]})
        for s in game().signals
    }


def test_an_override_from_a_file_resumes_exactly():
    Path("rule.py").write_text(
        "def left(pose, mask, action):\n    return 0 if pose[0] > 0 else None"
    )
    run = partial(train, probes.Drift, override="rule.py:left")
    run("broken", callback=stop_at(250))
    assert_same_run(run("unbroken"), run("broken"))


@pytest.mark.parametrize(
    ("override", "message"),
    [
        (lambda seen, mask, action: mask.argmin(), "legal actions, which are"),
        (lambda seen, mask, action: "up", "gave 'up'"),
        (lambda seen, mask, action: 1 / 0, r"override raised ZeroDivisionError.*line \d+"),
    ],
)
def test_a_faulty_override_is_named(override, message):
    with pytest.raises(SparringError, match=message):
        train(probes.Strict, "run", override=override)


@pytest.mark.long
def test_compression_changes_no_bit_and_saves_room():
    agent = {"frames": 2, "replay_size": 100, "network": {"convolutions": [[2, 12, 12]]}}
    train(probes.Catch, "plain", steps=300, agent=agent | {"replay_compression": False})
    train(probes.Catch, "small", steps=300, agent=agent, callback=stop_at(150))
    train(probes.Catch, "small", steps=300, agent=agent)
    assert np.array_equal(*(last_policy(run).arrays.weights for run in ("plain", "small")))
    plain, small = (replay_of(run)["observation.0"] for run in ("plain", "small"))
    assert small["blocks"].nbytes < plain.nbytes / 20


def test_a_compressed_replay_that_cannot_fit_is_refused_before_training():
    static = partial(probes.Signal, spaces.Box(0, 255, (300, 300, 3), np.uint8))
    with pytest.raises(SparringError, match=r"needs 2,7\d\d\.\d GB of memory"):
        train(static, "run", agent={"replay_size": 10**7})
    assert not Path("run").exists()
