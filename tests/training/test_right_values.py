"""Training reaches the right value on games whose habits could lead it astray."""

import csv
import enum
import tomllib
from functools import partial
from pathlib import Path

import numpy as np
import probes
import pytest
import tomli_w
from authors_games import Cards, Heats, Minefield, OneShot, Rowing, Target
from gymnasium import spaces
from helpers import assert_same_run, last_policy, metrics, stop_at, train, train_dqn

import sparring
from sparring import SparringError
from sparring.config.request import default_folder, request_for
from sparring.games.catalog import game_settings
from sparring.storage.run_files import CHECKPOINT_FORMAT

QUIET = {"quiet": True, "log": {"curve": False}}


def test_a_penalty_that_dwarfs_the_rewards_does_not_drown_them():
    run = sparring.train(Minefield, "run", steps=16_000, **QUIET)
    assert sparring.evaluate(run, episodes=1, game=Minefield)["return"]["mean"] == 6


@pytest.mark.parametrize(
    ("game", "agent", "n_steps"),
    [
        (partial(Minefield, 20), {}, 1),
        (partial(Minefield, 20), {"n_steps": 4}, 4),
        (partial(Minefield, 20), {"reward_clip": [-1, 1]}, 4),
        (partial(Minefield, 20, is_fatal=True), {}, 4),
        (partial(Minefield, 500, is_fatal=True), {}, 1),
    ],
)
def test_returns_are_one_step_only_where_that_is_needed(game, agent, n_steps):
    run = train(game, "run", steps=8, agent=agent | {"warmup": 100})
    assert run.settings["agent"]["n_steps"] == n_steps


class Ledge(OneShot):
    """The first move is a safe 0.5 or leads to a ledge, where one move in four pays 1."""

    observation_space = spaces.Discrete(2)

    def __init__(self):
        pass

    def reset(self, *, seed=None, options=None):
        self.is_on_ledge = False
        return 0, {}

    def step(self, action):
        if self.is_on_ledge:
            return 1, 1.0 if action == 0 else -1.0, True, False, {}
        self.is_on_ledge = action == 0
        return 1, 0.5 * (action != 0), action != 0, False, {}


def test_the_agent_allows_for_action_noise():
    agent = {"n_steps": 1, "gamma": 1, "epsilon": 0.5}
    train(Ledge, "run", steps=4000, game={"action_noise": 0.5}, agent=agent)
    # On the ledge its best move is played 5 times in 8, so that it is worth 5/8 - 3/8.
    assert last_policy("run").values(1)[0] == pytest.approx(0.25, abs=0.15)
    assert last_policy("run").act(0) != 0


def test_a_tuple_option_stays_one_in_evaluation_and_on_a_resume():
    run = partial(train, Target, game={"options": {"answer": (1, 0)}})
    run("broken", callback=stop_at(200))
    assert_same_run(run("unbroken"), sparring.resume("broken", game=Target, quiet=True))
    assert sparring.evaluate("broken", episodes=1, game=Target)["return"]["mean"] == 1


@pytest.mark.parametrize(
    "value",
    [
        [(1, 2.5), ("a",)],
        {1: "one", (2, 3): None, "a.b": [{4, 5}]},
        {"start": 1, "end": (2,), "empty": {}},
        (float("inf"), b"x", set()),
        float("-inf"),
        None,
        "auto",
    ],
    ids=repr,
)
def test_options_come_back_as_they_went_in(value):
    given = []
    make = lambda level: given.append(level) or OneShot()  # noqa: E731
    table = request_for(
        {"agent": {"kind": "dqn"}}, {"game": {"id": make, "options": {"level": value}}}
    ).settings.to_dict()
    stored = tomllib.loads(tomli_w.dumps(table))["game"]
    game_settings(stored | {"id": make}).open(1)
    assert given == [value] and repr(given[0]) == repr(value)


@pytest.mark.parametrize("value", [enum.IntEnum("Level", "EASY").EASY, np.zeros(2), (print,)])
def test_an_option_that_cannot_come_back_is_refused(value):
    with pytest.raises(SparringError, match=r"answer could not be stored.*functools.partial"):
        train(OneShot, "run", game={"options": {"answer": value}})


def test_a_tuple_option_names_a_folder_by_its_numbers():
    given = {"game.options.goal": (1, 0)}
    settings = request_for({"game": {"id": "gym:Taxi-v4"}}, given).settings
    assert default_folder("gym:Taxi-v4", given, settings) == Path("runs/Taxi-v4-goal-1-0")


