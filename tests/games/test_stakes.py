"""Plain games that are played for their score."""

import pytest

import sparring
from sparring import SparringError


class Gamble:
    """A small bet wins 1 for certain. A large one wins 20 half the time, and else loses 1."""

    players, hidden_information = 2, False

    def __init__(self, rng, plays_for="win"):
        self.rng, self.plays_for, self.player, self.won = rng, plays_for, 0, None

    def legal_moves(self):
        return ["small", "large"]

    def play(self, move):
        self.won = 1 if move == "small" else self.rng.choice([20, -1])

    def scores(self):
        return None if self.won is None else [self.won, -self.won]

    def observe(self, player):
        return 0


def small(game):
    return "small"


@pytest.mark.parametrize(("goal", "score"), [("win", 0), ("score", (9.5 - 1) / 2)])
def test_a_search_and_the_arena_follow_what_the_game_is_played_for(goal, score):
    options = {"options": {"plays_for": goal}}
    report = sparring.arena(Gamble, ["mcts-200", small], games=200, game=options)
    assert report["plays_for"] == goal
    searcher, bot = report["players"]
    assert searcher["score"] == pytest.approx(score, abs=1.5)
    if goal == "score":  # it wins less often, and ranks higher
        assert searcher["win_share"] < bot["win_share"]
        assert searcher["rating"] > bot["rating"]


def test_any_other_goal_is_refused():
    with pytest.raises(SparringError, match=r'plays_for.*"win" or "score"'):
        sparring.arena(Gamble, ["random"] * 2, game={"options": {"plays_for": "chips"}})
