"""A playtest finds the flaws that were planted in a game, and no others."""

import json
from functools import cache
from pathlib import Path

import numpy as np
import plain_games
import pytest
from browsing import CUT_OFF, NASTY, chromium, watched_tab
from helpers import DATA
from plain_games import EXAMPLES

import sparring
from sparring.experiments.playtest import answers, budget
from sparring.experiments.playtest.estimates import ratio

pytestmark = pytest.mark.xdist_group("search")
WAGERS = f"{plain_games.EXAMPLES}/wagers.py:Wagers"


@pytest.fixture(autouse=True)
def few_probes(monkeypatch):
    monkeypatch.setattr(budget.Costs, "probing", lambda *_: budget.Probing(4, True))


@pytest.fixture
def findings(monkeypatch):
    monkeypatch.setattr(budget.Costs, "probing", lambda *_: budget.Probing(150, True))

    def findings(**options):
        result = sparring.playtest(WAGERS, "mcts-16", games=150, game={"options": options})
        verdicts = {move["move"]: move["verdict"] for move in result["moves"] if move["verdict"]}
        return [seat["advantage"] for seat in result["seats"]], verdicts

    return findings


@pytest.mark.long
def test_a_fair_game_has_no_flaws(findings):
    assert findings() == ([0, 0], {})


@pytest.mark.long
def test_a_head_start_and_a_useless_move_are_found(findings):
    assert findings(head_start=3, extra="nap") == ([1, -1], {"nap": "useless"})


@pytest.mark.long
def test_a_move_that_is_always_the_best_is_overpowered(findings):
    seats, verdicts = findings(extra="cheat")
    assert seats == [0, 0] and verdicts.pop("cheat") == "overpowered"
    assert set(verdicts.values()) <= {"useless"}  # as the others now are


@pytest.mark.long
def test_a_card_that_wins_for_whoever_draws_it_is_overpowered(findings):
    assert findings(joker=True) == ([0, 0], {"joker": "overpowered"})


def test_pigs_first_player_advantage_is_found():
    @cache
    def reaches_10(total):
        return 1 if total >= 10 else sum(reaches_10(total + roll) for roll in range(2, 7)) / 6

    # In a race to 10, each turn wins at once or comes to nothing.
    truth, pig = 1 / (2 - reaches_10(0)), f"{EXAMPLES}/pig.py"
    options = {"games": 400, "game": {"options": {"goal": 10}}}
    first, _ = sparring.playtest(f"{pig}:Pig", f"{pig}:hold_at_20", **options)["seats"]
    assert 0.6 < first["low"] < truth < first["high"] and first["advantage"] == 1


def test_a_weak_player_does_not_call_a_game_without_luck_fair():
    def verdict(game, **options):
        result = sparring.playtest(game, "random", games=100, game={"options": options})
        return next(iter(result["answers"].values()))

    assert verdict(plain_games.Nim, stones=40).startswith("This player is too weak to tell")
    assert verdict(WAGERS).startswith("None that these games show")


@pytest.mark.long
def test_poker_is_judged_by_its_chips(monkeypatch):
    monkeypatch.setattr(budget.Costs, "probing", lambda *_: budget.Probing(60, True))
    result = sparring.playtest("openspiel:leduc_poker", "mcts-16", games=100, out="page.html")
    (fold,) = (move for move in result["moves"] if move["move"] == "Fold")
    assert result["plays_for"] == "score" and fold["verdict"] is None and fold["lead"]["is_score"]
    assert result["seats"][0]["score"]["mean"] == pytest.approx(
        -result["seats"][1]["score"]["mean"]
    )
    assert "a game against random play" in Path("page.html").read_text()


def test_a_page_that_cannot_be_written_costs_no_result(cli):
    Path("full").write_text("")
    status, output, errors = cli(
        "playtest", WAGERS, "random", "--games", 10, "--out", "full/a.html"
    )
    assert status == 2 and "Does a seat have an advantage?" in output and "Cannot write" in errors


