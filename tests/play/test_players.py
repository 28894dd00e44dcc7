"""Who samples, the opponent `self`, and games whose figures are unusual."""

import io
import json
import tomllib
from contextlib import ExitStack
from pathlib import Path

import board_games
import numpy as np
import pytest
from gymnasium.spaces import Box
from helpers import train_dqn

import sparring
from sparring import fast
from sparring.config.parsing import parse_settings
from sparring.play import policy as models
from sparring.play.matches.evaluation import play_match
from sparring.play.matches.ratings import Ratings
from sparring.play.players.policy import PolicyPlayer
from sparring.training.setup.assembly import Assembly
from sparring.training.short_recording import short_gif

pytestmark = pytest.mark.xdist_group("players")

RACE, TURNS = f"{board_games.__file__}:Race", f"{__file__}:turns"


@pytest.fixture
def samplers(monkeypatch):
    """Runs a call, and gives the numbers of the players that drew a move from their softmax."""
    train_dqn(RACE, "run", steps=8)
    made, found, moving, sample = [], set(), [], models.noise_on_logits
    start, choose = PolicyPlayer.__init__, PolicyPlayer.choose
    monkeypatch.setattr(PolicyPlayer, "__init__", lambda p, *a: made.append(p) or start(p, *a))
    monkeypatch.setattr(PolicyPlayer, "choose", lambda p, *a: moving.append(p) or choose(p, *a))

    def noting(rng, shape, samples, blur):
        if samples:
            found.add(made.index(moving[-1]))
        return sample(rng, shape, samples, blur)

    monkeypatch.setattr(models, "noise_on_logits", noting)

    def during(call, *args, **more):
        made.clear()
        found.clear()
        call(*args, **more)
        return found

    return during


def test_each_player_chooses_whether_it_samples(samplers):
    for call in (sparring.evaluate, sparring.watch):
        assert samplers(call, "run", against=["run"], sample=True) == {0}
        assert samplers(call, "run@sample@0.7", against=["run"]) == {0}
        assert samplers(call, "run@best", against=["run@0.7@sample"], sample=True) == {1}
    three = ["run", "run@best", "run@sample"]
    assert samplers(sparring.arena, RACE, three, games=6) == {2}
    assert samplers(sparring.arena, RACE, three, games=6, sample=True) == {0, 2}


def test_the_setting_samples_only_the_evaluated_policy(samplers):
    table, policy = tomllib.loads(Path("run/config.toml").read_text()), sparring.load("run")
    table["eval"] |= {"sample": True, "against": ["run"]}
    settings = parse_settings(table)
    with ExitStack() as resources:
        (match,) = Assembly(settings, None, resources).eval_games().matches(policy, 4)
        assert samplers(lambda: play_match(match.seating(match.entrants(0)), match.seeds)) == {0}
    assert samplers(short_gif, policy, settings) == {0}


def test_a_file_may_have_a_suffix_in_its_name(samplers):
    Path("run").rename("run@sample")
    assert samplers(sparring.evaluate, "run@sample") == set()
    assert samplers(sparring.evaluate, "run@sample@sample") == {0}


def reset(rules, game):
    pass


def step(rules, game, action, reward):
    reward[game.player, 0] = 1 + 3 * game.player
    game.player = 1 - game.player
    return fast.GOES_ON if game.player else fast.TERMINATED


def observe(rules, game, seat, observation, mask):
    pass


def report(rules, game, seat, figures):
    figures[:] = 7
    figures[0] = seat if rules[0] else np.nan
    figures[1] = 1 + 3 * seat


def turns(has_winner=True, figures=("win", "score", "style")):
    """Each of two moves once. The first is paid 1, and the second 4."""
    return fast.Game(
        state={},
        observation_space=Box(0, 1, (1,), np.uint8),
        actions=2,
        seats=2,
        rules=(has_winner,),
        reset=reset,
        step=step,
        observe=observe,
        report=report,
        figures=tuple(figures),
        describe=lambda *_: "",
    )


def play(cli, monkeypatch, *settings):
    monkeypatch.setattr("sys.stdin", io.StringIO("0\n"))
    return cli("play", TURNS, "human", "random", *settings)[1]


def test_a_third_figure_is_no_obstacle(cli, monkeypatch):
    rows = sparring.arena(TURNS, ["random"] * 3, games=60)["players"]
    assert [(row["win_share"], row["score"]) for row in rows] == [(0.5, 2.5)] * 3
    assert play(cli, monkeypatch).endswith("Seat 1, human: 1\nSeat 2, random: 4, wins\n")
    ratings = Ratings(players_change=False)
    ratings.add_game([0, 1], [[0.5, 3, 9], [0.5, 3, 0]])
    assert ratings[0] == ratings[1]


@pytest.mark.parametrize("figures", ['["win"]', '["score","win"]'])
def test_several_seats_need_a_win_and_a_score_first(cli, figures):
    status, _, errors = cli("arena", TURNS, "random", "random", f"game.options.figures={figures}")
    assert status == 2 and 'figures that start ("win", "score")' in errors


def test_self_fills_every_seat_and_the_return_is_their_mean(samplers):
    result = sparring.evaluate("random", against=["self"], episodes=5, game=TURNS)
    assert result["return"]["mean"] == result["score"]["mean"] == 2.5
    assert result["return"]["std"] == 0 and result["style"]["mean"] == 7
    assert samplers(sparring.watch, "run", against=["self"], sample=True) == {0}
    run = train_dqn(RACE, "alone", steps=8, eval={"against": "self", "metric": "return"})
    assert run.best_score == 0


def test_a_game_without_a_winner_has_only_scores(cli, monkeypatch):
    together = "game.options.has_winner=false"
    words = ["arena", TURNS, "random", "random", "random", together, "--games", 60]
    result = json.loads(cli(*words, "--json")[1], parse_constant=pytest.fail)
    assert "cross" not in result
    for row in result["players"]:
        assert [row[key] for key in ("win_share", "low", "high", "rating")] == [None] * 4
    assert cli(*words)[1].split()[5:9] == ["score", "1.", "random", "2.50"]
    scored = cli("eval", "random", f"game.id={TURNS}", together, "--against", "self", "--json")[1]
    assert "win" not in json.loads(scored, parse_constant=pytest.fail)
    assert play(cli, monkeypatch, together).endswith("human: 1\nSeat 2, random: 4\n")
    ratings = Ratings(players_change=True)
    ratings.add_game([0, 1], [[np.nan, 1], [np.nan, 4]])
    assert ratings[0] == ratings[1] == 25
