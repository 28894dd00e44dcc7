"""Seats that differ in their spaces, and players who join late."""

import numpy as np
import pytest
from board_games import Race, Relay
from helpers import assert_same_run, ints, stop_at, train_dqn

import sparring
from sparring.games.catalog import game_settings


class LateSecond(Race):
    possible_agents = ("first", "second", "third")

    def reset(self, seed=None, options=None):
        super().reset(seed)
        self.agents = ["first"]

    def step(self, action):
        self.agents = ["first", "second"]
        super().step(action)


def test_each_seat_has_its_own_part_and_actions_and_one_who_never_joins_cannot_win():
    with game_settings({"id": Relay, "cooperative": False}).open(1) as games:
        turn, keys = games.turn, [leaf.key for leaf in games.spec.leaves]
        games.reset(games.everyone, ints(0))
        assert keys == ["runner", "scout", "seat"] and turn.mask.tolist() == [[True, True, False]]
        runner, (number,), _ = turn.observation
        assert not runner.any()
        games.step(ints(1))
        assert turn.terminated.tolist() == [[True, False, False]] and turn.player == [1]
        assert turn.mask.all() and runner.argmax() == number
        assert games.move_name(0, 0) == "5"
        games.step(ints(number))
        assert turn.over.all() and turn.figures[0].tolist() == [[0, -2], [1, -1], [0, 0]]


def test_a_turn_based_game_may_gain_players_too():
    result = sparring.arena(LateSecond, ["random"] * 3, games=30)
    assert sum(player["win_share"] for player in result["players"]) == pytest.approx(1)


@pytest.mark.long
def test_one_policy_learns_every_seat_and_plays_each_in_its_own_spaces():
    settings = {"steps": 1200, "game": {"cooperative": False}, "eval.metric": "return"}
    train_dqn(Relay, "broken", callback=stop_at(300), **settings)
    assert_same_run(train_dqn(Relay, "broken", **settings), train_dqn(Relay, "run", **settings))
    policy = sparring.load("run/last.safetensors")
    runner, scout = policy.for_seat("runner"), policy.for_seat(0)
    assert [runner.act(seen) for seen in np.eye(3)] == [5, 6, 7]
    assert runner.act([1, 0, 0], mask=[0, 0, 1]) == 7
    assert scout.values(3) == pytest.approx([-2, -2], abs=0.4)
    with pytest.raises(sparring.SparringError, match="for_seat"):
        policy.act([1, 0, 0])
    with pytest.raises(sparring.SparringError, match="the seats are scout, runner, reserve"):
        policy.for_seat("runer")
