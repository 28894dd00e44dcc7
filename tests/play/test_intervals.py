"""Intervals over games that share a deal or repeat each other."""

import numpy as np
import probes
import pytest
from plain_games import EXAMPLES
from scipy import stats

import sparring
from sparring.cli.tables import comparison_table, evaluation_table
from sparring.play.matches.intervals import mean_interval, share_interval

pytestmark = pytest.mark.xdist_group("stones")

STONES, NO_LUCK = f"{EXAMPLES}/stones.py:stones", {"options": {"opening": 9}}


@pytest.fixture(scope="module")
def policies(tmp_path_factory):
    """Barely trained, so each has arbitrary habits and never varies them."""
    small = {"steps": 8, "eval.episodes": 1, "log.curve": False, "quiet": True}
    small["agent"] = {"kind": "dqn", "network": {"hidden": [16]}}
    folder = tmp_path_factory.mktemp("stones")
    return [sparring.train(STONES, folder / f"{n}", seed=n, **small).policy() for n in range(3)]


def first_row(players, games, **more):
    return sparring.arena(STONES, players, games=games, **more)["players"][0]


def wilson(wins, games):
    return pytest.approx(stats.binomtest(wins, games).proportion_ci(method="wilson"))


def test_independent_games_have_wilsons_interval():
    for wins in (0, 7, 20):
        assert share_interval(1.0 * (np.arange(20) < wins)) == wilson(wins, 20)


def test_a_deal_that_decides_both_its_games_counts_once():
    deals = np.arange(40) // 2
    assert share_interval(1.0 * (deals < 7), deals) == wilson(7, 20)


def test_repeats_count_as_one_deal():
    everything = np.ones(1000, bool)
    assert share_interval(np.ones(1000), None, everything) == wilson(1, 1)
    assert mean_interval(np.tile([-1.0, 1], 500), everything) == pytest.approx(
        (-12.706, 12.706), abs=1e-3
    )


@pytest.mark.parametrize("favours", ["a seat", "a player", "nobody"])
def test_the_interval_covers_the_truth_whoever_a_deal_favours(favours):
    rng, deals, covered = np.random.default_rng(0), np.arange(200) // 2, []
    signs = {"a seat": np.tile([1, -1], 100), "a player": 1, "nobody": 0}[favours]
    for _ in range(2000):
        luck = rng.uniform(-0.4, 0.4, 100)[deals] * signs
        low, high = share_interval(1.0 * (rng.random(200) < 0.6 + luck), deals)
        covered.append(low <= 0.6 <= high)
    assert 0.935 <= np.mean(covered) <= 0.97


@pytest.mark.long
def test_a_game_without_luck_covers_the_share_over_all_openings(policies, capsys):
    covered = []
    for other in policies[1:]:
        openings = ({"options": {"opening": n}} for n in range(4, 24))
        rows = [first_row([policies[0], other], 32, game=game) for game in openings]
        truth = np.mean([row["win_share"] for row in rows])
        covered += [row["low"] <= truth <= row["high"] for row in rows]
    assert np.mean(covered) >= 0.9
    assert capsys.readouterr().err.count("Of 32 games, ") == 40


def test_repeats_are_named_and_do_not_part_the_ratings(policies, capsys):
    result = sparring.arena(STONES, policies[:2], game=NO_LUCK)
    assert result["distinct_games"] == 2 and "2 were distinct" in capsys.readouterr().err
    for row in result["players"]:
        assert row["high"] - row["low"] > 0.75 and abs(row["rating"] - 25) < 6


def test_one_repeating_pair_of_a_round_robin_widens_only_its_own_intervals(policies, capsys):
    rows = sparring.arena(STONES, [*policies[:2], "random"], games=300, game=NO_LUCK)["players"]
    first, second, random = (row["high"] - row["low"] for row in rows)
    assert min(first, second) > 0.5 and random < 0.15 and "@sample" in capsys.readouterr().err


def test_eval_counts_repeats_as_the_arena_does(policies, capsys):
    win = sparring.evaluate(policies[0], against=policies[1:2], game=NO_LUCK | {"id": STONES})[
        "win"
    ]
    assert win["high"] - win["low"] > 0.75 and "2 were distinct" in capsys.readouterr().err


@pytest.mark.parametrize("game", ["openspiel:kuhn_poker", "openspiel:matrix_rps"])
def test_luck_with_few_courses_keeps_a_narrow_interval(game, capsys):
    result = sparring.arena(game, ["random", "random"], games=1000)
    row = result["players"][0]
    assert result["distinct_games"] <= 30 and not capsys.readouterr().err
    assert row["low"] < 0.5 < row["high"] < row["low"] + 0.07


def test_fixed_players_in_a_game_with_luck_keep_a_narrow_interval(policies, capsys):
    row = first_row(policies[:2], 400)
    assert row["high"] - row["low"] < 0.15 and not capsys.readouterr().err


def test_one_player_who_repeats_an_episode_gets_a_notice(capsys):
    sparring.evaluate("random", game=probes.Gate)
    assert not capsys.readouterr().err
    policy = sparring.train(probes.Steady, "run", steps=8, quiet=True).policy()
    result = sparring.evaluate(policy, game=probes.Steady)
    assert "Of 100 episodes, 1 was distinct" in capsys.readouterr().err
    assert "all alike" in evaluation_table(result)
    row = {"name": "student", **result["return"], "parameters": 1, "distinct_episodes": 1}
    row |= {"microseconds": 1, "microseconds_batched": 1}
    table = comparison_table({"metric": "return", "episodes": 100, "policies": [row]})
    assert table.endswith("over and over: student")
