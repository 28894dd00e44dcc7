"""Games on which a simpler default would go wrong."""

import cProfile
import pstats
import random
import signal
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import gymnasium as gym
import numpy as np
import plain_games
import probes
import pytest
from authors_games import Cards, Heats
from gymnasium import spaces
from helpers import assert_same_run, ints, last_policy, metrics, stop_at, train, train_actor_critic
from lone_learners import untrained_for
from onnx_runtimes import run_here

import sparring
from sparring.config.request import training_request
from sparring.games.catalog import game_settings
from sparring.games.plain.costs import microseconds_of
from sparring.games.plain.symmetries import symmetries_by_parts
from sparring.games.traits import is_cooperative
from sparring.learning.distributions import legal_softmax, pruned
from sparring.learning.schedules import Schedule
from sparring.play.matches.saved_games import SavedMove
from sparring.training.monitors.fading import HeldFade
from sparring.training.monitors.symmetries import SymmetryMonitor
from sparring.training.runs.folder import RunFolder


class Toggles(gym.Env):
    """Both switches have to be pressed, and nothing shows which has been."""

    observation_space, action_space = spaces.Discrete(1), spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        self.pressed, self.moves = set(), 0
        return 0, {}

    def step(self, action):
        self.pressed.add(action)
        self.moves += 1
        return 0, -1.0, len(self.pressed) == 2, self.moves == 30, {}


def test_a_policy_draws_its_moves_where_the_likeliest_would_fail():
    run = train_actor_critic(Toggles, "run")
    assert run.policy().mixes and last_policy(run).mixes and run.best_score > -10
    assert not train_actor_critic(Toggles, "told", agent={"mixes": False}).policy().mixes


def test_dqn_keeps_its_random_moves_where_its_best_move_would_loop():
    agent = {"epsilon": 0.4}
    run = train(Toggles, "run", agent=agent, eval={"episodes": 20})
    assert sparring.evaluate(run, episodes=40, game=Toggles)["return"]["mean"] > -12
    assert {sparring.load("run").act(0, seed=seed) for seed in range(40)} == {0, 1}
    told = train(Toggles, "told", agent=agent | {"mixes": False})
    assert sparring.evaluate(told, episodes=2, game=Toggles)["return"]["mean"] == -30

    sparring.export(run, "policy.onnx")
    feed = {"observation": np.zeros(1000, "f"), "mask": np.ones((1000, 2), bool)}
    found = run_here("policy.onnx", feed | {"luck": np.linspace(0, 1, 1000, dtype="f")})
    assert set(found) == {"action", "values"}
    assert np.mean(found["action"] != found["values"].argmax(-1)) == pytest.approx(0.2, abs=0.01)


class Cliff(gym.Env):
    """Walking pays a little, and stopping ends the episode. Far along, stopping is ruinous."""

    observation_space, action_space = spaces.Discrete(21), spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        self.place = 0
        return 0, {}

    def step(self, action):
        self.place += action
        reward = 1.0 if action else -500.0 * (self.place > 14)
        return self.place, reward, not action or self.place == 20, False, {}


def test_a_penalty_that_random_play_never_met_shortens_the_returns():
    def has_met_one(**agent):
        run = train(Cliff, str(agent), steps=3000, agent=agent | {"epsilon": 0.1})
        monitors = RunFolder(run.folder).checkpoints.read()["loop"]["monitors"]
        assert run.settings["agent"]["n_steps"] == 4
        return monitors.get("penalties", {}).get("has_met_one")

    assert has_met_one() is True and has_met_one(n_steps=4) is None


def test_imitation_fades_only_while_the_agent_does_better_than_its_examples():
    class Episodes:
        over, paid = np.ones(30, bool), 0.0
        turn = property(lambda self: self)

        def returns(self):
            return np.full(30, self.paid)

    fade, episodes, weights = HeldFade(Schedule(start=1, end=0), bar=5), Episodes(), []
    for step, episodes.paid in ((10, 5), (20, 6), (30, 4), (60, 9)):
        fade.after_step(episodes, None, episodes, step)
        weights.append(fade.at(step, 100))
    assert weights == pytest.approx([1, 0.9, 0.9, 0.6])


def test_only_a_move_that_is_both_rare_and_worse_is_pruned():
    odds = np.array([[0.5, 0.3, 0.1, 0.1]])
    logits = pruned(np.log(odds), np.array([[0.1, -0.2, 0.1, -0.2]]), odds > 0)
    assert np.asarray(legal_softmax(logits, odds > 0))[0] == pytest.approx(
        [5 / 9, 3 / 9, 1 / 9, 0], abs=1e-6
    )


class Dials(gym.Env):
    observation_space = action_space = spaces.MultiDiscrete([4] * 7)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.wanted = self.np_random.integers(4, size=7)
        return self.wanted, {}

    def step(self, action):
        return self.wanted, float(np.mean(action == self.wanted)), True, False, {}


