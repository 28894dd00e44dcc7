"""DQN on probe games whose values are known."""

from functools import partial

import jax
import numpy as np
import probes
import pytest
from helpers import last_policy, metrics, train

import sparring
from sparring.games.protocol import GameSpec
from sparring.games.spaces import Leaf
from sparring.learning.experience.replay import Outcomes
from sparring.learning.experience.streams import Moves
from sparring.methods.dqn.settings import DQNSettings
from sparring.methods.dqn.update import RATES, Batch, dqn_loss
from sparring.methods.updates import Context
from sparring.networks.architecture import Architecture
from sparring.networks.encoders import no_scaling
from sparring.networks.settings import NetworkSettings
from sparring.schema.settings import merge
from sparring.training.runs.folder import RunFolder

RANDOM_PLAY = {"gamma": 0.9, "epsilon": 1, "target_rate": 0.1, "updates": 8}


def learnt(game, steps=4000, **agent):
    settings = {"steps": steps, "log": {"tensorboard": False}, "agent": merge(RANDOM_PLAY, agent)}
    return last_policy(train(game, "run", **settings))


@pytest.mark.parametrize(
    "agent",
    [
        {"n_steps": 1},
        {"n_steps": 2, "double": False, "network": {"dueling": False, "layer_norm": False}},
        {"n_steps": "episode"},
        {"n_steps": 1, "monte_carlo": 0.5},
        {"n_steps": 1, "target_update": "hard", "target_every": 50, "loss": "huber"},
        {"alpha": {"start": 0.9, "end": 0.3}, "anchor": 0.5},
        {"reward_scale": 2, "frames": 2},
    ],
    ids=str,
)
def test_discounted_values_in_the_games_units(agent):
    policy = learnt(probes.Clock, **agent)
    for moves, value in enumerate([2.71, 1.9, 1]):
        assert policy.values(moves) == pytest.approx([value, value], abs=0.05)
        policy.act(moves)


@pytest.mark.parametrize("n_steps", [1, 3, "episode"])
def test_a_time_limit_is_not_an_ending(n_steps):
    assert learnt(probes.Steady, n_steps=n_steps).values([1]) == pytest.approx([10, 10], abs=0.1)


def test_a_termination_is_an_ending_even_at_the_time_limit():
    both = partial(probes.Steady, length=1, terminates=True, truncates=True)
    assert learnt(both).values([1]) == pytest.approx([1, 1], abs=0.02)


@pytest.mark.parametrize("double", [True, False])
def test_targets_use_only_legal_next_actions(double):
    policy = learnt(probes.Gate, n_steps=1, double=double)
    assert policy.values(0) == pytest.approx([0.9, 90], abs=0.5)


def test_clipping_changes_what_is_learnt_but_not_the_score():
    policy = learnt(partial(probes.Steady, 1, True, reward=50), reward_clip=[-1, 2])
    assert policy.values([1]) == pytest.approx([2, 2], abs=0.05)
    assert metrics("run")[-1]["train/return"] == metrics("run")[-1]["eval/return"] == 50


def test_frames_give_memory():
    policy = learnt(probes.Recall, steps=1500, frames=2)
    for answer in (0, 1, 1, 0):
        policy.reset()
        policy.act(answer + 1)
        assert policy.values(0).argmax() == answer  # and looking does not use up the frame
        assert policy.act(0) == answer
    assert sparring.evaluate(policy, game=probes.Recall)["return"]["mean"] == 1


def test_opening_moves_are_random_in_training_only():
    game = partial(probes.Signal, probes.Recall.observation_space)
    learnt(game, epsilon=0, opening_moves=1)
    late = metrics("run")[50:]
    assert np.mean([line["train/return"] for line in late]) == pytest.approx(0.75, abs=0.04)
    assert late[-1]["eval/return"] == 1


def test_nothing_is_learnt_during_the_warm_up():
    train(probes.Clock, "run", agent={"warmup": 300})
    assert all((line["agent/updates"] > 0) == (line["step"] > 308) for line in metrics("run"))


@pytest.mark.parametrize(("every", "is_copy"), [(2, True), (10**6, False)])
def test_a_hard_target_is_a_copy_or_is_left_alone(every, is_copy):
    run = train(probes.Clock, "run", agent={"target_update": "hard", "target_every": every})
    agent = RunFolder(run.folder).checkpoints.read()["loop"]["learners"][0]
    assert np.array_equal(agent["online"], agent["target"]) == is_copy


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"double": False}, (1 - 5) ** 2 / 2),  # the target is 2 + 0.5 * 6
        ({}, (1 - 4) ** 2 / 2),  # 2 + 0.5 * 4
        ({"loss": "huber", "huber_delta": 2}, 2 * (3 - 1)),
        ({"alpha": 0.5}, (1 - 5) ** 2 / 2),  # 6 + 0.5 * (4 - 6)
        ({"anchor": 0.5}, 4.5 + 0.5 * (3 - 4) ** 2 / 2),
        ({"td_weight": 0.5}, 0.5 * 4.5),
        ({"monte_carlo": 0.5}, 4.5 + 0.5 * (1 - 7) ** 2 / 2),
    ],
)
def test_the_loss_on_paper(settings, expected):
    """Online values are (1, 3, 50) and the target's (6, 4, 90). The last action is illegal."""
    spec, settings = GameSpec((Leaf((), (1,), "float32"),), 3), DQNSettings.parse(settings)
    shape = NetworkSettings(hidden=(), dueling=False).suited_to(spec)
    online, target = np.array([[0, 0, 0, 1.0, 3, 50], [0, 0, 0, 6, 4, 90]])
    seen = (np.zeros((1, 1, 1)),), np.array([[True, True, False]])
    outcomes = Outcomes(np.array([2.0]), np.array([0.5]), *seen, np.array([True]))
    whole = outcomes._replace(reward=np.array([7.0]), discount=np.array([0.0]))
    batch = Batch(Moves(*seen, np.array([0])), outcomes, whole)
    rates = {name: getattr(settings, name).start for name in RATES}
    context = Context(settings, Architecture(spec, shape, 1), (), no_scaling(spec), rates, {})
    (value, _), gradient = jax.value_and_grad(dqn_loss, has_aux=True)(
        online, target, context, batch, 0
    )
    assert value == pytest.approx(expected)
    assert gradient[-1] == 0


def test_defaults_learn_a_game_with_awkward_scales():
    space = probes.spaces.Box(5000, 5001, (3,))

    def make():
        return probes.gym.wrappers.TransformReward(probes.Signal(space), lambda r: r * 1e5)

    assert sparring.train(make, "run", steps=2000, quiet=True).best_score == 1e5


def test_the_pacman_recipe_learns_a_layout_file(tmp_path):
    (tmp_path / "ring.lay").write_text("%%%%%%%\n%P....%\n%.%%%.%\n%....G%\n%%%%%%%\n")
    run = sparring.train("pacman", "run", steps=60_000, game={"layout": "ring.lay"}, quiet=True)
    assert sparring.evaluate(run)["win"]["mean"] > 0.9
