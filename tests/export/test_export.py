"""Exported policies choose the same legal actions as the originals."""

import re
import runpy
import subprocess
import sys
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import equinox as eqx
import gymnasium as gym
import jax
import numpy as np
import onnx
import own_parts
import probes
import pytest
from gymnasium import spaces
from helpers import DATA, assert_same_run, train, train_actor_critic, train_bdpi
from lone_learners import untrained_for
from onnx_runtimes import OLD_PYTHON, run_here, run_in_old, runs

import sparring
from sparring.export import api as export
from sparring.games.catalog import game_settings

# Random weights try an export as well as learnt ones, and no learner has to be compiled.
UNTRAINED = {"steps": 8, "agent.warmup": 100}
PARTS = spaces.Dict(
    board=spaces.Box(0, 255, (3, 8, 7), np.uint8),
    cards=spaces.Tuple([spaces.Discrete(3, start=-1), spaces.MultiDiscrete([2, 5], start=[4, 0])]),
    flags=spaces.MultiBinary(3),
    purse=spaces.Box(1000, 2000, (2,)),
)


class Recurrent(eqx.Module):
    """Embeds each frame's category, attends over the frames, and sums them up with a GRU."""

    embedding: eqx.nn.Embedding
    attention: eqx.nn.MultiheadAttention
    cell: eqx.nn.GRUCell

    def __init__(self, shape, actions, key):
        self.embedding = eqx.nn.Embedding(shape[1], 4, key=key)
        self.attention = eqx.nn.MultiheadAttention(2, 4, key=key)
        self.cell = eqx.nn.GRUCell(4, actions, key=key)

    def __call__(self, frames):
        x = jax.vmap(self.embedding)(frames.argmax(axis=1))
        start = jax.numpy.zeros(self.cell.hidden_size)
        return jax.lax.scan(lambda h, x: (self.cell(x, h), None), start, self.attention(x, x, x))[0]


class Untranslatable(own_parts.Plain):
    def __call__(self, observation):
        return self.layers(jax.lax.bessel_i0e(observation))


def assert_plays_alike(policy, env, frames=1):
    feed, expected = [], []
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
    for rows, found in runs(sparring.export(policy, "agent.onnx"), inputs):
        assert found.pop("action").tolist() == actions[rows].tolist()
        ((name, shown),) = found.items()
        wanted = {"values": values, "probabilities": probabilities}[name]
        np.testing.assert_allclose(shown, wanted[rows], rtol=1e-3, atol=1e-4)
    return name


@pytest.mark.long
@pytest.mark.parametrize(
    ("game", "agent"),
    [
        (partial(probes.Strict, start=-1), {}),
        (partial(gym.make, "Taxi-v4"), {"frames": 2}),
        (partial(gym.make, "sparring/Pacman-v0"), {"frames": 2}),
        (partial(gym.make, "sparring/Maze-v0"), {}),
        (partial(gym.make, "sparring/Maze-v0"), {"network": own_parts.SmallConvolution}),
        (probes.Drift, {"network": own_parts.Plain}),
        (partial(gym.make, "FrozenLake-v1"), {"network": Recurrent, "frames": 3}),
    ],
)
def test_a_network(game, agent):
    quick = UNTRAINED if "network" in agent else {}  # our own biases start at zero
    policy = train(game, "run", agent=agent, game={"time_limit": 30}, **quick).policy()
    assert assert_plays_alike(policy, game(), agent.get("frames", 1)) == "values"


@pytest.mark.long
@pytest.mark.parametrize("combine", ["product", "mean", "mean-q", "vote"])
def test_an_ensemble(combine):
    members = [train(probes.Strict, f"run{n}", agent={"frames": n}, **UNTRAINED) for n in (1, 2, 3)]
    shown = assert_plays_alike(sparring.ensemble(members, combine), probes.Strict(), frames=3)
    assert shown == ("values" if combine == "mean-q" else "probabilities")


@pytest.mark.long
@pytest.mark.parametrize(("acting", "shown"), [("actor", "probabilities"), ("softmax", "values")])
def test_bdpi(acting, shown):
    network = {"convolutions": [[4, 3, 1]], "pooling": 2, "activation": "tanh"}
    game = partial(gym.make, "sparring/Pacman-v0")
    agent = {"acting": acting, "network": network, "mixes": False}
    run = train_bdpi(game, "run", steps=100, agent=agent)
    assert assert_plays_alike(run.policy(), game()) == shown


@pytest.mark.long
def test_ppo():
    policy = train_actor_critic(probes.Strict, "run", steps=100).policy()
    assert assert_plays_alike(policy, probes.Strict()) == "probabilities"


