"""Hints and reviews say only what is true."""

import numpy as np
import pytest
from helpers import ints
from lone_learners import untrained_for
from plain_games import EXAMPLES
from tables import BRISCOLA, TIC_TAC_TOE, Client, serving

from sparring.games.catalog import game_settings
from sparring.play.players.appraiser import Appraiser

pytestmark = pytest.mark.xdist_group("search")
FOURS = [
    f"{EXAMPLES}/connect_four_plain.py:ConnectFour",
    "openspiel:connect_four",
    pytest.param(f"{EXAMPLES}/connect_four.py:ConnectFour", marks=pytest.mark.long),
]


@pytest.fixture(autouse=True)
def short_thoughts(monkeypatch):
    monkeypatch.setattr("sparring.play.players.appraiser._SIMULATIONS", 200)
    monkeypatch.setattr("sparring.play.players.appraiser._MOST_DEALS", 16)


def review_of(game, moves, person):
    with serving(game, "human", "human") as server:
        clients = [Client(server, link) for link in server.links]
        for number, move in enumerate(moves):
            clients[number % 2].play(move)
        clients[person].ask("review")
        return clients[person].until(lambda state: "moves" in state["review"])["review"]


@pytest.mark.parametrize("game", FOURS)
def test_a_move_that_loses_at_once_is_rated_so_and_named(game):
    review = review_of(game, [f"column {n}" for n in "4545454"], person=1)
    last = review["moves"][-1]
    assert last["played"]["chance"] == 0 and last["best"]["name"] == "column 4"
    assert "move 6" in review["verdict"] and "column 5" in review["verdict"]
    assert "random playouts" in last["basis"]


@pytest.mark.parametrize("game", FOURS)
@pytest.mark.parametrize("plans", [False, True])
def test_no_adviser_overlooks_such_a_move(game, plans):
    with game_settings({"id": game}).open(1) as games:
        games.reset(games.everyone, ints(0))
        for column in (3, 4, 3, 4, 3):
            games.step(ints(column))
        opinion = Appraiser(untrained_for(games, plans=plans), games, True).opinion(
            0, np.random.default_rng(0)
        )
    best, *others = opinion.by_action
    assert best == 3 and {opinion.by_action[action] for action in others} == {0}


def test_a_draw_is_not_called_a_loss():
    review = review_of(
        TIC_TAC_TOE, ["a1", "b1", "c1", "b2", "b3", "a2", "c2", "c3", "a3"], person=0
    )
    assert review["verdict"].startswith("The game was a draw.") and "lost" not in review["verdict"]


def test_without_an_agent_the_bot_at_the_table_plays_on():
    with serving(BRISCOLA, "human", f"{EXAMPLES}/briscola.py:thrifty") as server:
        state = Client(server).ask("hint").json()
    assert "16 games played on by thrifty" in state["basis"]
    assert sorted(move["rank"] for move in state["moves"]) == [0, 1, 2]
