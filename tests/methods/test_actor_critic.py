"""A2C and PPO: their maths on paper, and their learning on games whose answers are known."""

from functools import partial

import jax
import numpy as np
import own_parts
import probes
import pytest
from gymnasium import spaces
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
from sparring.learning import policy_gradient
from sparring.learning.distributions import barrier
from sparring.learning.optimiser import Adam, fresh_adam
from sparring.methods.explorer import Explorer

KINDS = pytest.mark.parametrize("kind", ["a2c", "ppo"])


def test_advantages_on_paper():
    # Errors: 1 + 0.5 * 4 - 2 = 1; then 3 - 4 = -1 at an ending; then 0 + 0.5 * 8 - 1 = 3.
    rewards, values = np.array([[1.0], [3], [0]]), np.array([[2.0], [4], [1]])
    not_done = np.array([[True], [False], [True]])
    found = policy_gradient.advantages(rewards, values, not_done, np.array([8.0]), 0.5, 0.8)
    assert found.ravel().tolist() == pytest.approx([1 + 0.4 * -1, -1, 3])


def test_the_clip_only_ever_lowers_the_gain():
    ratio, advantage = np.array([1.5, 1.5, 0.5, 0.5, 1.1]), np.array([2.0, -2, 2, -2, 1])
    gain = policy_gradient.clipped_gain(ratio, advantage, 0.2)
    assert gain.tolist() == pytest.approx([2.4, -3, 1, -1.6, 1.1])


def test_muon_steps_about_as_far_along_a_weak_direction_as_along_a_strong_one():
    gradient = np.array([10, 0, 0, 0.5, -3], np.float32)  # a 2 x 2 matrix, and a bias
    start, muon = np.zeros(5, np.float32), Adam(muon_shapes=((2, 2), (1,)))
    weights, *_ = muon.step(start, fresh_adam(start), gradient, 1.0)
    # The matrix moves by 0.2 * sqrt(2) times singular values that are only roughly 1.
    assert -weights[:4] / (0.2 * 2**0.5) == pytest.approx([0.95, 0, 0, 0.95], rel=0.3)
    assert weights[4] == pytest.approx(1, abs=1e-4)  # Adam's first step


def test_chances_and_entropy_count_only_legal_actions():
    logits, mask = np.full((1, 5000), 1e4, np.float32), np.zeros((1, 5000), bool)
    logits[0, :2], mask[0, :2] = (0, np.log(3)), True
    assert np.exp(policy_gradient.log_prob(logits, mask, np.array([1]))) == pytest.approx(0.75)
    assert policy_gradient.entropy(logits, mask) == pytest.approx(0.5623351)


@pytest.mark.long
@KINDS
@pytest.mark.parametrize(("ending", "value"), [((False, True), 5), ((True, True), 1)])
def test_the_value_bootstraps_at_a_time_limit_and_not_at_an_ending(kind, ending, value):
    game = partial(probes.Steady, 1, *ending)
    agent = {"kind": kind, "gamma": 0.8, "learning_rate.start": 0.01}
    run = train_actor_critic(game, "run", steps=6000, agent=agent)
    assert metrics(run)[-1]["agent/value"] == pytest.approx(value, rel=0.03)
    assert last_policy(run).state_value(game().reset()[0]) == pytest.approx(value, rel=0.03)


def test_the_barrier_on_paper_still_pulls_on_a_move_that_entropy_has_let_go():
    mask = np.array([[True, True, False]])
    assert barrier(np.log([[1.0, 3, 9]]), mask)[0] == pytest.approx(np.log(4 / 3) / 2)
    lopsided = np.array([[0.0, -30, 0]])
    assert jax.grad(lambda x: barrier(x, mask)[0])(lopsided)[0].tolist() == [0.5, -0.5, 0]


@pytest.mark.long
def test_the_barrier_keeps_a_bad_move_in_play():
    def odds_of_the_bad_move(weight):
        agent = {"barrier": weight, "entropy": 0, "learning_rate": 0.01}
        run = train_actor_critic(probes.Gate, str(weight), steps=2000, agent=agent)
        return last_policy(run).probabilities(0)[0]

    assert odds_of_the_bad_move(0) < 0.01 < 0.03 < odds_of_the_bad_move(0.5)


@pytest.mark.long
@pytest.mark.parametrize("trainer", [train_actor_critic, train_bdpi])
def test_an_actor_that_mixes_draws_its_moves_wherever_it_plays(trainer):
    agent = {"learning_rate": 0} | ({"actor_learning_rate": 0} if trainer is train_bdpi else {})
    run = partial(trainer, f"{PROBES}:Gate", steps=64)
    plain, mixing = (last_policy(run(str(x), agent=agent | {"mixes": x})) for x in (False, True))
    assert np.array_equal(plain.arrays.weights, mixing.arrays.weights)
    for policy, moves in ((plain, 1), (mixing, 2)):
        assert len({policy.act(0, seed=seed) for seed in range(30)}) == moves
        returns = sparring.evaluate(policy, episodes=40, game=probes.Gate)["return"]
        assert bool(returns["std"]) == (moves == 2)
    assert not run("heir", start_from="True/last.safetensors").policy().mixes


def test_nothing_learns_while_a_move_is_chosen(monkeypatch):
    choose, updates = Explorer.choose, set()

    def watched(explorer, *arguments):
        trained = explorer.predict.__self__.trained
        actions = choose(explorer, *arguments)
        assert explorer.predict.__self__.trained is trained
        updates.add(int(trained.adam.count))
        return actions

    monkeypatch.setattr(Explorer, "choose", watched)
    train_actor_critic(probes.Gate, "run", steps=100)
    assert len(updates) == 4


