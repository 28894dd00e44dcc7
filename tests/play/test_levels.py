"""The ten levels: what each does, and that they rise."""

import numpy as np
import plain_games
import pytest
from helpers import DATA
from lone_learners import untrained_for
from plain_games import EXAMPLES

import sparring
from sparring.games.catalog import game_settings
from sparring.play.levels import SearchBudget, playouts_at

pytestmark = pytest.mark.xdist_group("search")
STAIRS, RUN = f"{DATA.parent}/stored_games.py:Stairs", DATA / "format-2/alphazero"


def test_each_level_down_thinks_less_and_judges_more_roughly():
    levels = [SearchBudget(200).at_level(level) for level in range(1, 11)]
    assert [x.simulations for x in levels] == [0, 0, 4, 7, 12, 21, 37, 65, 114, 200]
    assert (np.diff([x.blur for x in levels]) < 0).all() and levels[-1] == SearchBudget(200)
    assert [SearchBudget().at_level(level) for level in (1, 10)] == [
        SearchBudget(blur=30),
        SearchBudget(),
    ]
    assert SearchBudget(seconds=7).at_level(9).seconds == pytest.approx(4)
    assert [playouts_at(level, 10_000) for level in (1, 4, 7, 10)] == [10, 100, 1000, 10_000]


def test_a_weak_level_mixes_up_close_moves_and_never_plays_one_that_is_far_behind():
    with game_settings({"id": f"{plain_games.__file__}:Nim"}).open(1) as games:
        policy = untrained_for(games)
    logits, mask = np.tile([0, -2, -6.1, 50], (20_000, 1)), np.tile([1, 1, 1, 0], (20_000, 1))
    moves = policy.unsearched(logits, mask.astype(bool), np.random.default_rng(0), False, 6)
    # The second wins if its noise is 2 ahead, with probability (1 - 2/6)^2 / 2.
    assert np.bincount(moves) / len(moves) == pytest.approx([7 / 9, 2 / 9], abs=0.01)


@pytest.mark.long
def test_the_levels_of_mcts_rise():
    players = ["mcts-150", "mcts-150@level=1", "random"]
    cross = sparring.arena(f"{EXAMPLES}/tictactoe.py:TicTacToe", players, games=120)["cross"]
    assert cross[0][1] > 0.6 and cross[1][2] > 0.6


@pytest.mark.long
def test_a_level_goes_with_other_suffixes_and_level_10_is_the_policy_itself():
    def arena(suffix):
        return sparring.arena(STAIRS, [f"{RUN}{suffix}", "random"], games=20)["players"][0]

    assert arena("@level=10") | {"name": ""} == arena("") | {"name": ""}
    assert arena("@sims=70@level=9@0.9")["simulations"] == 40
    assert "simulations" not in arena("@level=2")


@pytest.mark.parametrize(
    ("player", "message"),
    [
        (f"{RUN}@level=11", "level"),
        (f"{RUN}@level=2.5", "level"),
        (f"{RUN}@level=2@level=3", "one @level"),
        (f"{RUN}@7", "A level is written"),
        ("random@level=3", "only a policy and mcts have levels"),
    ],
)
def test_a_wrong_level_is_explained(player, message):
    with pytest.raises(sparring.SparringError, match=message):
        sparring.arena(STAIRS, [player, "random"], games=2)
