"""Exported policies choose the same legal actions as the originals."""

import os
import re
import subprocess
import sys
from functools import partial
from pathlib import Path

import gymnasium as gym
import numpy as np
import own_parts
import probes
import pytest
from gymnasium import spaces
from helpers import assert_same_run, train, train_actor_critic, train_bdpi

import sparring
from sparring.policies import export

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
pytestmark = pytest.mark.xdist_group("export")  # the converter is slow to start

PARTS = spaces.Dict(
    board=spaces.Box(0, 255, (3, 8, 7), np.uint8),
    cards=spaces.Tuple([spaces.Discrete(3, start=-1), spaces.MultiDiscrete([2, 5], start=[4, 0])]),
    flags=spaces.MultiBinary(3),
    purse=spaces.Box(1000, 2000, (2,)),
)


def session_of(policy, **options):
    import onnxruntime

    return onnxruntime.InferenceSession(sparring.export(policy, "agent.onnx", **options))


def assert_plays_alike(policy, env, frames=1):
    session, feed, expected = session_of(policy), [], []
    for seed in range(10):
        (observation, info), over = env.reset(seed=seed), False
        stack = [observation] * frames
        policy.reset()
        while not over and len(feed) < 20 * (seed + 1):
            mask = np.array(info.get("action_mask", np.ones(env.action_space.n)), bool)
            stack = [*stack[1:], observation]
            feed.append((stack if frames > 1 else observation, mask))
            values = policy.values(observation) if policy.model.plays_by_value else None
            shown = values, policy.probabilities(observation, mask)
            expected.append((policy.act(observation, mask), *shown))
            observation, _, terminated, truncated, info = env.step(expected[-1][0])
            over = terminated or truncated
    observations, masks = zip(*feed, strict=True)
    actions, values, probabilities = map(np.array, zip(*expected, strict=True))
    inputs = {"observation": np.array(observations, np.float32), "mask": np.array(masks)}
    names = [output.name for output in session.get_outputs()]
    found = dict(zip(names, session.run(None, inputs), strict=True))
    assert found.pop("action").tolist() == actions.tolist()
    ((name, shown),) = found.items()
    wanted = {"values": values, "probabilities": probabilities}[name]
    np.testing.assert_allclose(shown, wanted, rtol=1e-3, atol=1e-4)
    assert session.run(["action"], {k: v[:1] for k, v in inputs.items()})[0] == actions[0]
    return name


@pytest.mark.parametrize(
    ("game", "agent"),
    [
        (partial(probes.Strict, start=-1), {}),
        (partial(gym.make, "Taxi-v4"), {"frames": 2}),
        (partial(gym.make, "sparring/Pacman-v0"), {"frames": 2}),
        (partial(gym.make, "sparring/Maze-v0"), {}),
        (partial(gym.make, "sparring/Maze-v0"), {"network": own_parts.SmallConvolution}),
        (probes.Drift, {"network": own_parts.Plain}),
    ],
)
def test_a_network(game, agent):
    policy = train(game, "run", agent=agent, game={"time_limit": 30}).policy()
    assert assert_plays_alike(policy, game(), agent.get("frames", 1)) == "values"


@pytest.mark.parametrize("combine", ["product", "mean", "mean-q", "vote"])
def test_an_ensemble(combine):
    members = [train(probes.Strict, f"run{n}", agent={"frames": n}) for n in (1, 2, 3)]
    shown = assert_plays_alike(sparring.ensemble(members, combine), probes.Strict(), frames=3)
    assert shown == ("values" if combine == "mean-q" else "probabilities")


@pytest.mark.parametrize(("acting", "shown"), [("actor", "probabilities"), ("softmax", "values")])
def test_bdpi(acting, shown):
    network = {"convolutions": [[4, 3, 1]], "pooling": 2, "activation": "tanh"}
    game = partial(gym.make, "sparring/Pacman-v0")
    run = train_bdpi(game, "run", steps=100, agent={"acting": acting, "network": network})
    assert assert_plays_alike(run.policy(), game()) == shown


def test_ppo():
    policy = train_actor_critic(probes.Strict, "run", steps=100).policy()
    assert assert_plays_alike(policy, probes.Strict()) == "probabilities"


def test_a_structured_observation_has_an_input_for_each_leaf():
    policy = train(partial(probes.Signal, PARTS), "run").policy()
    session, seen = session_of(policy), probes.Signal(PARTS).signals[0]
    inputs = {f"observation.{key}": seen[key] for key in ("board", "flags", "purse")}
    inputs |= {f"observation.cards.{i}": card for i, card in enumerate(seen["cards"])}
    inputs = {name: np.array([x], np.float32) for name, x in inputs.items()}
    (values,) = session.run(["values"], inputs | {"mask": np.ones((1, 2), bool)})
    assert values[0] == pytest.approx(policy.values(seen), abs=1e-4)


def test_a_file_that_plays_otherwise_is_not_written(monkeypatch):
    one, other = (train(probes.Drift, f"run{seed}", seed=seed).policy() for seed in (0, 1))
    convert = export._converted
    monkeypatch.setattr(export, "_converted", lambda _, library: convert(other, library))
    with pytest.raises(sparring.SparringError, match="does not play as the policy does"):
        sparring.export(one, "agent.onnx")
    assert not Path("agent.onnx").exists()


def test_exporting_leaves_later_training_as_it_was():
    sparring.export(train(probes.Drift, "before"), "agent.onnx")
    assert_same_run("before", train(probes.Drift, "after"))


def test_the_command_names_its_mistakes(cli, monkeypatch):
    train(probes.Drift, "run")
    assert "end in .onnx" in cli("export", "run", "--out", "agent.pb")[2]
    monkeypatch.setitem(sys.modules, "jax2onnx", None)
    status, _, errors = cli("export", "run", "--out", "agent.onnx")
    assert status == 2 and 'pip install "sparring[export]"' in errors


def test_the_docs_play_from_the_file_without_sparring(cli):
    page = (Path(__file__).parents[2] / "docs/export.md").read_text()
    for command in re.findall(r"^    sparring (.*)", page, re.MULTILINE):
        assert cli(*command.split())[0] == 0
    program = re.findall(r"```python\n(.*?)```", page, re.DOTALL)[0]
    program = "import sys; sys.modules['sparring'] = sys.modules['jax'] = None\n" + program
    printed = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, check=True
    ).stdout
    assert float(printed.split()[-1]) > 150  # random play lasts about 22 moves