def test_figures_that_can_be_worked_out(monkeypatch):
    monkeypatch.setattr(budget.Costs, "probing", lambda *_: budget.Probing(40, True))
    # In random tic-tac-toe X wins 737 games in 1,260 and 160 are drawn. A game has 3203/420 moves.
    result = sparring.playtest(f"{EXAMPLES}/tictactoe.py:TicTacToe", "random", games=2000)
    for figure, truth in [
        (result["seats"][0], (737 + 80) / 1260),
        (result["draws"], 160 / 1260),
        (result["length"], 3203 / 420),
    ]:
        assert figure["low"] < truth < figure["high"] < figure["low"] + 0.15
    seat = result["seats"][0]
    assert (seat["wins"], seat["losses"]) == pytest.approx((737 / 1260, 363 / 1260), abs=0.04)
    said = next(iter(result["answers"].values()))
    assert f"wins {seat['wins']:.1%}, draws {seat['draws']:.1%} and loses" in said
    first, *_, last = result["foresight"]
    assert first["win_share"] < last["win_share"] and result["skill"] == []
    assert result["choices"]["real"]["low"] > 3 < result["choices"]["legal"]["mean"] < 6


def test_the_words_on_seats_agree_with_their_interval():
    def said(low):
        seat = {"seat": 1, "win_share": 0.6, "wins": 0.6, "low": low, "high": 0.69, "advantage": 0}
        counts = {"games": 100, "distinct_games": 100, "too_few": [], "is_sure": False}
        return answers._on_seats({"seats": [seat, seat], "plays_for": "win", **counts})

    assert said(0.502).startswith("Perhaps") and said(0.498).startswith("None that")


def test_a_mean_over_turns_takes_each_game_as_one_sample():
    # The totals are 1 below and 1 above what the mean of 1/2 gives, and t(1) is 12.706.
    assert ratio(np.array([0, 3]), np.array([2, 4])) == pytest.approx(
        (0.5, -3.735, 4.735), abs=1e-3
    )


@pytest.mark.long
def test_variants_stand_side_by_side_in_words_in_json_and_on_a_page(cli):
    words = "playtest", WAGERS, "random", "game.options.head_start=0,6", "--games", 100
    status, output, _ = cli(*words, f"game.options.extra={NASTY}")
    assert (
        status == 0
        and "head_start=0: None that" in output
        and "head_start=6: Yes: seat 1" in output
    )
    with chromium() as browser, watched_tab(browser, viewport={"width": 390, "height": 800}) as tab:
        tab.goto(Path("playtest.html").resolve().as_uri())
        assert tab.locator(".answer").count() == 16 and NASTY in tab.locator("body").inner_text()
        assert tab.evaluate("document.documentElement.scrollWidth") == 390
        assert (
            tab.locator(".card")
            .first.inner_text()
            .startswith("The first seat's share of the wins: from")
        )
        assert (
            tab.evaluate(CUT_OFF) == 0 and tab.locator(".track").first.bounding_box()["width"] > 300
        )
        assert len(set(tab.locator(".ends").all_inner_texts())) <= 1  # one scale
    fair, unfair = json.loads(cli(*words, "--json")[1])["variants"]
    assert unfair["settings"] == {"game.options.head_start": 6}
    assert {"games", "seats", "draws", "length", "moves"} <= fair.keys()


def test_with_no_player_it_is_mcts_and_a_policy_or_a_hidden_game_serves_too():
    result = sparring.playtest("openspiel:kuhn_poker", games=20)
    assert result["player"] == "mcts-100" and [x["level"] for x in result["skill"]] == [None, 5]
    game, policy = f"{DATA.parent}/stored_games.py:Stairs", f"{DATA}/format-2/alphazero@sims=0"
    assert sparring.playtest(game, policy, games=20)["distinct_games"] > 2
    result = sparring.playtest(f"{plain_games.__file__}:HighCard", "random", games=20, out="a.html")
    assert result["foresight"] == [] and Path("a.html").exists()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["pacman"], "for games between rivals"),
        ([f"{plain_games.__file__}:HighCard"], "Name another player"),
        ([WAGERS, "mcts", "random"], "One player takes every seat"),
        ([WAGERS, "--out", "a.txt"], "should end in .html"),
        ([WAGERS, "steps=5"], "Only game settings"),
        ([WAGERS, "game.options.players=2,0"], "the variant {'game.options.players': 0}"),
        ([WAGERS, "game.options.a=1,2,3,4,5", "game.options.b=1,2,3,4"], "limit is 16"),
    ],
)
def test_mistakes_are_refused_before_any_game_is_played(cli, words, message):
    status, _, errors = cli("playtest", *words)
    assert status == 2 and message in errors and "Playing" not in errors
