"""Every method with every feature. The docs' table of refusals must match what happens."""

import re
from collections import defaultdict
from functools import partial
from itertools import chain
from pathlib import Path

import board_games
import numpy as np
import own_parts
import probes
import pytest
from helpers import DATA, assert_same_run, last_policy, metrics, stop_at

import sparring
from sparring.methods.registry import METHODS
from sparring.schema.settings import merge
from sparring.training.runs.folder import RunFolder

SMALL = {"steps": 320, "parallel_games": 16, "eval": {"episodes": 2, "every": 320}}
SMALL |= {"log": {"every": 32, "curve": False}, "agent.network.hidden": [8]}
SIZES = {
    "dqn": {"batch_size": 16, "learn_every": 16, "updates": 1},
    "bdpi": {"batch_size": 16, "learn_every": 16, "critics": 2},
    "a2c": {"rollout_steps": 2},
    "ppo": {"rollout_steps": 2, "epochs": 2, "minibatches": 2},
    "mmd": {"rollout_steps": 2, "epochs": 1, "minibatches": 2},
    "alphazero": {"batch_size": 16, "updates": 1, "simulations": 2},
    "klent": {"batch_size": 16, "rollout_steps": 2, "uses": 1, "replay_size": 64},
}
assert METHODS.keys() - SIZES.keys() == {"cfr"}  # which has no network, and refuses these features
TASKS = {"tasks": [{}, {"game": {"action_noise": 0.1}}], "samples": 16, "rehearsal_batch": 4}


def first_legal(observation, mask, action):
    return 1


def takes_one(observation, mask):
    return 1


def has_loss(name):
    return lambda run, log: log[f"league/main/{name}_loss"] > 0


def has_priorities(run, _):
    (sampler,) = saved(run)["experience"]["replay"]["samplers"]
    return len(np.unique(sampler.get("tree", sampler.get("total")))) > 2


# Each feature's settings, and what shows that it was in force.
FEATURES = {
    "teacher": ({"teacher.run": merge(SMALL, {"agent": SIZES["dqn"]})}, has_loss("teacher")),
    "function": ({"teacher": takes_one}, has_loss("teacher")),
    "demonstrations": (
        {"demonstrations": {"games": DATA / "saved-race-1.json", "pretraining": 2}},
        has_loss("demonstrations"),
    ),
    "memory": ({"agent.network.memory": "gru"}, lambda run, log: last_policy(run).remembers),
    "extra loss": ({"agent.extra_loss": own_parts.pull_to_three}, has_loss("extra")),
    "override": ({"override": first_legal}, lambda run, log: log["train/overridden"] > 0),
    "multitask": (
        {"continual": TASKS | {"strategy": "multitask"}, "league.bots.random": 1},
        lambda run, log: "eval/task-2/win" in log,
    ),
    "ewc": ({"continual": TASKS | {"strategy": "boundary"}}, has_loss("ewc")),
    "rehearsal": (
        {"continual": TASKS | {"strategy": "rehearsal", "rehearse_after": "boundary"}},
        has_loss("rehearsal"),
    ),
    "members": ({"agent.members": 2}, lambda run, log: len(last_policy(run).members) == 2),
    "sampling by error": ({"agent.sampling": "td-error"}, has_priorities),
    "sampling by reward": ({"agent.sampling": "reward"}, has_priorities),
}
OF_DQN = ("members", "sampling by error", "sampling by reward")
REFUSED = {
    **{
        (kind, "memory"): "learns from single moves"
        for kind in ("dqn", "bdpi", "alphazero", "klent")
    },
    **{(kind, name): "is a setting of dqn" for kind in SIZES.keys() - {"dqn"} for name in OF_DQN},
    **{
        (kind, "greedy"): "only from moves that are drawn from its policy"
        for kind in ("a2c", "ppo", "mmd", "klent")
    },
}


def saved(run):
    return RunFolder(Path(run)).checkpoints.read()["loop"]


def train(kind, game, out, *tables, **keywords):
    settings = merge(SMALL, {"agent": {"kind": kind, **SIZES[kind]}}, *tables)
    return sparring.train(game, out, quiet=True, **settings, **keywords)


# Several share a run, as compiling each takes most of its time.
TOGETHER = [
    ("teacher", "extra loss", "override"),
    ("function", "demonstrations", "ewc"),
    ("multitask", "memory", "members", "sampling by error"),
    ("rehearsal", "sampling by reward"),
]


@pytest.mark.long
@pytest.mark.parametrize("features", TOGETHER, ids=", ".join)
@pytest.mark.parametrize("kind", [pytest.param(k, marks=pytest.mark.xdist_group(k)) for k in SIZES])
def test_each_method_with_each_feature_in_a_league(kind, features):
    assert sorted(chain(*TOGETHER)) == sorted(FEATURES)
    allowed = [name for name in features if (kind, name) not in REFUSED]
    for name in set(features) - set(allowed):
        with pytest.raises(sparring.SparringError, match=REFUSED[kind, name]):
            train(kind, board_games.OpenRace, "run", FEATURES[name][0])
    run = train(kind, board_games.OpenRace, "run", *(FEATURES[name][0] for name in allowed))
    log = merge_lines(metrics(run))
    assert [name for name in allowed if not FEATURES[name][1](run, log)] == []