@pytest.mark.long
def test_each_part_of_a_large_action_learns_its_own_input():
    agent = {"kind": "ppo", "epochs": 2, "entropy": 0, "learning_rate": 0.005}
    run = sparring.train(
        Dials, "run", quiet=True, steps=60_000, agent=agent, eval={"every": 60_000}
    )
    assert run.best_score > 0.8  # where chance gives 0.25
    assert sparring.export(run, "dials.onnx").exists()


def test_an_extended_run_learns_again_and_its_first_command_still_fits():
    train(probes.Drift, "run")
    sparring.resume("run", steps=1800, quiet=True, game=probes.Drift)
    rates = [line["agent/learning_rate"] for line in metrics("run") if line["step"] > 600]
    assert rates[0] > 50 * rates[-1] and train(probes.Drift, "run").step == 1800


def test_how_a_run_is_tested_can_change():
    train(probes.Drift, "whole")
    train(probes.Drift, "run", callback=stop_at(300))
    sparring.resume("run", quiet=True, game=probes.Drift, eval={"every": 12, "metric": "length"})
    assert sum("eval/length" in line for line in metrics("run")) > 20
    assert Path("run/last.safetensors").read_bytes() == Path("whole/last.safetensors").read_bytes()


class Interrupting(probes.Drift):
    """It sends a signal from within an evaluation, whose games are the ones made last."""

    made, steps_until_signal = [], None

    def __init__(self):
        super().__init__()
        Interrupting.made.append(self)

    def step(self, action):
        if self is Interrupting.made[-1] and Interrupting.steps_until_signal is not None:
            Interrupting.steps_until_signal -= 1
            if Interrupting.steps_until_signal == 0:
                signal.raise_signal(signal.SIGINT)
        return super().step(action)


@pytest.mark.parametrize("every", [300, 600])
def test_a_stop_cuts_an_evaluation_short_and_the_resume_is_exact(every):
    def arm(progress):
        if Interrupting.steps_until_signal is None:
            Interrupting.steps_until_signal = 1

    Interrupting.steps_until_signal = None
    with pytest.raises(KeyboardInterrupt):
        train(Interrupting, "broken", eval={"every": every}, callback=arm)
    assert Interrupting.steps_until_signal == 0
    assert not any("eval/return" in line for line in metrics("broken"))
    for name in ("broken", "unbroken"):
        assert train(Interrupting, name, eval={"every": every}).finished
    assert_same_run("broken", "unbroken")


def test_a_renamed_file_resumes_and_a_missing_one_is_not_looked_for_above(tmp_path):
    (project := tmp_path / "project").mkdir()
    for folder in (tmp_path, project):
        (folder / "mine.py").write_text("from probes import Drift\nclass Game(Drift): pass\n")
    train("project/mine.py:Game", "project/run", callback=stop_at(300))
    (project / "mine.py").rename(project / "ours.py")
    with pytest.raises(sparring.SparringError, match="There is no game file"):
        sparring.resume("project/run")
    assert sparring.resume("project/run", quiet=True, game="project/ours.py:Game").finished


MEMO = {}


class Memoised(plain_games.Nim):
    def scores(self):
        return MEMO.setdefault((self.stones, self.player), super().scores())


@pytest.mark.long
def test_a_memo_is_no_change_to_the_game(capsys):
    train(Memoised, "run", steps=80, callback=stop_at(40))
    MEMO.clear()
    train(Memoised, "run", steps=80)
    assert "Going on all the same" not in capsys.readouterr().err


class Sprint(Heats):
    """Every round costs both the same, and the end gives one 1 and takes 1 from the other."""

    possible_agents = ("fast", "slow")

    def reset(self, seed=None, options=None):
        self.luck = random.Random(seed)
        return super().reset()

    def step(self, actions):
        is_over, lead = self.luck.random() < 0.05, self.luck.choice([-1, 1])
        rewards = {"fast": -1 + is_over * lead, "slow": -1 - is_over * lead}
        self.agents = [] if is_over else self.agents
        return dict.fromkeys(actions, 0), rewards, dict.fromkeys(actions, is_over), {}, {}


@pytest.mark.parametrize("count", [1, 64])
def test_rivals_who_share_a_cost_are_rivals(count):
    with (game := game_settings({"id": Sprint})).open(count) as games:
        assert not is_cooperative(game, games)


class Shown(Cards):
    metadata = {"render_modes": ["ansi"]}  # noqa: RUF012

    def render(self):
        return "every secret"


@pytest.mark.parametrize(
    ("told", "kind"), [({}, "cfr"), ({"hidden_information": False}, "alphazero")]
)
def test_what_is_not_known_to_be_open_is_hidden(told, kind):
    request, _ = training_request(Shown, "run", {"game": told})
    assert request.settings.agent.kind == kind
    with game_settings({"id": Shown, **told}).open(1) as games:
        games.reset(ints(0), ints(0))
        assert ("every secret" in games.describe(0, 0)) == bool(told)


