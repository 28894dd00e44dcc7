from pathlib import Path

import numpy as np
import probes
import pytest
from helpers import last_policy, stop_at, train

import sparring
from sparring import SparringError
from sparring.games.protocol import GameSpec
from sparring.games.spaces import Leaf
from sparring.networks.architecture import Architecture
from sparring.networks.encoders import no_scaling
from sparring.networks.models import NetworkArrays, QNetwork
from sparring.networks.settings import NetworkSettings
from sparring.play.policy import Policy

LEGAL = [1, 1, 1, 0]


def fixed(ratings, reward_scale=1.0):
    """A policy that gives these ratings whatever it sees."""
    spec = GameSpec((Leaf((), (1,), "float32"),), len(ratings))
    network = Architecture(spec, NetworkSettings(hidden=(), dueling=False).suited_to(spec), 1)
    weights = np.concatenate([np.zeros(len(ratings)), ratings], dtype=np.float32)
    arrays = NetworkArrays(weights, no_scaling(spec))
    return Policy(QNetwork(network, reward_scale), arrays, {"id": "pacman"}, 0)


def softmax(x):
    return np.exp(x) / np.exp(x).sum()


@pytest.mark.parametrize(
    ("combine", "expected"),
    [
        ("product", softmax([1.9 * 1.1 * 1.1, 1.001 * 1.5 * 1.5, 1.099 * 1.4 * 1.4])),
        ("mean", np.array([1.1, 1.001, 0.899]) / 3),
        ("mean-q", softmax(np.log([0.9 * 0.01, 0.001 * 0.25, 0.099 * 0.16]) / 3)),
        ("vote", [1 / 3, 2 / 3, 0]),
    ],
)
def test_the_four_ways_on_paper(combine, expected):
    """Every member rates the illegal fourth action highest."""
    chances = [[0.9, 0.001, 0.099, 1e6], [0.1, 0.5, 0.4, 1e6], [0.1, 0.5, 0.4, 1e6]]
    sparring.ensemble(map(fixed, np.log(chances)), combine).save("team.safetensors")
    team = sparring.load("team.safetensors")
    assert team.probabilities([0], LEGAL) == pytest.approx([*expected, 0], abs=5e-4)
    assert team.probabilities([0], LEGAL)[3] == 0
    assert (team.act([0], LEGAL), team.act([0])) == (np.argmax(expected), 3)


def test_mean_q_is_in_the_games_units():
    team = sparring.ensemble([fixed([10, 0], reward_scale=10), fixed([0, 0.3], 0.1)], "mean-q")
    assert team.values([0]) == pytest.approx([0.5, 1.5]) and team.act([0]) == 1


def test_a_tied_vote_goes_to_the_surer_member():
    assert sparring.ensemble([fixed([0.1, 0]), fixed([0, 5])], "vote").act([0]) == 1


@pytest.mark.long
def test_members_of_any_shape_keep_their_own_frames(cli):
    train(probes.Drift, "runs/a", agent={"frames": 3})
    train(probes.Drift, "runs/b", agent={"members": 2, "network": {"hidden": [8, 4]}})
    status, out, _ = cli("ensemble", "runs/*", "--out", "team.safetensors", "--combine", "mean")
    team, members = (
        sparring.load("team.safetensors"),
        list(map(sparring.load, ["runs/a", "runs/b"])),
    )
    assert status == 0 and f"2 members, {sum(m.parameters for m in members):,} parameters" in out
    for seen in np.random.default_rng(0).normal(size=(5, 2)):
        mean = np.mean([member.probabilities(seen) for member in members], axis=0)
        assert team.probabilities(seen) == pytest.approx(mean, abs=1e-5)
        for policy in (team, *members):
            policy.act(seen)


@pytest.mark.long
@pytest.mark.parametrize("combine", ["product", "mean", "mean-q", "vote"])
def test_members_trained_together_differ_and_each_learns(combine):
    run = train(probes.Gate, "run", steps=3000, agent={"members": 3, "combine": combine})
    team = last_policy(run)
    assert len({member.arrays.weights.tobytes() for member in team.members}) == 3
    for member in team.members:
        assert member.values(1) == pytest.approx([1, 100], abs=3)
    assert sparring.evaluate(team, game=probes.Gate, episodes=5)["return"]["mean"] == 100


@pytest.mark.long
def test_an_ensemble_is_watched_and_starts_a_run():
    small = {"game": {"size": 8, "time_limit": 20}}
    run = train("maze", "team", agent={"members": 2}, **small)
    assert sparring.watch(run, "team.gif").exists()
    for number, source in enumerate([run.folder, run.folder / "last.safetensors"]):
        again = train("maze", f"run{number}", start_from=source, callback=stop_at(0), **small)
        for before, after in zip(last_policy(run).members, last_policy(again).members, strict=True):
            assert np.array_equal(before.arrays.weights, after.arrays.weights)


def test_what_cannot_be_joined_is_refused():
    fixed([1, 2]).save("two.safetensors")
    fixed([1, 2, 3]).save("three.safetensors")
    for policies, combine, message in [
        ("*.safetensors", "mean", r"three.safetensors has .* 3 actions, but two.safetensors has"),
        ("runs/*", "mean", r"No policy file or run folder matches runs/\*"),
        ("two.safetensors", "sum", "product, mean, mean-q, vote"),
        (["two.safetensors"] * 65, "mean", "1 to 64 members, not 65"),
        ([], "mean", "not 0"),
    ]:
        with pytest.raises(SparringError, match=message):
            sparring.ensemble(policies, combine)
    sparring.ensemble(train(probes.Drift, f"r{n}", seed=n) for n in (0, 1)).save("t.safetensors")
    with pytest.raises(SparringError, match="It can teach"):
        train(probes.Drift, "run", start_from="t.safetensors")
    assert not Path("run").exists()
