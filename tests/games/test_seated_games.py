"""PettingZoo and OpenSpiel games."""

import sys

import board_games
import numpy as np
import pytest
from helpers import ints

import sparring
from sparring import SparringError
from sparring.games.catalog import game_settings


def started(game, count=1, **settings):
    games = game_settings({"id": game, **settings}).open(count)
    games.reset(games.everyone, games.everyone)
    return games


@pytest.mark.parametrize(
    ("game", "settings"),
    [
        ("pettingzoo:classic/connect_four-v3", {}),
        ("pettingzoo:rps-v2", {"options": {"max_cycles": 3}}),
        ("openspiel:leduc_poker(players=3)", {}),
        ("openspiel:pig", {"time_limit": 5}),
        ("openspiel:goofspiel(num_cards=4)", {"workers": 2}),
        (board_games.Knockout, {}),
        (sparring.wonders_env, {"options": {"players": 3}}),
    ],
)
def test_they_conform(game, settings):
    report = sparring.check_game(game, moves=120, **settings)
    assert report.repeats_exactly and report.restores_exactly


@pytest.mark.parametrize("game", ["pettingzoo:tictactoe-v3", "openspiel:tic_tac_toe"])
def test_the_loser_gets_its_reward_and_its_ending_at_the_winners_move(game):
    games = started(game)
    for action in (0, 3, 1, 4):
        games.step(ints(action))
        assert not games.turn.terminated.any() and not games.turn.reward.any()
    games.step(ints(2))
    assert games.turn.reward.ravel().tolist() == [1, -1] and games.turn.terminated.all()
    assert games.turn.figures[0].tolist() == [[1, 1], [0, -1]]


def test_seats_leave_once_each_and_the_rest_play_on():
    games, turn, endings, movers, total = (g := started(board_games.Knockout)), g.turn, [], [], 0
    for action in (1, 0, 1, 1, 1, 1, 0):
        movers.append(int(turn.player[0]))
        games.step(ints(action))
        total += turn.reward[0, :, 0]
        endings += [("out", seat) for seat in turn.terminated[0].nonzero()[0]]
        endings += [("cut", seat) for seat in turn.truncated[0].nonzero()[0]]
    assert movers == [0, 1, 2, 0, 2, 0, 2] and endings == [("out", 1), ("out", 2), ("cut", 0)]
    assert total.tolist() == [3, 0, 2] and turn.figures[0].tolist() == [[1, 3], [0, 0], [0, 2]]
    assert turn.final_observation[0][0, 0].tolist() == [1, 0, 0]


@pytest.mark.parametrize(
    "game", [board_games.Knockout, "openspiel:matrix_rps", "openspiel:oshi_zumo"]
)
def test_a_simultaneous_move_stays_hidden(game):
    games = started(game, count=2)
    games.step(ints(0, 1))
    assert games.turn.player.tolist() == [1, 1]
    assert all(np.array_equal(*leaf) for leaf in games.turn.observation)
    assert games.describe(0, 1) == games.describe(1, 1)


def test_chance_follows_the_seed_and_its_odds():
    games = started("openspiel:kuhn_poker", count=600)
    cards = games.turn.observation[0][:, 2:5].mean(axis=0)
    assert cards.tolist() == pytest.approx([1 / 3] * 3, abs=0.06)


@pytest.mark.parametrize(
    ("game", "message"),
    [
        ("openspiel:tictactoe", "Did you mean tic_tac_toe"),
        ("openspiel:hex(size=3)", "cannot load .*size"),
        ("pettingzoo:conect_four-v3", "Did you mean connect_four-v3"),
    ],
)
def test_a_game_that_cannot_be_played_is_named(game, message):
    with pytest.raises(SparringError, match=message):
        sparring.check_game(game)


@pytest.mark.parametrize(
    ("module", "game"), [("pyspiel", "openspiel:hex"), ("pettingzoo", "pettingzoo:go-v5")]
)
def test_a_missing_extra_is_named(monkeypatch, module, game):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(SparringError, match=r"`boards` extra: pip install .*open-spiel"):
        sparring.check_game(game)