class Rows:
    """A full row wins, and a full column does not."""

    players, hidden_information = 2, False

    def __init__(self, rng, stones=25):
        self.board, self.player, self.left = [["."] * 5 for _ in range(5)], 0, stones

    def legal_moves(self):
        return [(r, c) for r in range(5) for c in range(5) if self.board[r][c] == "."]

    def play(self, move):
        self.board[move[0]][move[1]] = "xo"[self.player]
        self.player, self.left = 1 - self.player, self.left - 1

    def scores(self):
        won = [any(5 * mark == "".join(row) for row in self.board) for mark in "xo"]
        return won if any(won) or not self.left else None

    def observe(self, player):
        return self.board


def test_symmetries_wait_for_games_that_are_won_and_must_hold_in_them():
    with game_settings({"id": Rows, "options": {"stones": 10}}).open(1) as games:
        monitor = SymmetryMonitor(games, symmetries_by_parts(games), tells=False)
        assert monitor.in_use == [] and len(monitor.state()["unbroken"]) == 7
        for _ in range(24):
            games.reset(ints(0), ints(0))
            monitor.begin_episodes(games, ints(0))
            for move in [(row, n) for n in range(5) for row in (1, 3)][:9]:
                ((_, legal),) = games.roots(ints(0))[0].positions
                games.step(actions := ints(legal.action_of(move)))
                monitor.after_step(games, actions, None, 0)
    assert len(monitor.in_use) == 3  # the mirrors, and half a turn


class Haystack:
    players, hidden_information, player = 1, False, 0

    def __init__(self, rng):
        self.needle, self.found = rng.randrange(50), None

    def legal_moves(self):
        return list(range(50))

    def play(self, move):
        self.found = move == self.needle

    def scores(self):
        return None if self.found is None else [float(self.found)]

    def observe(self, player):
        return self.needle


class Hayrick(Haystack):
    """A miss does not end it, so that only trying each move can find the needle."""

    def play(self, move):
        self.found = True if move == self.needle else None if self.needle < 50 else False
        self.needle += 25


def test_with_more_simulations_than_moves_a_search_tries_each():
    with game_settings({"id": Hayrick}).open(1) as games:
        policy = untrained_for(games, plans=True)
    for game in (Hayrick(random.Random(seed)) for seed in range(10)):
        assert policy.choose(game, sims=51) == game.needle


@pytest.mark.parametrize(
    ("words", "meant"),
    [
        (["train", plain_games.PIG, "goal=30"], "game.options.goal"),
        (["train", plain_games.PIG, "game.goal=30"], "game.options.goal"),
        (["train", plain_games.PIG, "agent.sims=30"], "agent.simulations"),
        (["play", plain_games.PIG, "human", "mcts", "--level", 3], "PLAYER@level=3"),
    ],
)
def test_a_mistaken_setting_is_answered_with_the_one_that_was_meant(cli, words, meant):
    status, _, errors = cli(*words)
    assert status == 2 and meant in errors and errors.count("Did you mean") <= 1


class Stalling(plain_games.Nim):
    def __init__(self, rng, where):
        super().__init__(rng, 900)
        self.where = where
        while where == "__init__":
            time.sleep(0.01)

    def legal_moves(self):
        while self.stones < 20:
            time.sleep(0.01)
        return super().legal_moves()


@pytest.mark.parametrize("where", ["__init__", "legal_moves"])
def test_a_game_that_hangs_is_stopped_at_its_own_line(where):
    with pytest.raises(sparring.SparringError, match=rf"in {where}\(\) .*right_defaults.py, line"):
        sparring.check_game(Stalling, options={"where": where}, timeout=0.5)


@dataclass(frozen=True)
class Meld:
    cards: frozenset


class Melding(plain_games.Nim):
    def legal_moves(self):
        return [Meld(frozenset(["ace", "king", "jack"][:size])) for size in (2, 3)]

    def play(self, move):
        super().play("one")


def test_a_saved_move_is_found_whatever_order_its_set_was_written_in():
    with game_settings({"id": Melding}).open(1) as games:
        games.reset(ints(0), ints(0))
        for order in ("'king', 'ace'", "'ace', 'king'"):
            move = SavedMove(seat=0, action=99, name=f"Meld(cards=frozenset({{{order}}}))")
            assert "jack" not in games.move_name(0, move.action_in(games))


def test_a_plain_games_cost_is_counted_under_a_profiler_which_then_goes_on():
    def later():
        return sum(range(9))

    with cProfile.Profile() as profile:
        assert microseconds_of(partial(sorted, [2, 1], key=lambda x: x)) > 0
        later()
    assert any(name == "later" for *_, name in pstats.Stats(profile).stats)
