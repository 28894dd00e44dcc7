"""AlphaZero: what it learns, when it is the default, and that it is a method like any other."""

import copy
from functools import partial

import numpy as np
import plain_games
import pyspiel
import pytest
from helpers import assert_same_run, ints, last_policy, metrics, stop_at, train
from plain_games import Gamble, Nim

import sparring
from sparring.config.request import training_request
from sparring.games.catalog import game_settings
from sparring.games.plain.encoding import encoding_from
from sparring.games.protocol import GameSpec, Turn
from sparring.games.spaces import Leaf
from sparring.learning.experience.streams import ExperienceLayout, ReturnRule
from sparring.learning.schedules import Clock
from sparring.methods.alphazero.replay import SearchReplay
from sparring.search.growth import Findings

pytestmark = pytest.mark.xdist_group("search")
NIM = f"{plain_games.__file__}:Nim"
QUICK = {"parallel_games": 16, "agent": {"simulations": 8, "learn_every": 16}}


@pytest.fixture(scope="module")
def nim(tmp_path_factory):
    folder, game = tmp_path_factory.mktemp("nim"), {"options": {"stones": 10}}
    return train(
        NIM, folder, steps=3200, game=game, eval={"episodes": 16, "simulations": 0}, **QUICK
    )


def seen_at(policy, stones):
    encoding = encoding_from(policy.spec.encoding)
    return encoding.one(stones, 0, encoding.moves.number(Nim(None, stones).legal_moves()))


def test_the_bare_network_learns_the_moves_and_values_of_nim(nim):
    policy = last_policy(nim)
    for stones in (2, 4, 5, 7, 10):
        game = Nim(None, stones)
        assert policy.choose(game, sims=0) == plain_games.perfect_nim(game)
    assert (
        policy.state_value(seen_at(policy, 10))
        > 0.4
        > -0.6
        > policy.state_value(seen_at(policy, 3))
    )
    one, two = policy.values(seen_at(policy, 4))[:2]
    assert one > 0.4 > -0.3 > two


def test_it_is_rated_against_its_own_past_and_searches_unless_told_not_to(nim):
    ratings = [line["eval/rating"] for line in metrics(nim) if "eval/rating" in line]
    assert nim.best_score == ratings[-1] > 0 and nim.settings["league"]["frozen"] == 0
    assert sparring.evaluate(nim, episodes=2)["simulations"] == 200
    assert "simulations" not in sparring.evaluate(f"{nim.folder}@sims=0", episodes=2)


def test_its_export_has_values_where_that_of_dqn_does(nim):
    path, policy = sparring.export(nim, "nim.onnx"), nim.policy()
    import onnxruntime

    session = onnxruntime.InferenceSession(path)
    feed = {f"observation.{k}": np.float32(x)[None] for k, x in seen_at(policy, 4).items()}
    _, values, _ = session.run(None, feed | {"mask": np.ones((1, policy.spec.actions), bool)})
    assert [x.name for x in session.get_outputs()] == ["action", "values", "probabilities"]
    assert values[0] == pytest.approx(policy.values(seen_at(policy, 4)), abs=1e-4)


@pytest.mark.long
def test_it_teaches_starts_a_new_run_and_joins_an_ensemble(nim):
    game = {"options": {"stones": 10}}
    student = train(
        NIM, "student", steps=1200, game=game, teacher=nim, agent={"kind": "dqn", "td_weight": 0}
    )
    assert [last_policy(student).choose(Nim(None, n)) for n in (4, 5)] == ["one", "two"]
    heir = train(NIM, "heir", steps=16, game=game, start_from=nim, **QUICK)
    assert heir.policy().choose(Nim(None, 5), sims=0) == "two"
    assert sparring.ensemble([nim, heir], "mean-q").choose(Nim(None, 8)) == "two"


@pytest.mark.long
def test_one_player_maximises_the_score_and_resumes_exactly_with_luck():
    run = partial(
        train,
        Gamble,
        steps=960,
        game={"options": {"sure": 2}},
        **QUICK,
        **{"agent.kind": "alphazero"},
    )
    run("broken", callback=stop_at(320))
    assert_same_run(run("broken"), run("unbroken"))
    assert last_policy("broken").choose(Gamble(None, 2), sims=0) == "die"


