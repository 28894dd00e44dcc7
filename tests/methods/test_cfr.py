"""Solving small games."""

import importlib.util
import random

import numpy as np
import pytest
from gymnasium import spaces
from helpers import assert_same_run, stop_at
from pettingzoo import AECEnv

import sparring
from sparring import SparringError
from sparring.config.parsing import parse_settings
from sparring.games.catalog import game_settings
from sparring.games.tree import unfold
from sparring.learning.regret import SequenceForm, discounted
from sparring.networks.lookup import look_up, lookup_for

QUICK = {"steps": 1024, "agent.learn_every": 2, "eval": {"episodes": 8}, "log.curve": False}


def solve(game, out, **settings):
    return sparring.train(game, out, quiet=True, **QUICK | settings)


class Kuhn:
    players, hidden_information, plays_for = 2, True, "score"

    def __init__(self, rng):
        self.rng, self.player, self.bets = rng, 0, ""
        self.cards = self.deal()

    def deal(self):
        return self.rng.sample(range(3), 2)

    def legal_moves(self):
        return ["pass", "bet"]

    def play(self, move):
        self.bets, self.player = self.bets + move[0], 1 - self.player

    def scores(self):
        showdown = 1 if self.cards[0] > self.cards[1] else -1
        paid = {"pp": showdown, "bb": 2 * showdown, "pbb": 2 * showdown, "bp": 1, "pbp": -1}
        return [paid[self.bets], -paid[self.bets]] if self.bets in paid else None

    def observe(self, player):
        return {"card": self.cards[player], "bets": self.bets}


class WeightedKuhn(Kuhn):
    def deal(self):
        first = self.rng.choices(range(3), [2, 2, 2])[0]
        return [first, self.rng.choices(range(3), [card != first for card in range(3)])[0]]


class ShuffledKuhn(Kuhn):
    def deal(self):
        self.rng.shuffle(deck := [0, 1, 2])
        return deck[:2]


class UnlistedKuhn(Kuhn):
    def deal(self):
        return sorted(range(3), key=lambda _: self.rng.random())[:2]


class Recall:
    """Seat 0 is shown a coin, waits a turn, and has to name it. Only a memory gets it right."""

    players, hidden_information = 2, True

    def __init__(self, rng):
        self.coin, self.player, self.turn, self.named = rng.choice("HT"), 0, 0, None

    def legal_moves(self):
        return ["H", "T"] if self.turn == 2 else ["wait"]

    def play(self, move):
        self.turn, self.named, self.player = self.turn + 1, move, 1 - self.player

    def scores(self):
        return [self.named == self.coin, self.named != self.coin] if self.turn == 3 else None

    def observe(self, player):
        return {"turn": self.turn, "coin": self.coin if (player, self.turn) == (0, 0) else None}


class Endless(Kuhn):
    def scores(self):
        return [1, -1] if self.bets.endswith("p") else None

    def observe(self, player):
        return self.cards[player]


class Pennies(AECEnv):
    """Matching pennies, where two heads pay double. Both then show heads two times in five."""

    possible_agents = ("even", "odd")
    metadata = {}  # noqa: RUF012

    def observation_space(self, agent):
        return spaces.Discrete(2)

    def action_space(self, agent):
        return spaces.Discrete(2)

    def observe(self, agent):
        return self.possible_agents.index(agent)

    def reset(self, seed=None, options=None):
        self.agents, self.agent_selection, self.first = list(self.possible_agents), "even", None
        self.rewards, self._cumulative_rewards = (dict.fromkeys(self.agents, 0) for _ in "ab")
        self.terminations, self.truncations = (dict.fromkeys(self.agents, False) for _ in "ab")
        self.infos = {agent: {} for agent in self.agents}

    def step(self, action):
        if self.terminations[self.agent_selection]:
            return self._was_dead_step(action)
        if self.first is None:
            self.first, self.agent_selection = action, "odd"
            return None
        won = (2 - action) if action == self.first else -1
        self.rewards = {"even": won, "odd": -won}
        self.terminations = dict.fromkeys(self.agents, True)
        return self._accumulate_rewards()


class UnseededPennies(Pennies):
    luck = random.Random(0)

    def observe(self, agent):
        return self.luck.randrange(2)


def form_of(game):
    with game_settings({"id": game}).walking() as walker:
        return SequenceForm(unfold(walker))


@pytest.mark.parametrize("game", [Kuhn, WeightedKuhn, ShuffledKuhn, "openspiel:kuhn_poker"])
def test_luck_is_listed_exactly_however_it_is_drawn(game):
    form = form_of(game)
    assert (len(form.tree.view), len(form.tree.ends)) == (12, 30)
    at_random = form.strategy(np.zeros(len(form.tree.action)))
    assert form.exploitability(at_random) == pytest.approx(11 / 24)


def test_regrets_are_discounted_as_on_paper():
    assert discounted(np.array([9.0, -4.0]), 4).tolist() == [8, -2]