@pytest.mark.parametrize("kind", [pytest.param(k, marks=pytest.mark.xdist_group(k)) for k in SIZES])
def test_a_greedy_learner_never_explores(kind):
    def answers(is_greedy):
        """Return the most moves that a network which does not learn makes in one position."""
        played = defaultdict(set)

        def note(observation, mask, action):
            played[repr(observation)].add(action)

        league = {"greedy": is_greedy, "live": 0, "frozen": 0, "bots.random": 1}
        still = {"agent.warmup": 10_000} if "warmup" in METHODS[kind].settings.model_fields else {}
        train(kind, board_games.OpenRace, str(is_greedy), still, {"league": league}, override=note)
        return max(map(len, played.values()))

    if (kind, "greedy") in REFUSED:
        with pytest.raises(sparring.SparringError, match=REFUSED[kind, "greedy"]):
            answers(True)
    else:
        assert (answers(True), answers(False)) == (1, 2)


@pytest.mark.long
@pytest.mark.parametrize("kind", ["dqn", "bdpi", "a2c", "ppo", "mmd"])  # none of them searches
def test_each_method_with_compound_actions_and_a_wrapper(kind):
    game = {"game.wrappers": ["FlattenObservation"]}
    policy = last_policy(train(kind, probes.LongLock, "run", game))
    assert policy.act([1, 0], probes.LongLock().action_masks()) in probes.LongLock().action_space


def merge_lines(lines):
    """The largest value of each metric."""
    return {key: max(line.get(key, -np.inf) for line in lines) for key in set().union(*lines)}


@pytest.mark.long
@pytest.mark.parametrize("kind", ["dqn", "mmd", "alphazero"])
def test_all_of_them_at_once_resume_exactly(kind):
    train("dqn", board_games.Race, "teacher")
    own = {"dqn": OF_DQN[:2], "mmd": ("memory",), "alphazero": ()}[kind]
    names = ("extra loss", "override", "rehearsal", "demonstrations", *own)
    league = {
        "teacher": takes_one if kind == "alphazero" else "teacher",
        "league.learners": [{"name": "a"}, {"name": "b"}],
    }
    tables = [league, *(FEATURES[name][0] for name in names)]
    run = partial(train, kind, board_games.OpenRace)
    for step in (96, 160, 224):
        run("broken", *tables, callback=stop_at(step))
    assert_same_run(run("broken", *tables), run("unbroken", *tables))


@pytest.mark.long
def test_each_member_of_an_ensemble_is_held_to_its_own_weights():
    ewc = {"continual": TASKS | {"strategy": "boundary", "stiffness": 1e12}, "agent.members": 2}
    run = train("dqn", probes.Gate, "run", ewc)
    (kept,) = RunFolder(run.folder).checkpoints.read()["sequence"]["strategy"]["retentions"]
    fisher, anchors, _ = kept["anchor"]
    members = sparring.load("run/task-1.safetensors").members
    assert np.array_equal(anchors, [member.arrays.weights for member in members])
    assert not np.array_equal(*fisher) and fisher.mean(axis=1) == pytest.approx([1, 1])


@pytest.mark.long
@pytest.mark.parametrize("kind", SIZES)
def test_a_stiff_ewc_holds_every_weight_that_matters(kind):
    game = board_games.OpenRace if kind in ("alphazero", "klent", "mmd") else probes.Strict
    ewc = {"continual": TASKS | {"strategy": "boundary", "stiffness": 1e15}}
    saved = RunFolder(train(kind, game, "run", ewc).folder).checkpoints.read()
    (learner,), (kept,) = saved["loop"]["learners"], saved["sequence"]["strategy"]["retentions"]
    now = learner["actor"][0] if kind == "bdpi" else learner.get("online", learner.get("weights"))
    fisher, anchor, _ = kept["anchor"]
    assert abs(now - anchor)[fisher > 1e-3].max() < 1e-6


def test_an_override_in_a_league_binds_only_the_learners():
    opponents = {"league": {"live": 0, "frozen": 0, "bots.random": 1}, "override": first_legal}
    rows = saved(train("dqn", board_games.Race, "run", opponents))["experience"]["replay"]["rows"]
    is_own = rows["agent.owner"] == 0
    assert set(rows["action"][is_own]) == {0} and set(rows["action"][~is_own]) == {0, 1}


SENSELESS = [
    (
        "alphazero",
        {"league.learners": [{"name": "a", "objective": {"reward": 2}}]},
        "every seat plays for",
    ),
    ("bdpi", {"agent.acting": "softmax", **FEATURES["ewc"][0]}, "explore by disagreeing"),
    ("dqn", FEATURES["memory"][0], "learns from single moves"),
    ("ppo", {"league.greedy": True}, "drawn from its policy"),
    ("dqn", {"continual": TASKS, "teacher.recipe": "cartpole"}, "later tasks before their turn"),
    ("dqn", {"continual": TASKS, "episodes": 10}, "shares out its steps"),
    ("dqn", {"teacher.recipe": "maze-distill"}, "could name each other"),
]


@pytest.mark.parametrize(("kind", "settings", "reason"), SENSELESS)
def test_what_makes_no_sense_is_refused_with_the_reason_that_the_docs_give(kind, settings, reason):
    with pytest.raises(sparring.SparringError, match=reason):
        train(kind, board_games.OpenRace, "run", settings)
    page = (Path(__file__).parents[2] / "docs/reference/methods.md").read_text()
    assert reason in re.sub(r"\s+", " ", page) and not Path("run").exists()
