"""BDPI on games whose right answers are known."""

from functools import partial
from pathlib import Path

import numpy as np
import own_parts
import probes
import pytest
from helpers import assert_same_run, last_policy, metrics, stop_at, train, train_bdpi

import sparring
from sparring import SparringError
from sparring.training.runs.folder import RunFolder

PAPERS_SETTINGS = str(Path(__file__).parents[2] / "examples/table_bdpi_paper.toml")


def networks(run):
    """The actor's weights, and those of the critics' two sides."""
    (saved,) = RunFolder(run.folder).checkpoints.read()["loop"]["learners"]
    return [weights for weights, _ in (saved["actor"], *saved["critics"])]


@pytest.mark.long
@pytest.mark.parametrize(
    ("game", "value"), [(probes.Steady, 1 / (1 - 0.8)), (partial(probes.Steady, 1, True), 1)]
)
def test_critics_bootstrap_at_a_time_limit_and_not_at_an_ending(game, value):
    agent = {"acting": "epsilon-greedy", "epsilon": 1, "gamma": 0.8}
    policy = last_policy(train_bdpi(game, "run", steps=2000, agent=agent))
    assert policy.values([1]) == pytest.approx([value] * 2, rel=0.03)


@pytest.mark.long
@pytest.mark.parametrize(
    "agent",
    [
        *(
            {"pursuit": name}
            for name in ("reward-penalty", "reward-inaction", "generalized", "mimic")
        ),
        {"acting": "epsilon-greedy", "epsilon": 1, "decay": 0.99},
        {"acting": "softmax", "temperature": 3, "decay": 0.99},
    ],
    ids=lambda agent: next(iter(agent.values())),
)
def test_it_learns_a_masked_game(agent):
    run = train_bdpi(probes.Gate, "run", steps=1200, agent=agent)
    assert metrics(run)[-1]["eval/return"] == 100
    assert np.mean([line["train/return"] for line in metrics(run)[-10:]]) > 90


@pytest.mark.long
def test_a_rising_sharpness_settles_an_actor_that_has_not_learnt():
    played = []

    class Watched(probes.Steady):
        def step(self, action):
            played.append(action)
            return super().step(action)

    lines = {"parallel_games": 1, "steps": 100, "eval": {"every": 10**6, "episodes": 1}}
    for sharpness, kinds in ((0, 2), ({"start": 0, "end": 1e12}, 1)):
        train_bdpi(Watched, str(kinds), agent={"warmup": 10**6, "sharpness": sharpness}, **lines)
        assert len(set(played[-55:-5])) == kinds


@pytest.mark.long
def test_it_learns_a_pixel_game():
    network = {"convolutions": [[4, 6, 6]], "pooling": 2, "hidden": [32]}
    run = train_bdpi(probes.Catch, "run", steps=3000, agent={"network": network})
    assert run.settings["agent"]["replay_compression"]
    assert sparring.evaluate(last_policy(run), game=probes.Catch)["return"]["mean"] > 0.9


@pytest.mark.long
def test_without_an_actor_exploration_decays_and_one_critic_plays_each_episode():
    played = []

    class Watched(probes.Steady):
        def step(self, action):
            played.append(action)
            return super().step(action)

    agent = {"acting": "softmax", "temperature": 0, "critics": 8, "warmup": 10**6}
    lines = {"parallel_games": 1, "steps": 200, "eval": {"every": 10**6, "episodes": 1}}
    train_bdpi(Watched, "greedy", agent=agent, **lines)
    assert set(map(tuple, np.reshape(played[-205:-5], (-1, 5)))) == {(0,) * 5, (1,) * 5}
    run = train_bdpi(Watched, "run", agent={"acting": "epsilon-greedy", "decay": 0.9}, **lines)
    assert metrics(run)[-1]["agent/epsilon"] == pytest.approx(0.1 * 0.9**40)


@pytest.mark.long
@pytest.mark.parametrize(
    ("game", "agent"),
    [
        ({"id": "table", "action_noise": 0.3, "time_limit": 25}, {"frames": 2, "loops": 1}),
        ({"id": probes.Strict}, {"acting": "softmax", "decay": 0.98, "replay_size": 100}),
        ({"id": probes.Drift}, {"critic_epochs": 1000, "learn_every": 100}),  # shared among cores
    ],
)
def test_it_resumes_exactly(game, agent):
    run = partial(train_bdpi, game["id"], game=game, agent=agent)
    run("unbroken")
    for step in (20, 130, 370):
        run("broken", callback=stop_at(step))
    assert all(map(np.array_equal, networks(run("broken")), networks(run("unbroken"))))
    assert_same_run("unbroken", "broken")


@pytest.mark.long
def test_a_warm_start_brings_the_critics_along():
    first = train_bdpi(probes.Drift, "first")
    unlearnt = {"steps": 8, "seed": 1, "agent": {"warmup": 100}}
    from_run = train_bdpi(probes.Drift, "a", start_from="first", **unlearnt)
    assert all(map(np.array_equal, networks(first), networks(from_run)))
    assert from_run.settings["agent"]["reward_scale"] == first.settings["agent"]["reward_scale"]
    from_file = train_bdpi(probes.Drift, "b", start_from="first/last.safetensors", **unlearnt)
    assert list(map(np.array_equal, networks(first), networks(from_file))) == [True, False, False]
    with pytest.raises(SparringError, match=r"trained by bdpi, and agent\.kind is dqn"):
        train(probes.Drift, "c", start_from="first")


@pytest.mark.long
def test_an_actor_teaches_learns_from_a_teacher_and_joins_ensembles():
    actor = train_bdpi(probes.Gate, "actor", steps=1200).policy()
    student = train(probes.Gate, "student", teacher="actor", agent={"td_weight": 0})
    assert [row["mean"] for row in student.comparison["policies"]] == [100, 100]
    agent = {"actor_rate": 0, "network": own_parts.Plain}
    taught = train_bdpi(probes.Gate, "taught", teacher="student", agent=agent)
    assert taught.policy().probabilities(0)[1] > 0.8
    assert sparring.ensemble([actor, student], "vote").act(0) == 1
    with pytest.raises(SparringError, match="an actor has none"):
        sparring.ensemble([actor, student], "mean-q")
    with pytest.raises(SparringError, match="no values"):
        actor.values(0)


@pytest.mark.long
@pytest.mark.parametrize("what", ["maze", "gym:Blackjack-v1", PAPERS_SETTINGS])
def test_the_kind_alone_is_enough_on_any_game(cli, what):
    small = ["steps=260", "eval.episodes=1", "eval.every=999", "game.time_limit=20"]
    assert cli("train", what, "agent.kind=bdpi", *small, "--out", "run")[0] == 0
    assert any("agent/entropy" in line for line in metrics("run"))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (["agent.kind=bdpi", "agent.double=true"], "agent.double is a setting of dqn"),
        (["agent.critics=3"], "agent.critics is a setting of bdpi"),
        (["agent.kind=bdpi", "agent.critcs=3"], "Did you mean agent.critics"),
        (["agent.kind=bdpi", "agent.loops=12"], "or a multiple"),
        (["agent.kind=bpdi"], "one of dqn, bdpi"),
    ],
)
def test_mistakes_are_named(cli, settings, message):
    status, _, errors = cli("train", "table", *settings)
    assert status == 2 and message in errors
