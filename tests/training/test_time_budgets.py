"""Budgets of minutes and of work, the share of evaluation, aimless games, and the verdict.

The clock is a fake one, which moves only when a game does.
"""

import shutil
from itertools import chain, repeat
from pathlib import Path

import numpy as np
import plain_games
import pytest
from gymnasium.envs.classic_control import CartPoleEnv
from helpers import assert_same_run, metrics, stop_at
from plain_games import Nim, perfect_nim

import sparring
from sparring.config.budget import MAX_STEPS, Budget, Spent
from sparring.config.request import training_request
from sparring.experiments.records import read_record
from sparring.games.catalog import game_settings
from sparring.games.outside.batch import OutsideGames
from sparring.methods.mmd.settings import MMDSettings
from sparring.play.matches.cutoff import Cutoff
from sparring.play.matches.evaluation import play_match
from sparring.play.matches.seating import one_against_the_rest
from sparring.play.players.entrant import Entrant
from sparring.runtime import stopwatch
from sparring.schema.settings import merge
from sparring.storage.run_files import newest_checkpoint
from sparring.training.game_lengths import GameLengths
from sparring.training.listeners.costs import Cost
from sparring.training.listeners.match_timer import MatchTimer

pytestmark = pytest.mark.xdist_group("time")
NIM = f"{plain_games.__file__}:Nim"
TINY = {
    "parallel_games": 16,
    "agent": {"kind": "ppo", "rollout_steps": 8, "epochs": 1, "network": {"hidden": [8]}},
    "log": {"curve": False, "tensorboard": False},
}
SELF_PLAY = {"agent.kind": "mmd"}


class FakeClock:
    now = 0.0


class SlowPole(CartPoleEnv):
    def step(self, action):
        FakeClock.now += 0.01
        return super().step(action)


class Wander(Nim):
    """Most games take a few moves. One in ten is lost in a corridor for 2,000."""

    def __init__(self, rng, lost=0.1):
        super().__init__(rng)
        self.lost, self.corridor, self.moves = lost, 0, 0

    def play(self, move):
        self.moves += 1
        if self.moves == 1 and self.rng.random() < self.lost:
            self.corridor = 2000
        if self.corridor:
            self.corridor, self.player = self.corridor - 1, 1 - self.player
        else:
            super().play(move)


class Drawn(Nim):
    def scores(self):
        return None if self.stones else [0, 0]


def slow_bot(game):
    FakeClock.now += 0.02
    return perfect_nim(game)


@pytest.fixture(autouse=True)
def fake_clock(monkeypatch):
    FakeClock.now = 0.0
    monkeypatch.setattr(stopwatch, "monotonic", lambda: FakeClock.now)


@pytest.fixture
def slow_moves(monkeypatch):
    step = OutsideGames._step

    def timed(games, actions):
        FakeClock.now += 0.01 * (actions >= 0).sum()
        step(games, actions)

    monkeypatch.setattr(OutsideGames, "_step", timed)


@pytest.fixture
def planned_work(monkeypatch):
    """Give MMD a plan of 8 seconds of work, at 10 ms a move."""
    monkeypatch.setattr(
        MMDSettings, "presets", {"vectors": MMDSettings.presets["vectors"]._replace(work=8)}
    )
    monkeypatch.setattr(OutsideGames, "move_microseconds", lambda *_: 10_000)


def train(what, out, *more, callback=None, **settings):
    return sparring.train(what, out, quiet=True, callback=callback, **merge(TINY, *more, settings))


def evaluations(folder):
    return [line for line in metrics(folder) if "eval/return" in line]


def test_schedules_follow_the_nearest_horizon():
    timed = Budget(MAX_STEPS, 50, minutes=2, minute_horizon=1)
    spent = Spent(step=1000, seconds=35, startup=10)
    assert timed.clock(spent) == (1000, 2000) and timed.position(spent) == 25
    assert not timed.is_spent(spent._replace(seconds=119))
    assert timed.is_spent(spent._replace(seconds=120))
    counted = Budget(4000, 4000, work=10, work_horizon=10)
    assert counted.clock(Spent(1000, work=1)) == (1000, 4000)
    assert counted.clock(Spent(1000, work=5)) == (1000, 2000)


