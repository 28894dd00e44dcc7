from functools import partial

import gymnasium as gym
import numpy as np
import probes
import pytest
from gymnasium import spaces
from helpers import PROBES, assert_same_run, ints, last_policy, metrics, stop_at, train

import sparring
from sparring import SparringError
from sparring.games.catalog import BUILT_IN, game_settings

NESTED = spaces.Dict(
    {
        "board": spaces.Box(0, 1, (5, 5, 2)),
        "hand": spaces.Tuple([spaces.Discrete(3), spaces.Dict({"coins": spaces.Box(0, 900, ())})]),
    }
)


@pytest.mark.parametrize(
    ("game", "masked"),
    [
        *((name, name in ("pacman", "maze", "wonders")) for name in BUILT_IN),
        ("gym:sparring/Pacman-v0", True),
        ("gym:CartPole-v1", False),
        ("gym:LunarLander-v3", False),
        ("gym:Taxi-v4", True),
        ("gym:Blackjack-v1", False),
        (f"{PROBES}:Strict", True),
        (probes.Drift, False),
    ],
)
def test_games_conform(game, masked):
    report = sparring.check_game(game)
    assert (report.masked, report.repeats_exactly, report.restores_exactly) == (masked, True, True)


def test_the_check_finds_a_game_that_ignores_its_seed():
    report = sparring.check_game(probes.Drift, options={"seeded": False})
    assert not report.repeats_exactly and not report.restores_exactly


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("nan reward", "reward that is NaN"),
        ("no reward", "reward should be a number: 'much'"),
        ("nan observation", "observation holds NaN"),
        ("shape", r"shape \(1,\), but its space has shape \(2,\)"),
        ("empty mask", "no legal action, but its episode has not ended"),
        ("long mask", r"mask has shape \(3,\)"),
        ("mask of indices", "only 0 and 1"),
        ("old api", "old gym API"),
        ("raises", r"KeyError in step\(\): 'sword' .*probes.py, line"),
    ],
)
def test_the_check_names_a_fault(fault, message):
    with pytest.raises(SparringError, match=message):
        sparring.check_game(probes.Faulty, options={"fault": fault})


@pytest.mark.long
@pytest.mark.parametrize(
    "space",
    [
        spaces.Discrete(3, start=-1),
        spaces.MultiDiscrete([2, 5, 3], start=[0, -2, 7]),
        spaces.MultiBinary([2, 3]),
        spaces.Box(1e4, 2e4, (3,), np.float64),
        spaces.Box(-5, 5, (3,), np.int64),
        spaces.Tuple([spaces.Discrete(300), spaces.Box(-1, 1, (2,))]),
        NESTED,
        spaces.Box(0, 1, (10, 10, 4), bool),
        spaces.Box(0, 1, (6, 7, 2), np.int8),
        spaces.Box(0, 1, (8, 8, 111), bool),
        spaces.Box(0, 255, (3, 84, 84), np.uint8),
    ],
    ids=lambda space: f"{type(space).__name__}{space.shape}",
)
def test_every_kind_of_space_trains_saves_and_loads(space):
    train(partial(probes.Signal, space), "run", steps=1000)
    policy = last_policy("run")
    assert [policy.act(signal) for signal in probes.Signal(space).signals] == [0, 1]


@pytest.mark.parametrize(
    ("observations", "actions", "message"),
    [
        (spaces.Dict({"chat": spaces.Text(5)}), spaces.Discrete(2), "nothing to learn from"),
        (spaces.Tuple([spaces.Text(5)]), spaces.Discrete(2), r"\[0\] has a Text space"),
        (spaces.Sequence(spaces.Discrete(2)), spaces.Discrete(2), "Sequence space"),
        (spaces.Discrete(10**9), spaces.Discrete(2), "the limit is 2,000,000"),
        (spaces.Discrete(2), spaces.Box(0, 1, (1,)), "continuous actions"),
        (spaces.Discrete(2), spaces.Tuple([spaces.Box(0, 1, (1,))]), "continuous actions"),
        (spaces.Discrete(2), spaces.MultiBinary(257), "1 to 256 parts"),
    ],
)
def test_an_unsupported_space_is_refused_before_training(tmp_path, observations, actions, message):
    def make():
        env = probes.Steady()
        env.observation_space, env.action_space = observations, actions
        return env

    with pytest.raises(SparringError, match=message):
        train(make, "run")
    assert not (tmp_path / "run").exists()