def test_a_lookup_finds_each_row():
    rows = np.unique(np.random.default_rng(0).integers(4, size=(200, 5)), axis=0) / np.float32(3)
    lookup, depth = lookup_for(rows := rows.astype(np.float32), 5)
    assert look_up(lookup, depth, rows).tolist() == list(range(len(rows)))


@pytest.mark.parametrize(
    ("game", "changes", "kind"),
    [
        (Kuhn, {}, "cfr"),
        (UnlistedKuhn, {}, "cfr"),
        ("openspiel:liars_dice", {}, "cfr"),
        ("openspiel:kuhn_poker(players=3)", {}, "mmd"),
        ("openspiel:liars_dice(numdice=2)", {}, "mmd"),
        (Endless, {}, "mmd"),
        (UnseededPennies, {}, "mmd"),
        (Kuhn, {"agent": {"network": {"memory": "gru"}}}, "mmd"),
    ],
)
def test_it_is_the_default_only_where_two_rivals_fit_in_a_table(game, changes, kind):
    assert parse_settings({"game": {"id": game}} | changes).agent.kind == kind


@pytest.fixture(scope="module")
def kuhn(tmp_path_factory):
    return solve(Kuhn, tmp_path_factory.mktemp("kuhn") / "run")


def test_a_plain_game_is_solved_for_its_chips(kuhn):
    found = sparring.exploit(kuhn.folder, game={"id": Kuhn})
    assert found["exact"]
    assert found["exploitability"] < 0.002
    assert "12 decisions" in kuhn.verdict
    report = sparring.arena(Kuhn, [kuhn.folder, "random"], games=400)
    assert report["plays_for"] == "score"
    assert report["players"][0]["score"] > 0


def test_the_second_seat_calls_with_a_queen_one_time_in_three(kuhn):
    game, policy = Kuhn(random.Random(0)), kuhn.policy()
    game.cards = [0, 1]
    game.play("bet")
    calls = [policy.choose(game, sims=50, seed=seed) == "bet" for seed in range(600)]
    assert np.mean(calls) == pytest.approx(1 / 3, abs=0.06)


def test_openspiel_agrees_on_the_exploitability(tmp_path):
    pyspiel = pytest.importorskip("pyspiel")
    from open_spiel.python.policy import TabularPolicy

    run, game = solve("openspiel:kuhn_poker", tmp_path, steps=64), pyspiel.load_game("kuhn_poker")
    table, policy = {}, run.policy()
    for state in TabularPolicy(game).states:
        seen = {"observation": state.information_state_tensor(), "seat": state.current_player()}
        table[state.information_state_string()] = list(enumerate(policy.probabilities(seen)))
    ours = sparring.exploit(run.folder)["exploitability"]
    assert ours == pytest.approx(pyspiel.exploitability(game, table), abs=1e-5)
    assert 0 < ours < 0.02


def test_it_remembers_what_the_observation_forgets_and_resumes_exactly(tmp_path):
    whole = solve(Recall, tmp_path / "whole")
    assert whole.policy().remembers
    assert sparring.exploit(whole.folder, game={"id": Recall})["exploitability"] < 1e-4
    solve(Recall, tmp_path / "parts", callback=stop_at(400))
    solve(Recall, tmp_path / "parts")
    assert_same_run(tmp_path / "whole", tmp_path / "parts")


@pytest.mark.long
def test_its_bundle_remembers_too(tmp_path):
    sparring.export(solve(Recall, tmp_path / "run").folder, tmp_path / "bundle", bundle=True)
    sparring.export(tmp_path / "run", tmp_path / "table.onnx")
    spec = importlib.util.spec_from_file_location("opponent", tmp_path / "bundle/opponent.py")
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    opponent = module.Opponent()
    for seed in range(12):
        game = Recall(random.Random(seed))
        opponent.reset()
        while game.scores() is None:
            game.play(opponent.choose(game, sims=8))
        assert game.scores() == [True, False]


@pytest.mark.long
def test_luck_that_cannot_be_listed_is_sampled(tmp_path):
    run = solve(UnlistedKuhn, tmp_path)
    assert "sampled deals" in run.verdict
    assert sparring.exploit(run.folder, game={"id": Kuhn})["exploitability"] < 0.005


@pytest.mark.long
def test_a_pettingzoo_game_is_solved(tmp_path):
    policy = solve(Pennies, tmp_path).policy()
    for seat in range(2):
        assert policy.probabilities(seat)[0] == pytest.approx(0.4, abs=0.01)


@pytest.mark.parametrize(
    "setting",
    [{"agent.entropy": 0.1}, {"agent.network.hidden": [8]}, {"league.frozen": 0.5}],
)
def test_what_needs_a_network_is_refused_with_the_cure(tmp_path, setting):
    with pytest.raises(SparringError, match=r"agent\.kind=mmd"):
        solve(Kuhn, tmp_path, **setting)


def test_a_game_that_does_not_fit_is_refused(tmp_path):
    with pytest.raises(SparringError, match="cannot solve"):
        solve("openspiel:liars_dice(numdice=2)", tmp_path, **{"agent.kind": "cfr"})