def test_a_structured_observation_has_an_input_for_each_leaf():
    policy = train(partial(probes.Signal, PARTS), "run").policy()
    seen = probes.Signal(PARTS).signals[0]
    inputs = {f"observation.{key}": seen[key] for key in ("board", "flags", "purse")}
    inputs |= {f"observation.cards.{i}": card for i, card in enumerate(seen["cards"])}
    inputs = {name: np.array([x], np.float32) for name, x in inputs.items()}
    inputs["mask"] = np.ones((1, 2), bool)
    for _, found in runs(sparring.export(policy, "agent.onnx"), inputs):
        assert found["values"][0] == pytest.approx(policy.values(seen), abs=1e-4)


def test_the_file_is_as_documented():
    model = onnx.load(sparring.export(DATA / "format-1/pacman", "agent.onnx"))
    onnx.checker.check_model(model, full_check=True)
    assert model.ir_version == 8
    assert [(opset.domain, opset.version) for opset in model.opset_import] == [("", 15)]
    assert {p.key: p.value for p in model.metadata_props} == {"frames": "2", "first_action": "0"}
    ends = [*model.graph.input, *model.graph.output]
    assert list(map(onnx.helper.printable_value_info, ends)) == [
        "%observation[FLOAT, batchx2x7x7x7]",
        "%mask[BOOL, batchx5]",
        "%action[INT32, batch]",
        "%values[FLOAT, batchx5]",
    ]


@pytest.mark.skipif(not OLD_PYTHON, reason="`make test-old-onnxruntime` runs it")
def test_every_stored_policy_plays_in_an_old_runtime():
    code_of = runpy.run_path(str(DATA / "make_stored_runs.py"))["code_of"]
    files = sorted(DATA.glob("format-*/*/last.safetensors"))
    assert files
    for file in files:
        policy = sparring.load(file, network=code_of(file.parent.name)[1])
        session = SimpleNamespace(run=lambda _, feed: run_in_old("agent.onnx", feed).values())
        sparring.export(policy, "agent.onnx")
        export._check(policy, session)  # raises unless the moves and the outputs are the policy's


@pytest.mark.long
def test_a_network_with_no_translation_is_not_written():
    run = train(probes.Drift, "run", steps=8, agent={"network": Untranslatable})
    with pytest.raises(sparring.SparringError, match=r"`bessel_i0e`, used at .*Untranslatable"):
        sparring.export(run.policy(), "agent.onnx")
    assert not Path("agent.onnx").exists()


def test_a_file_that_plays_otherwise_is_not_written(monkeypatch):
    one, other = (train(probes.Drift, f"run{seed}", seed=seed).policy() for seed in (0, 1))
    convert = export._converted
    monkeypatch.setattr(export, "_converted", lambda _: convert(other))
    with pytest.raises(sparring.SparringError, match="does not play as the policy does"):
        sparring.export(one, "agent.onnx")
    assert not Path("agent.onnx").exists()


def test_exporting_leaves_later_training_as_it_was():
    sparring.export(train(probes.Drift, "before"), "agent.onnx")
    assert_same_run("before", train(probes.Drift, "after"))


def test_the_command_names_its_mistakes(cli, monkeypatch):
    train(probes.Drift, "run")
    assert "end in .onnx" in cli("export", "run", "--out", "agent.pb")[2]
    monkeypatch.setitem(sys.modules, "onnx", None)
    status, _, errors = cli("export", "run", "--out", "agent.onnx")
    assert status == 2 and 'the `export` extra: pip install "onnx' in errors


@pytest.mark.long
def test_the_docs_play_from_the_file_without_sparring(cli):
    page = (Path(__file__).parents[2] / "docs/guides/export.md").read_text()
    page = page.partition("\n## The network\n")[2]
    for command in re.findall(r"^    sparring (.*)", page, re.MULTILINE):
        assert cli(*command.split())[0] == 0
    program = re.findall(r"```python\n(.*?)```", page, re.DOTALL)[0]
    program = "import sys; sys.modules['sparring'] = sys.modules['jax'] = None\n" + program
    printed = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, check=True
    ).stdout
    assert float(printed.split()[-1]) > 150  # random play lasts about 22 moves


def test_an_exported_policy_draws_by_the_callers_luck():
    with game_settings({"id": "openspiel:kuhn_poker"}).open(1) as games:
        sparring.export(untrained_for(games), "policy.onnx")
    seen = {
        "observation.observation": np.zeros((1000, 11), "f"),
        "observation.seat": np.zeros(1000, "f"),
    }
    feed, luck = seen | {"mask": np.ones((1000, 2), bool)}, np.linspace(0, 1, 1000, dtype="f")
    drawn = run_here("policy.onnx", feed | {"luck": luck})
    assert np.array_equal(drawn["action"], luck >= drawn["probabilities"][:, 0])
    assert set(run_here("policy.onnx", feed)["action"]) == {0, 1}
    only_first = feed | {"mask": feed["mask"] & [True, False], "luck": luck}
    assert not run_here("policy.onnx", only_first)["action"].any()