def uniform(shape):
    return partial(OneShot, 0, spaces.Box(0, 1, shape), lambda rng: rng.random(shape))


def board(shape):
    return partial(OneShot, 0, spaces.Box(0, 2, shape), lambda rng: rng.integers(3, size=shape))


@pytest.mark.long
@pytest.mark.parametrize(
    ("game", "first_layer"),
    [
        (uniform((5, 5)), ("hidden.0.weight", (25, 32))),
        (board((5, 5)), ("towers.0.0.dense.weight", (3 * 3, 16))),
        (uniform((4, 12, 12, 3)), ("towers.0.0.dense.weight", (3 * 3 * 4 * 3, 16))),
        ("openspiel:tic_tac_toe", ("towers.0.0.dense.weight", (3 * 3 * 3, 16))),
        ("openspiel:hex(board_size=4)", ("towers.0.0.dense.weight", (3 * 3 * 9, 16))),
    ],
    ids=["table", "board", "frames", "tic-tac-toe", "hex"],
)
def test_an_observation_is_read_in_its_own_layout(game, first_layer):
    run = train(game, "run", steps=8, agent={"kind": "dqn", "warmup": 100}, eval={"episodes": 1})
    assert next(iter(run.policy().model.architecture.shapes.items())) == first_layer
    channels = "first" if isinstance(game, str) else "last"
    assert run.settings["agent"]["network"]["channels"] == channels


def test_images_are_named_among_the_parts_that_can_be_one():
    with pytest.raises(SparringError, match=r"names board, .* are: observation\."):
        train(board((5, 5)), "run", agent={"network": {"images": "board"}})


def test_a_cooperative_game_is_judged_by_its_return_with_the_policy_in_every_seat():
    run = train_dqn(Rowing, "run", steps=2000)
    assert (run.settings["eval"]["metric"], run.best_score) == ("return", 1)
    assert not [key for line in metrics(run) for key in line if "win" in key or "rating" in key]
    result = sparring.evaluate(run, episodes=10, game=Rowing)
    assert result["return"]["mean"] == 1 and "win" not in result
    assert "win" not in sparring.evaluate("random", episodes=10, game=Rowing)
    rows = sparring.arena(Rowing, [run, "random"], games=20)["players"]
    assert [row["win_share"] for row in rows] == [None, None]


def test_a_winner_who_leaves_early_is_logged_as_one():
    train_dqn(Heats, "run", steps=280)
    with Path("run/episodes.csv").open() as file:
        results = {(row["return"], row["win"]) for row in csv.DictReader(file)}
    assert results == {("9", "1"), ("3", "0")}


def replay_rows(run):
    newest = max(Path(run, "checkpoints").iterdir())
    return CHECKPOINT_FORMAT.read(newest)["loop"]["experience"]["replay"]["rows"]


def test_no_value_is_taken_over_illegal_moves_when_a_table_is_cut():
    train_dqn(Cards, "run", game={"time_limit": 3})
    rows = replay_rows("run")
    is_final, legal = rows["action"] == -1, np.arange(3) < rows["observation.0"][:, None]
    assert is_final.sum() > 50 and (rows["mask"] == legal).all()


def test_a_game_that_cuts_itself_short_keeps_what_it_paid():
    train_dqn(Cards, "run", steps=400, game={"options": {"cut_at": 6}})
    rows = replay_rows("run")
    first_moves = rows["observation.0"] == 7
    assert (rows["reward"][first_moves, 0] == rows["action"][first_moves] + 1).all()


def test_a_league_starts_each_learner_from_its_namesake(capsys):
    def league(*names):
        return {"learners": [{"name": name} for name in names]}

    def weights(run, name):
        return sparring.load(f"{run}/learners/{name}.safetensors").arrays.weights

    idle = {"steps": 8, "agent": {"warmup": 100}}
    train_dqn(Cards, "old", league=league("red", "blue"), **idle)
    train_dqn(Cards, "new", league=league("blue", "red", "green"), start_from="old", **idle)
    assert not np.array_equal(weights("old", "red"), weights("old", "blue"))
    for new, old in (("red", "red"), ("blue", "blue"), ("green", "red")):
        assert np.array_equal(weights("new", new), weights("old", old))
    assert "has no learner green" in capsys.readouterr().err


def test_a_game_with_very_many_actions_gets_few_updates():
    game = partial(probes.Strict, actions=10_001)
    agent = sparring.train(game, "run", steps=1, eval={"episodes": 1}, **QUIET).settings["agent"]
    assert agent["updates"] * agent["batch_size"] < agent["learn_every"]