@pytest.mark.long
def test_minutes_cover_everything_and_are_kept_across_stops_and_extensions():
    rate = {"agent.learning_rate": {"start": 1e-3, "end": 0}}
    assert not train(SlowPole, "run", rate, minutes=1, callback=stop_at(500)).finished
    assert read_record(Path("run"), "").status == "unfinished"
    FakeClock.now += 1000  # while it is stopped
    run = train(SlowPole, "run", rate, minutes=1)
    assert run.finished and 57 < FakeClock.now - 1000 <= 60
    lines = metrics(run)
    assert 80 <= len(lines) <= 101 and 3 <= len(evaluations(run)) <= 10
    for line in lines:
        assert line["agent/learning_rate"] == pytest.approx(1e-3 * (1 - line["budget_spent"]))
    assert sum(x["eval/episodes"] * x["eval/length"] for x in evaluations(run)) * 0.01 <= 6
    assert "episodes that picked it" in run.verdict

    longer = train(SlowPole, "run", rate, minutes=1.2)
    assert longer.step > run.step and 68 < FakeClock.now - 1000 <= 72
    assert train(SlowPole, "run", rate, minutes=1) == longer
    assert metrics(run)[-1]["agent/learning_rate"] == 0
    shutil.rmtree("run/checkpoints")
    assert read_record(Path("run"), "").status == "finished"


def test_minutes_take_the_place_of_a_recipes_budget():
    request, folder = training_request("cartpole", None, {"minutes": 3})
    assert request.settings.steps is None and folder == Path("runs/cartpole")
    assert training_request("cartpole", None, {"minutes": 3, "steps": 9})[0].settings.steps == 9


def test_a_start_that_takes_all_the_minutes_still_leaves_a_policy():
    tasks = {"continual.tasks": [{}, {}, {}]}
    run = train(SlowPole, "run", tasks, minutes=0.001)
    assert run.finished and run.step == 16 and len(run.continual["matrix"]) == 3


@pytest.mark.long
def test_tasks_share_the_minutes():
    tasks = [{"steps": 1}, {"steps": 3, "learning_rate": {"start": 1e-3, "end": 0}}]
    more = {"continual": {"tasks": tasks, "strategy": "periodic", "samples": 8}}
    train(SlowPole, "run", more, minutes=1, callback=stop_at(1500))
    run = train(SlowPole, "run", more, minutes=1)
    first, last = run.continual["steps"]
    assert 0.2 < first / last < 0.35 and 56 < FakeClock.now < 61
    assert len(run.continual["consolidations"]) == 10
    for line in (x for x in metrics(run) if x["continual/task"] == 2):
        left = (1 - line["budget_spent"]) / 0.75
        assert line["agent/learning_rate"] == pytest.approx(1e-3 * left, abs=1e-5)


@pytest.mark.long
def test_a_teacher_that_is_trained_first_shares_the_minutes():
    more = {"teacher.run": TINY}
    train(SlowPole, "run", more, minutes=1, callback=stop_at(500))
    run = train(SlowPole, "run", more, minutes=1)
    stage = newest_checkpoint(Path("run/teacher"), with_arrays=False)
    assert 28 < stage["loop"]["timeline"]["stopwatch"] <= 30
    assert run.finished and run.comparison and 57 < FakeClock.now < 72


@pytest.mark.long
def test_a_bot_that_is_far_slower_than_estimated_keeps_to_the_share(slow_moves, monkeypatch):
    taken, play = [], play_match

    def timed(*arguments, **keywords):
        before, episodes = FakeClock.now, play(*arguments, **keywords)
        taken.append(FakeClock.now - before)
        return episodes

    monkeypatch.setattr("sparring.training.listeners.allowance.play_match", timed)
    run = train(Nim, "run", SELF_PLAY, minutes=1, teacher=slow_bot, callback=stop_at(200))
    run = train(Nim, "run", SELF_PLAY, minutes=1, teacher=slow_bot)
    assert 54 < FakeClock.now <= 60 and 2 < sum(taken) <= 6.3
    assert "fresh games against slow_bot (95% interval" in run.verdict
    assert run.settings["eval"]["keep"] == "latest"
    assert len(list(Path("run/generations").iterdir())) >= 15


@pytest.mark.long
def test_planned_work_ends_a_default_run_which_resumes_exactly(planned_work):
    run = train(Nim, "unbroken", SELF_PLAY)
    assert 800 <= run.step <= 816 < run.settings["steps"] and run.settings["eval"]["share"] == 0.1
    assert not train(Nim, "run", SELF_PLAY, callback=stop_at(510)).finished
    resumed = train(Nim, "run", SELF_PLAY)
    assert_same_run("unbroken", "run")
    assert resumed.verdict == run.verdict.replace("unbroken", "run")
    assert "too few" in run.verdict and "--against FILE.py:NAME" in run.verdict
    assert "minutes=2" in run.verdict
    assert "work" not in train(Nim, "steps", SELF_PLAY, steps=16, eval={"episodes": 2}).settings


