"""A playtest keeps to its budget, says what it could not afford, and shows how far it is."""

import time

import pytest
from plain_games import EXAMPLES

import sparring
from sparring.experiments.playtest import budget, moves, progress
from sparring.experiments.playtest.answers import QUESTIONS
from sparring.play.players.appraiser import Appraiser
from sparring.runtime.errors import SparringError

pytestmark = pytest.mark.xdist_group("search")


class Market:
    """Each buys three of the wares on show, so a ware's place among the legal moves varies."""

    players, hidden_information = 2, False

    def __init__(self, rng, wares=8):
        self.rng, self.wares, self.player, self.turns, self.totals = rng, wares, 0, 0, [0, 0]
        self.shown = rng.sample(range(wares), 3)

    def legal_moves(self):
        return [f"ware {worth}" for worth in self.shown]

    def play(self, move):
        self.totals[self.player] += int(move.split()[1])
        self.player, self.turns = 1 - self.player, self.turns + 1
        self.shown = self.rng.sample(range(self.wares), 3)

    def scores(self):
        return self.totals if self.turns == 6 else None

    def observe(self, player):
        return {"shown": self.shown, "totals": self.totals, "turns": self.turns}


def dearest(game):
    return f"ware {max(game.shown)}"


def ponderer(game):
    for _ in range(5000):
        pass
    return dearest(game)


def dawdler(game):
    time.sleep(0.002)
    return dearest(game)


MARKET, DEAREST, PONDERER, DAWDLER = (
    f"{__file__}:{name}" for name in ("Market", "dearest", "ponderer", "dawdler")
)


@pytest.fixture
def playouts(monkeypatch):
    """How many moves were played out from each position that was probed."""
    widths, wins = [], Appraiser.wins

    def noted(*arguments):
        widths.append(len(found := wins(*arguments)))
        return found

    monkeypatch.setattr(Appraiser, "wins", noted)
    return widths


@pytest.mark.long
def test_ten_games_of_azul_probe_nothing_and_say_what_they_cannot_tell(playouts):
    azul = f"{EXAMPLES}/azul.py"
    result = sparring.playtest(f"{azul}:Azul", f"{azul}:greedy", games=10)
    assert not playouts and result["too_few"] == ["seats", "moves", "lead", "foresight"]
    for topic in "poor moves", "strong moves", "foresight":
        assert result["answers"][QUESTIONS[topic]].startswith("Too few games to tell")


def test_a_budget_that_cannot_try_every_move_tries_the_one_played_or_none(monkeypatch, playouts):
    costs = budget.Costs(6, 6, 3, False, move=0, judged_playout=1 / 160)  # a second for each move
    probing = budget.Costs.probing
    monkeypatch.setattr(budget.Costs, "probing", lambda _, *played: probing(costs, *played))
    for seconds, games, width, too_few in [
        (100, 33, 3, []),
        (35, 35, 1, ["lead"]),
        (29, 0, 0, ["lead", "foresight"]),
    ]:
        monkeypatch.setattr(budget, "PROBING_SECONDS", seconds)
        playouts.clear()
        result = sparring.playtest(MARKET, DEAREST, games=40)
        assert playouts == [width] * 5 * games and result["too_few"] == too_few
        assert result["probed_games"] == games and len(result["foresight"]) == 5 * bool(games)
        assert any(move["lead"] for move in result["moves"]) == (not too_few)
        assert ("Too few" in result["answers"][QUESTIONS["poor moves"]]) == bool(too_few)


@pytest.mark.long
def test_a_bots_work_counts_and_its_time_does_not(monkeypatch):
    monkeypatch.setattr(budget, "PLAYING_SECONDS", 0.08)
    monkeypatch.setattr(budget, "PROBING_SECONDS", 0)
    quick, again, busy = (sparring.playtest(MARKET, bot) for bot in (DEAREST, DEAREST, PONDERER))
    assert quick == again and busy["games"] < quick["games"] < 200
    assert sparring.playtest(MARKET, DAWDLER)["games"] == quick["games"]
    assert sparring.playtest(MARKET, PONDERER, game={"workers": 1})["games"] == busy["games"]


def test_a_player_too_slow_for_ten_games_is_refused_unless_they_are_asked_for(monkeypatch, capsys):
    monkeypatch.setattr(budget, "PLAYING_SECONDS", 0.001)
    monkeypatch.setattr(budget, "SKILL_SECONDS", 0.0003)
    with pytest.raises(SparringError, match="say with --games"):
        sparring.playtest(MARKET, DEAREST)
    result = sparring.playtest(MARKET, DEAREST, games=10)
    assert result["games"] == 10 and "That may take" in capsys.readouterr().err
    assert result["skill"] == [] and result["answers"][QUESTIONS["skill"]].startswith("Too few")


def test_progress_is_repeated_on_standard_error_and_ends_with_the_playtest(monkeypatch, capsys):
    monkeypatch.setattr(progress, "_SECONDS_BETWEEN", 0.01)
    sparring.playtest(MARKET, DAWDLER, games=10)
    output, errors = capsys.readouterr()
    assert not output and errors.startswith("Sizing up") and "0 of 10 games are over" in errors
    time.sleep(0.05)
    assert not capsys.readouterr().err


def test_a_move_is_known_by_its_name_wherever_it_stands_in_the_list():
    result = sparring.playtest(MARKET, DEAREST, games=30)
    by_name = {move["move"]: move for move in result["moves"]}
    assert by_name.keys() == {f"ware {n}" for n in range(8)} and result["distinct_moves"] == 8
    assert by_name["ware 7"]["chosen"] == by_name["ware 7"]["legal"]
    assert by_name["ware 0"]["chosen"] == by_name["ware 1"]["chosen"] == 0
    assert by_name["ware 0"]["lead"]["high"] < 0 < by_name["ware 7"]["lead"]["low"]
    assert result["choices"]["legal"]["mean"] == 3


def test_only_the_commonest_moves_are_judged(monkeypatch):
    monkeypatch.setattr(moves, "MOST_JUDGED_MOVES", 5)
    result = sparring.playtest(MARKET, "random", games=30)
    assert len(result["moves"]) == 5
    assert "the commonest 5 of 8 moves" in result["answers"][QUESTIONS["poor moves"]]