def test_it_chooses_in_an_openspiel_state_as_it_does_in_the_arena():
    policy = train("connect-four", "run", steps=16, **QUICK).policy()
    state = pyspiel.load_game("connect_four").new_initial_state()
    with game_settings({"id": "openspiel:connect_four"}).open(1) as games:
        games.reset(games.everyone, ints(0))
        for column in (0, 1, 0, 1, 0):
            state.apply_action(column)
            games.step(ints(column))
            seen = dict(zip(("observation", "seat"), games.turn.observation, strict=True))
            assert policy.choose(state, 0) == policy.act({k: x[0] for k, x in seen.items()})
    assert policy.choose(state) == 0 and state.history() == [0, 1, 0, 1, 0]
    for other in (pyspiel.load_game("hex").new_initial_state(), Nim(None)):
        with pytest.raises(sparring.SparringError, match=r"was made for|cannot choose in"):
            policy.choose(other)


def test_targets_on_paper():
    spec = GameSpec((Leaf((), (1,), "uint8"),), 2, seats=2)
    rule = ReturnRule(1.0, np.ones(1), -np.inf, np.inf, 1.0)
    replay, turn = (
        SearchReplay(ExperienceLayout(spec, 1, 1, [rule], {}), 16, False, 0.5),
        Turn.empty(spec, 1),
    )
    replay.begin_episodes(ints(0, 1), ints(0, 0))
    turn.mask[:] = True
    # Seat 0's value by each search. The first move is not the one that its search chose.
    for seat, value, played, reward in ((0, 0.1, 1, 0), (1, 0.2, 0, 0), (1, -0.6, 0, 1)):
        turn.player[:] = seat
        replay.observe(ints(seat), turn, Clock(0, 1))
        by_action = np.zeros((1, 2))
        replay.note(ints(0), Findings(ints(0), by_action, by_action, np.array([[value, -value]])))
        replay.record(turn, ints(played), {})
        replay.add_rewards(np.array([[reward], [-reward]], float))
    replay.terminate(ints(0, 1))
    replay.begin_episodes(ints(0, 1), ints(0, 0))
    # Back from the end: (-0.6 + 1) / 2, then (0.2 + 0.2) / 2, and 0.1 as it was.
    assert replay.targets(ints(0, 1, 2)).value[:, 0] == pytest.approx([0.1, -0.2, -0.2])


@pytest.mark.parametrize(
    ("what", "settings", "kind"),
    [
        (NIM, {}, "alphazero"),
        ("openspiel:pig", {"agent.batch_size": 8}, "alphazero"),
        ("pettingzoo:connect_four-v3", {}, "alphazero"),
        ("pacman", {"agent.kind": "alphazero"}, "alphazero"),
        ("connect-four", {"agent.gamma": 0.9}, "alphazero"),
        (NIM, {"game.options.players": 1}, "dqn"),
        ("openspiel:kuhn_poker", {}, "cfr"),
        ("openspiel:oshi_zumo", {}, "mmd"),
        ("pettingzoo:rps-v2", {}, "mmd"),
        ("pettingzoo:simple_tag-v4", {}, "mmd"),
        (f"{plain_games.__file__}:HighCard", {}, "mmd"),
        ("wonders", {}, "mmd"),
        ("wonders-league", {}, "ppo"),
        ("tictactoe", {}, "alphazero"),
    ],
)
def test_the_default_method(what, settings, kind):
    request, _ = training_request(what, "run", copy.deepcopy(settings))
    assert request.settings.agent.kind == kind


@pytest.mark.parametrize(
    ("what", "settings", "kind"),
    [
        ("five-rooms", {"agent.simulations": 4}, "alphazero"),
        ("connect-four", {"agent.epsilon": 0.1}, "dqn"),
        (NIM, {"agent.magnet": 0.1}, "mmd"),
    ],
)
def test_a_setting_of_another_method_says_which_to_add(what, settings, kind):
    with pytest.raises(sparring.SparringError, match=f"To use it, add agent.kind={kind}"):
        training_request(what, "run", settings)


def test_a_run_keeps_the_method_that_it_began_with(monkeypatch):
    settings = {"steps": 64, "eval.episodes": 2, "agent.epsilon": 0.5}
    with monkeypatch.context() as before:
        before.setattr("sparring.config.parsing.method_for", lambda *_: "dqn")
        train(NIM, "run", callback=stop_at(32), **settings)
    run = train(NIM, "run", **settings)
    assert run.finished and run.settings["agent"]["kind"] == "dqn"


def test_a_game_that_hides_something_is_refused():
    with pytest.raises(sparring.SparringError, match="alphazero cannot learn this game: it hides"):
        train("openspiel:kuhn_poker", "run", agent={"kind": "alphazero"})


@pytest.mark.long
def test_a_sweep_of_runs_in_two_processes():
    small = {"steps": 64, "processes": 2, "eval.episodes": 2, "log.curve": False}
    small |= {"agent.network.hidden": [8], "parallel_games": 16}
    done = sparring.sweep(NIM, "sweep", seeds=1, quiet=True, **small)
    assert not done.failures and sparring.load(done.runs[0]).model.simulations > 0
