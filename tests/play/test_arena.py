"""The arena, the strength dial, and playing in the terminal."""

import io
import json
from collections import Counter
from operator import itemgetter
from pathlib import Path

import board_games
import numpy as np
import probes
import pytest
from helpers import train
from PIL import Image

import sparring
from sparring import SparringError
from sparring.play.matches.arena import ArenaOptions, _cross_table, _schedule
from sparring.play.matches.ratings import Ratings

pytestmark = pytest.mark.xdist_group("wonders")

RACE = f"{board_games.__file__}:Race"


def test_every_set_of_players_plays_each_of_its_deals_from_every_seat():
    lineups, deals = _schedule(5, 3, ArenaOptions(games=90, seed=0))
    assert list(Counter(frozenset(table) for table in lineups).values()) == [9] * 10
    assert deals.max() == 29
    for deal in range(30):
        assert len({frozenset(seat) for seat in lineups[deals == deal].T}) == 1
        assert len(set(lineups[deals == deal][:, 0])) == 3


def test_the_cross_table_on_paper():
    lineups = np.array([[0, 1], [1, 0], [2, 0], [0, 1]])
    won, lost, drawn = [1, 1], [0, -1], [0.5, 0]
    results = np.array([[won, lost], [drawn, drawn], [won, lost], [won, lost]])
    assert _cross_table(lineups, results, by_score=False) == [
        [None, 2.5 / 3, 0],
        [0.5 / 3, None, None],
        [1, None, None],
    ]


def test_ratings_follow_the_win_and_then_the_score():
    ratings = Ratings(players_change=False)
    for _ in range(20):
        ratings.add_game([7, 8, 9], [[0, 50], [1, 50], [0, 40]])
    assert ratings[8] > ratings[7] > ratings[9] and ratings[0] == 25


def test_equal_players_share_the_deals_evenly(cli):
    status, out, _ = cli("arena", "wonders", "rules", "rules", "rules", "--games", 60, "--json")
    result = json.loads(out)
    assert status == 0 and result["games"] == 60
    for row in result["players"]:
        assert row.keys() >= {"name", "win_share", "low", "high", "score", "rating"}
        assert row["low"] < row["win_share"] == pytest.approx(1 / 3) and row["high"] > 1 / 3


def test_in_poker_chips_rank_the_players_and_not_the_hands_won():
    result = sparring.arena("openspiel:leduc_poker", ["random", "mcts-10", "mcts-40"], games=120)
    by_score, by_rating = (
        sorted(result["players"], key=itemgetter(x)) for x in ("score", "rating")
    )
    assert result["plays_for"] == "score" and by_score == by_rating
    assert result["cross"][0][2] == -result["cross"][2][0] < 0
    assert sparring.arena("openspiel:tic_tac_toe", ["random"] * 2, games=2)["plays_for"] == "win"


def test_the_strength_dial_is_monotone(cli):
    players = ["rules@0", "rules@0.3", "rules@.6", "rules@0.8", "rules"]
    result = sparring.arena("wonders", players, games=600, game={"players": 3})
    for key in ("win_share", "score", "rating"):
        assert np.diff([row[key] for row in result["players"]]).min() > 0
    assert (np.array(result["cross"], float)[np.tril_indices(5, -1)] > 0.5).all()
    assert (
        "finished ahead of" in cli("arena", "wonders", *players, "game.players=4", "--games", 20)[1]
    )


def test_a_policy_has_the_dial_too():
    policy = train(probes.Gate, "run").policy()
    moves = [policy.act(1, strength=0.5) for _ in range(400)]
    assert (
        np.mean(moves) == pytest.approx(0.75, abs=0.11) and policy.act(1, [1, 0], strength=0) == 0
    )
    means = [sparring.evaluate(f"run@{s}", game=probes.Gate)["return"]["mean"] for s in (0, 0.5, 1)]
    assert means[0] < means[1] < means[2] == 100


