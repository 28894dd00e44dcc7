"""The Fisher, the penalty, rehearsal and the drift detector, against numbers worked on paper."""

import jax
import numpy as np
import pytest

from sparring.games.protocol import GameSpec
from sparring.games.spaces import Leaf
from sparring.learning.consolidation import (
    consolidated,
    diagonal_fisher,
    normalised,
    penalty,
    pulled,
)
from sparring.learning.drift import MovingAverages
from sparring.learning.experience.streams import Moves
from sparring.learning.schedules import Schedule
from sparring.methods.terms.protocol import LossInputs
from sparring.methods.terms.retention import EWC, Rehearsal
from sparring.networks.architecture import Architecture
from sparring.networks.encoders import no_scaling
from sparring.networks.models import Actor, NetworkArrays
from sparring.networks.settings import NetworkSettings
from sparring.play.policy import Policy

ONE = Schedule.constant(1)


def floats(*values):
    return np.array(values, np.float32)


@pytest.mark.parametrize("pairs", [1, 3, 8, 50])
def test_gradients_of_plus_and_minus_one_give_a_fisher_of_one(pairs):
    samples = np.tile(floats(1, -1), pairs)
    assert diagonal_fisher(lambda w, x: (w * x).sum(), floats(0.3), samples).tolist() == [1]


@pytest.mark.parametrize(("clip", "first"), [(0, 1.25), (1, 1)])
def test_the_fisher_of_a_masked_softmax_on_paper(clip, first):
    # Logits x * w give chances 1/4 and 3/4 at x = 2, and the third action is illegal. The
    # gradient is x * (chosen - chance): (1.5, -1.5, 0) for action 0 and (-0.5, 0.5, 0) for 1.
    spec = GameSpec((Leaf((), (1,), "float32"),), 3)
    plain = NetworkSettings(hidden=(), dueling=False, output_bias=False).suited_to(spec)
    arrays = NetworkArrays(floats(0, np.log(3) / 2, 9), no_scaling(spec))
    policy = Policy(Actor(Architecture(spec, plain, 1), 0), arrays, {}, 0)
    mask = np.array([[True, True, False]] * 2)
    moves = Moves((np.full((2, 1, 1), 2, np.float32),), mask, np.array([0, 1]))
    estimate = EWC(ONE, 1, clip).estimate(policy, moves, None)
    assert estimate["fisher"].tolist() == pytest.approx([first, first, 0])


def test_the_penalty_on_paper_after_one_two_and_faded_consolidations():
    at = floats(3, 3, 3)
    one = consolidated(None, floats(2, 1, 0), floats(1, 0, 7), decay=1)
    assert penalty(one, at) == (2 * 4 + 1 * 9) / 2
    two = consolidated(one, floats(6, 0, 0), floats(5, 8, 9), decay=1)
    assert penalty(two, at) == (17 + 6 * 4) / 2
    assert jax.grad(penalty, 1)(two, at).tolist() == [2 * 2 + 6 * -2, 3, 0]
    faded = consolidated(two, floats(0, 0, 4), floats(0, 0, 2), decay=0.5)
    assert penalty(faded, at) == (0.5 * 41 + 4) / 2


def test_the_pull_on_paper_never_passes_the_anchor():
    anchor = consolidated(None, normalised(floats(20, 10, 0)), floats(1, 0, 7), decay=1)
    assert anchor.fisher.tolist() == [2, 1, 0]
    # (w + size F w*) / (1 + size F)
    assert pulled(anchor, floats(3, 3, 3), 0.5).tolist() == [4 / 2, 3 / 1.5, 3]
    assert pulled(anchor, floats(3, 3, 3), 1e12).tolist() == [1, 0, 3]
    assert normalised(floats(0, 0)).tolist() == [0, 0]


@pytest.mark.parametrize("decay", [1, 0.7, 0])
def test_one_anchor_is_the_sum_of_all_penalties(decay):
    rng, ewc = np.random.default_rng(0), EWC(ONE, decay, 0)
    fishers, anchors = rng.random((2, 5, 12), np.float32)
    for fisher, weights in zip(fishers, anchors, strict=True):
        ewc.consolidate({"fisher": fisher, "weights": weights}, rng)
    at, fading = rng.random(12, np.float32), decay ** np.arange(5)[::-1, None]
    named = {"matrix": at[:8].reshape(2, 4), "bias": at[8:]}
    loss = ewc.terms[0].loss(LossInputs(*[None] * 5, named, {}, {"ewc": ewc.terms[0].kept()}, 0))
    assert loss == pytest.approx((fading * fishers * (at - anchors) ** 2).sum() / 2, rel=1e-5)


def test_rehearsal_shares_its_states_evenly_and_visits_them_all():
    rehearsal, rng = Rehearsal(ONE, batch_size=100, are_values=True), np.random.default_rng(0)
    for task in range(3):
        states = np.full((900, 1), task, np.float32)
        moves = Moves((states,), np.ones((900, 1), bool), None)
        rehearsal.consolidate(rehearsal.estimate(None, moves, 2 * states), rng)
    kept = rehearsal.terms[0].kept()
    tasks = np.asarray(kept["observation"][0]).ravel()
    assert np.bincount(tasks.astype(int)) == pytest.approx([300] * 3, abs=25)
    # A network that answers x where 2x was stored is off by x.
    inputs = [*[None] * 4, lambda stacks: stacks[0], {}, {}, {"rehearsal": kept}]
    losses = [rehearsal.terms[0].loss(LossInputs(*inputs, update)) for update in range(9)]
    assert np.mean(losses) == pytest.approx(np.mean(tasks**2) / 2)


def drops(readings, by=3, in_spreads=True, windows=(6, 50)):
    averages, found = MovingAverages(1, *windows), []
    for step, reading in enumerate(readings, 1):
        assert averages.add(np.full(8, reading), step)
        if averages.has_dropped(by, in_spreads):
            found.append(step)
            averages.start_afresh()
    return found, averages


def test_the_moving_averages_on_paper():
    found, averages = drops([9, 10, 10, 10, 10, 4, 0], 5.4, False, (2, 6))
    assert (found, averages.short, averages.long) == ([], 2, pytest.approx(44 / 6))
    assert drops([10, 10, 10, 10, 4, 0], 5.3, False, (2, 6))[0] == [6]


def test_a_reading_waits_for_enough_steps_and_episodes():
    averages = MovingAverages(100, 2, 6)
    assert not averages.add(np.zeros(9), 99) and averages.add(np.full(1, 5.0), 100)
    assert not averages.add(np.zeros(7), 500) and averages.short == 0.5


@pytest.mark.parametrize("seed", range(5))
def test_a_drop_is_noticed_once_and_noise_or_progress_never(seed):
    noise = np.random.default_rng(seed).normal(size=1000)
    assert drops(noise)[0] == drops(noise + np.arange(1000))[0] == []
    (found,), _ = drops(1e4 * (noise - 8 * (np.arange(1000) >= 500)))
    assert 500 < found <= 506


def test_the_first_slip_of_a_perfect_player_is_no_drift():
    assert drops([20, 200, *[500] * 80, 450, *[500] * 9])[0] == []