@pytest.mark.long
@pytest.mark.parametrize("convention", ["info", "observation", "method"])
@pytest.mark.parametrize("workers", [0, 2])
def test_a_game_that_raises_on_illegal_moves_survives(convention, workers):
    game = {"options": {"convention": convention, "start": -1}, "workers": workers}
    run = train(f"{PROBES}:Strict", "run", game=game, agent={"noise": 0.5, "opening_moves": 2})
    assert np.isfinite(metrics(run)[-1]["agent/loss"])
    for sample in (False, True):
        assert sparring.evaluate(run, episodes=20, sample=sample)["length"]["mean"] == 4

    env, policy = probes.Strict(convention, start=-1), run.policy()
    for seed in range(20):
        observation, _ = env.reset(seed=seed)
        env.step(policy.act(observation, None if convention == "observation" else env.mask))
    assert policy.act(observation, mask=[1, 0, 0, 0]) == -1


def test_thousands_of_actions_with_few_legal():
    run = train(probes.Strict, "run", game={"options": {"actions": 3000}})
    assert np.isfinite(metrics(run)[-1]["agent/gradient_norm"])
    assert (
        sparring.evaluate(run, game=probes.Strict, episodes=50, sample=True)["length"]["mean"] == 4
    )


def test_a_game_that_reuses_its_array_trains_as_one_that_copies():
    runs = [
        train(partial(probes.Drift, reuse), f"run{reuse}", agent={"frames": 2}) for reuse in (0, 1)
    ]
    assert_same_run(*runs)


@pytest.mark.parametrize(
    "make",
    [probes.SelfResetting, lambda: gym.wrappers.Autoreset(probes.Clock())],
    ids=["in the same step", "at the next step"],
)
def test_no_transition_spans_a_games_own_reset(make):
    with game_settings({"id": make}).open(1) as games:
        for _ in range(2):
            games.reset(ints(0), ints(0))
            seen = []
            while not seen or not games.turn.over[0]:
                seen.append(int(games.turn.observation[0][0]))
                games.step(ints(0))
            assert [*seen, games.turn.final_observation[0][0, 0]] == list(range(len(seen) + 1))


def test_termination_wins_when_both_flags_are_set():
    with game_settings({"id": partial(probes.Steady, 1, True, True)}).open(1) as games:
        games.reset(ints(0), ints(0))
        games.step(ints(0))
        assert games.turn.terminated.item() and not games.turn.truncated.item()


@pytest.mark.parametrize(("limit", "length"), [({}, 10_000), ({"time_limit": 7}, 7)])
def test_an_endless_game_is_cut(limit, length):
    game = {"id": partial(probes.Steady, length=-1), **limit}
    assert sparring.evaluate("random", episodes=1, game=game)["length"]["mean"] == length


def test_a_game_that_cannot_be_replayed_resumes_with_a_warning(capsys):
    unseeded = partial(probes.Drift, seeded=False)
    train(unseeded, "run", callback=stop_at(300))
    assert train(unseeded, "run").finished
    assert "This resume is inexact: 4 of 4 games" in capsys.readouterr().err


def test_a_callable_must_make_new_environments():
    env = probes.Steady()
    with pytest.raises(SparringError, match="a new environment at each call"):
        train(lambda: env, "run")
    with pytest.raises(SparringError, match="class or function"):
        train(env, "run")