@pytest.mark.long
def test_search_beats_random_play():
    result = sparring.arena("openspiel:tic_tac_toe", ["random", "mcts-500"], games=40)
    assert result["players"][1]["win_share"] > 0.85


def test_eval_and_watch_fill_the_other_seats(cli):
    result = sparring.evaluate("rules", episodes=60, against=["builder", "random"])
    assert result["win"]["mean"] > 0.7 and result["return"] == result["score"]
    for words in (["rules", "game.players=3"], ["mcts", "game.id=openspiel:tic_tac_toe"]):
        assert cli("watch", *words, "--against", "random")[0] == 0
        assert Image.open("watch.gif").n_frames >= 6


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["arena", "wonders", "rules", "rules"], "at least 3 players here, not 2"),
        (["arena", "openspiel:tic_tac_toe", "mcts"], "is for 2 players, not 1"),
        (["arena", "pacman", "random", "random"], "is for one player"),
        (
            ["arena", "wonders", "rules", "rules", "nobody"],
            "players of wonders are: random, builder",
        ),
        (["arena", "wonders", "rules", "rules", "rules@1.5"], "a number from 0 to 1"),
        (["arena", RACE, *["random"] * 3, "--games", 5], "needs at least 6 games"),
        (["play", RACE, "human", "random", "random"], "is for 2 players, not 3"),
        (["play", RACE, "random", "random"], "one of the players human"),
        (["arena", RACE, "random", "random@sample"], "only a policy has @sample and @best"),
        (["arena", RACE, "random", "run@sample@best"], "@sample or @best once"),
        (["arena", RACE, "random", "random@0.5@0.7"], "at most one strength"),
        (["arena", RACE, "random", "random@smaple"], "After @ comes a strength, sample or best"),
        (["arena", RACE, "random", "self"], "only an opponent in eval"),
        (["arena", RACE, "random", "random", "--games", 1_000_001], "equal to 1000000"),
        (["eval", "explorer", "--episodes", 100_001], "equal to 100000"),
        (["eval", "explorer", "--against", "self"], "nobody to play against"),
        (["eval", "explorer", "--against", "random"], "nobody to play against"),
    ],
)
def test_a_wrong_table_is_refused_with_the_cause(cli, words, message):
    status, _, errors = cli(*words)
    assert status == 2 and message in errors


def test_a_policy_for_another_game_is_refused():
    train(probes.Gate, "run", steps=8)
    with pytest.raises(SparringError, match=r"The policy run was made for .*, but the game has"):
        sparring.arena(RACE, ["run", "random"])


def typing(monkeypatch, *lines):
    monkeypatch.setattr("sys.stdin", io.StringIO("".join(f"{line}\n" for line in lines)))


def test_a_person_is_asked_again_and_plays_to_the_end(cli, monkeypatch):
    typing(monkeypatch, "", "7", "take", "tale one", "?", "  TAKE  one ", "one", "1", "1", "1")
    status, out, _ = cli(
        "play", RACE, "human", "human", "game.hidden_information=false", "--seed", 1
    )
    assert status == 0 and "||||\n\n   1  take one\n   2  take two" in out
    for answer in ("'7' is not a legal", "could be: take one; take two", "Did you mean take one?"):
        assert answer in out
    assert "no adviser" in out and out.count("human: 1, wins") == out.count("human: -1\n") == 1


def test_a_person_sees_the_table_gets_advice_and_may_leave(cli, monkeypatch):
    typing(monkeypatch, "?", *["1"] * 30)
    status, out, _ = cli("play", "wonders", "builder", "human", "rules@0.5", "--adviser", "rules")
    assert (
        status == 0 and "Seat 2, you" in out and "Advice: " in out and "Seat 3, rules@0.5: " in out
    )
    for lines in (["quit"], []):
        typing(monkeypatch, *lines)
        assert "left unfinished" in cli("play", "wonders", "human", "rules", "rules")[1]
    assert not list(Path().iterdir())