@pytest.mark.long
def test_a_users_network_may_have_a_value_head():
    agent = {
        "kind": "a2c",
        "gamma": 0.8,
        "learning_rate.start": 0.01,
        "network": own_parts.TwoHeads,
    }
    game = partial(probes.Steady, 1, False, True)
    run = train_actor_critic(game, "run", steps=6000, agent=agent)
    policy = sparring.load(run.folder / "last.safetensors", network=own_parts.TwoHeads)
    assert policy.state_value(game().reset()[0]) == pytest.approx(5, rel=0.03)


@pytest.mark.long
@pytest.mark.parametrize(
    "agent", [{"kind": "a2c"}, {"kind": "ppo"}, {"acts_behind": True, "optimiser": "muon"}]
)
def test_it_learns_a_masked_game(agent):
    run = train_actor_critic(probes.Gate, "run", steps=3000, agent=agent)
    assert metrics(run)[-1]["eval/return"] == 100
    assert last_policy(run).probabilities(1, [1, 0]).tolist() == [1, 0]


@pytest.mark.long
def test_it_never_plays_an_illegal_move_among_thousands():
    run = train_actor_critic(partial(probes.Strict, "method", 3000, -1), "run", steps=300)
    assert metrics(run)[-1]["agent/updates"] > 0
    entropies = [line["agent/entropy"] for line in metrics(run) if "agent/entropy" in line]
    assert 0 < max(entropies) <= np.log(2) + 1e-6


MIXED = spaces.Dict({"view": spaces.Box(0, 255, (8, 8, 3), np.uint8), "card": spaces.Discrete(3)})


@pytest.mark.long
@pytest.mark.parametrize(
    ("game", "agent"),
    [
        (probes.Catch, {"network": {"convolutions": [[4, 6, 6]]}}),
        (partial(probes.Signal, MIXED), {"kind": "a2c"}),
        (probes.Recall, {"frames": 2}),
    ],
    ids=["pixels", "mixed", "frames"],
)
def test_it_learns_from_any_input(game, agent):
    run = train_actor_critic(game, "run", steps=4000, agent=agent)
    assert sparring.evaluate(last_policy(run), game=game)["return"]["mean"] > 0.9


@pytest.mark.long
def test_it_learns_with_a_users_own_network_and_loss():
    agent = {"network": own_parts.Plain, "extra_loss": own_parts.uses_everything}
    agent |= {"extra_weight": 1e-3, "learning_rate.start": 0.01}
    last = metrics(train_actor_critic(probes.Quiz, "run", steps=3000, agent=agent))[-1]
    assert last["eval/return"] == 3 and last["agent/extra_loss"] > 0


@pytest.mark.long
def test_weight_decay_shrinks_weights_that_nothing_else_moves():
    def size(out, decay):
        agent = {
            "kind": "a2c",
            "weight_decay": decay,
            "learning_rate": 0.01,
            "max_grad_norm": 1e-20,
        }
        run = train_actor_critic(probes.Steady, out, steps=100, agent=agent)
        return np.linalg.norm(last_policy(run).arrays.weights)

    assert size("decayed", 10) / size("plain", 0) == pytest.approx(0.9**3)


@pytest.mark.parametrize(
    ("game", "agent"),
    [
        ({"id": "pacman", "action_noise": 0.2, "time_limit": 9}, {"frames": 2}),
        ({"id": probes.Strict}, {"kind": "a2c"}),
        ({"id": probes.Strict}, {"acts_behind": True, "optimiser": "muon"}),
    ],
)
def test_it_resumes_exactly_also_in_mid_rollout(game, agent):
    run = partial(train_actor_critic, game["id"], game=game, agent=agent)
    run("unbroken")
    for step in (20, 96, 370):
        run("broken", callback=stop_at(step))
    run("broken")
    assert_same_run("unbroken", "broken")


@pytest.mark.long
def test_it_warm_starts_teaches_and_is_taught():
    first = train_actor_critic(probes.Gate, "first", steps=3000)
    for out, start in (("a", "first"), ("b", "first/last.safetensors")):
        run = train_actor_critic(probes.Gate, out, steps=8, start_from=start, agent={"kind": "a2c"})
        assert np.array_equal(last_policy(run).arrays.weights, last_policy(first).arrays.weights)
    with pytest.raises(SparringError, match=r"trained by ppo or a2c, and agent\.kind is dqn"):
        train(probes.Gate, "c", start_from="first")
    student = train(probes.Gate, "student", teacher="first", agent={"td_weight": 0})
    assert [row["mean"] for row in student.comparison["policies"]] == [100, 100]
    unrewarded = {"reward_clip": [-1, 0], "normalise_advantages": False}
    taught = train_actor_critic(probes.Gate, "taught", teacher="student", agent=unrewarded)
    assert last_policy(taught).probabilities(0)[1] > 0.8


@pytest.mark.parametrize(
    ("agent", "message"),
    [
        ({"minibatches": 33}, "a rollout has only 32 moves"),
        ({"kind": "a2c", "clip": 0.1}, "agent.clip is a setting of ppo"),
        ({"replay_size": 100}, "setting of dqn, bdpi, alphazero, klent, but agent.kind is ppo"),
        ({"learning_rate": 1e30}, "NaN or infinite"),
    ],
)
def test_bad_settings_are_named(agent, message):
    with pytest.raises(SparringError, match=message):
        train_actor_critic(probes.Drift, "run", agent=agent)