@pytest.mark.long
def test_minutes_extend_a_run_of_work(planned_work, slow_moves):
    run = train(NIM, "run", SELF_PLAY)
    with pytest.raises(sparring.SparringError, match="has already taken"):
        sparring.resume("run", minutes=0.01)
    longer = sparring.resume("run", minutes=1.1, quiet=True)
    assert longer.step > run.step and 60 < FakeClock.now <= 66
    assert "sparring resume run minutes=3.3\n" in longer.verdict
    assert train(NIM, "run", SELF_PLAY) == longer  # the first command still fits the run


def test_the_cost_of_a_move_is_estimated_again_as_the_run_goes(monkeypatch):
    costs = chain([5_000] * 2, repeat(20_000))  # one for every 512 steps
    monkeypatch.setattr(OutsideGames, "move_microseconds", lambda _, *n: next(costs) if n else 1)
    run = train(SlowPole, "run", {"eval.share": 0}, work=15)
    assert 1450 < run.step < 1600  # 5 seconds at the first cost, and 10 at the second


@pytest.mark.long
def test_a_search_in_evaluation_shrinks_to_fit(monkeypatch):
    monkeypatch.setattr(OutsideGames, "move_microseconds", lambda *_: 1000)
    agent = {"kind": "alphazero", "simulations": 8, "network.hidden": [8], "batch_size": 8}
    settings = {"steps": 200, "teacher": f"{plain_games.__file__}:perfect_nim", "log": TINY["log"]}
    run = sparring.train(NIM, "run", quiet=True, agent=agent, **settings)
    assert run.settings["eval"]["metric"] == "rating" and run.settings["eval"]["keep"] == "latest"
    assert {line["eval/simulations"] for line in evaluations(run)} <= {0, 4}
    assert "against perfect_nim" in run.verdict and "a move (it plays with 200)" in run.verdict
    assert "against its own version from step 100" in run.verdict


def test_compiling_does_not_use_up_a_match():
    timer = MatchTimer(Cost(0, 0, 1, 1), 1.0, stopwatch.Stopwatch())
    late = []
    for seconds in [5, *[0.1] * 11]:
        FakeClock.now += seconds
        late.append(timer.is_late_after_step(1))
    assert not any(late[:9]) and late[-1]


@pytest.mark.long
def test_aimless_games_are_cut_in_training_and_evaluation():
    settings = {"steps": 2400, "eval.episodes": 20, "eval.every": 2400, "game.time_limit": 150}
    run = train(Wander, "unbroken", SELF_PLAY, settings)
    train(Wander, "run", SELF_PLAY, settings, callback=stop_at(1500))
    train(Wander, "run", SELF_PLAY, settings)
    assert_same_run("unbroken", "run")
    rows = np.genfromtxt("run/episodes.csv", delimiter=",", names=True)
    assert ((rows["length"] == 50) & (rows["win"] == 0.5)).any()
    assert evaluations(run)[-1]["eval/length_limit"] == 100
    with pytest.raises(sparring.SparringError, match="among rivals"):
        train(SlowPole, "alone", cut_aimless=3)


def test_a_cut_game_is_a_draw():
    with game_settings({"id": Wander, "options": {"lost": 1}, "time_limit": 50}).open(2) as games:
        players = [Entrant("random", "random")] * 2
        seating = one_against_the_rest(players, games, np.random.default_rng(0))
        results = play_match(seating, np.arange(3), cutoff=Cutoff(9)).reported()
    assert results["length"].tolist() == [9] * 3 and results["win"].tolist() == [0.5] * 3


def test_the_limit_grows_to_a_game_that_is_simply_long():
    lengths = GameLengths(32)
    lengths.add([5] * 4)  # the first to end, while the others are under way
    assert lengths.limit(500, 3) > 1000
    lengths.add([5] * 32)
    assert lengths.limit(500, 3) == 100
    for _ in range(5):
        lengths.add([5] * 8 + [min(1500, lengths.limit(500, 3))] * 24)
    assert lengths.limit(500, 3) > 1500


@pytest.mark.long
def test_the_verdict_tells_of_draws():
    run = train(Drawn, "run", steps=80, eval={"episodes": 4})
    assert "cut_aimless" not in run.settings
    assert "All of the games were drawn" in run.verdict and "drawn or cut short" in run.verdict
    assert "make the same call with steps=240." in run.verdict
