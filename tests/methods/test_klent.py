"""KLENT: its maths on paper, what it learns, and when it is the default."""

import random
import runpy
from functools import partial
from math import prod

import equinox as eqx
import numpy as np
import pytest
from helpers import assert_same_run, ints, last_policy, metrics, stop_at
from plain_games import EXAMPLES, PIG

import sparring
from sparring.config.request import training_request
from sparring.games.protocol import GameSpec, Turn
from sparring.games.spaces import Leaf
from sparring.learning.experience.streams import ExperienceLayout, ReturnRule
from sparring.learning.margins import margins
from sparring.learning.schedules import Clock
from sparring.methods.klent.experience import PAID, SHAPED, Choice, SelfPlay
from sparring.methods.klent.explorer import improved
from sparring.methods.klent.settings import KLENTSettings

pytestmark = pytest.mark.xdist_group("klent")


def test_the_improved_policy_on_paper():
    rows, logits, kinds = ints(0, 0, 1, 1, 1), np.log([0.2, 0.8, 1, 1, 1]), ints(1, 1, 1, 2, 2)
    # With equal pulls, the odds are the root of those of the policy, the spread and exp(A / 0.1).
    odds = improved(rows, logits, np.log([16, 1, 1, 1, 1]) / 10, kinds, 0.1, 0.1)
    root = np.sqrt(2)
    assert odds == pytest.approx([2 / 3, 1 / 3, *np.array([root, 1, 1]) / (2 + root)])


def test_a_margin_is_the_lead_over_the_best_with_another_score():
    assert margins(np.array([[5, 9, 2], [4, 4, 1]])).tolist() == [[-4, 4, -7], [3, 3, -3]]


def played(moves, cut_after=None):
    """Record one game. A move is its seat, that seat's value, its advantage and any scores."""
    spec = GameSpec((Leaf((), (1,), "uint8"),), 2, seats=2, figures=("win", "score"))
    rule = ReturnRule(0.5, np.ones(1), -np.inf, np.inf, 1.0)
    experience = SelfPlay(ExperienceLayout(spec, 1, 1, [rule], {}, has_rivals=True), len(moves) - 1)
    turn = Turn.empty(spec, 1)
    turn.mask[:] = True
    for number, (seat, value, advantage, scores) in enumerate(moves):
        turn.player[0], turn.over[0], turn.figures[0, :, 1] = seat, bool(scores), scores or 0
        experience.observe(ints(seat), turn, Clock(0, 1))
        by_seat = np.tile(np.roll([value, -value], seat), (1, 2, 1))
        experience.note(ints(0), Choice(np.full((1, 2), 0.5), by_seat, np.array([advantage])))
        experience.record(turn, ints(0), {})
        experience.add_rewards(np.sign(margins(turn.figures[:, :, 1])).T)
        if number == cut_after:
            experience.truncate(ints(0), turn.observation, turn.mask)
    return experience.samples(0, margin=0.5, td_lambda=0.5)


def test_targets_on_paper():
    samples = played([(0, 0.1, 0.2, None), (1, 0.4, 0.1, (3, 7)), (0, 0.9, 0, None)])
    # The last move wins. The one before gets half of -(0.4 + 0.5 * (1 - 0.4 - 0.1)).
    assert samples.value[:, PAID] == pytest.approx(np.array([[-0.525, 0.525], [0.9, -0.9]]))
    shaped = (1 + np.tanh(1)) / 2  # a margin of 4, where that is the usual one
    assert samples.value[1, SHAPED, 0] == pytest.approx(shaped - 0.1)
    first = -0.5 * (0.4 + 0.5 * (shaped - 0.5))
    assert samples.advantage == pytest.approx([first - 0.1, shaped - 0.4])


def test_nothing_is_learnt_across_a_cut():
    samples = played([(0, 0.1, 0, None), (1, 0.4, 0.1, None), (0, 0.9, 0, None)], cut_after=1)
    assert samples.value[:, PAID, 0] == pytest.approx([-0.2])


class Harvest:
    """Each picks two of a field's 16 plots, where a few have fruit."""

    players, hidden_information = 2, False

    def __init__(self, rng):
        self.field, self.baskets = [["."] * 4 for _ in range(4)], [0, 0]
        self.player = self.picks = 0
        for plot in rng.sample(range(16), 4):
            self.field[plot // 4][plot % 4] = "fruit"

    def legal_moves(self):
        return [(r, c) for r in range(4) for c in range(4) if self.field[r][c] != "picked"]

    def play(self, move):
        self.baskets[self.player] += self.field[move[0]][move[1]] == "fruit"
        self.field[move[0]][move[1]] = "picked"
        self.player, self.picks = 1 - self.player, self.picks + 1

    def scores(self):
        return self.baskets if self.picks == 4 else None

    def observe(self, player):
        return {"field": self.field, "baskets": self.baskets}


def train(out, **settings):
    network = {"hidden": [16], "board_blocks": 1, "board_filters": 8}
    agent = {"rollout_steps": 4, "batch_size": 32, "replay_size": 512, "network": network}
    small = {"parallel_games": 32, "agent": agent, "eval": {"episodes": 2, "every": 6400}}
    return sparring.train(Harvest, out, quiet=True, steps=6400, **small, **settings)


@pytest.fixture(scope="module")
def harvest(tmp_path_factory):
    return train(tmp_path_factory.mktemp("harvest"))


@pytest.mark.long
def test_it_learns_a_board_and_its_bundle_plays_alike(harvest):
    assert harvest.settings["agent"]["kind"] == "klent"
    sparring.export(policy := last_policy(harvest), "bundle", bundle=True)
    bundle = runpy.run_path("bundle/opponent.py")["Opponent"]()
    picked = []
    for seed in range(20):
        game = Harvest(random.Random(seed))
        game.play(game.legal_moves()[seed % 16])
        row, column = move = policy.choose(game, sims=0)
        assert bundle.choose(game, sims=0) == move
        picked.append(game.field[row][column])
    assert picked.count("fruit") >= 17 and policy.model.simulations > 0


class Race(Harvest):
    """The first to pick the one fruit wins."""

    def __init__(self, rng):
        super().__init__(rng)
        self.field, self.exit = [["."] * 4 for _ in range(4)], divmod(rng.randrange(16), 4)
        self.field[self.exit[0]][self.exit[1]] = "fruit"

    def scores(self):
        return self.baskets if any(self.baskets) else None


class Dense(eqx.Module):
    layer: eqx.nn.Linear

    def __init__(self, shape, actions, key):
        self.layer = eqx.nn.Linear(prod(shape["board1"]), actions, key=key)

    def __call__(self, observation):
        return self.layer(observation["board1"].ravel())


@pytest.mark.long
def test_afterstates_teach_a_network_of_ones_own():
    agent = {"kind": "klent", "network": Dense, "afterstates": 16, "learning_rate": 0.02}
    agent |= {"rollout_steps": 4, "batch_size": 32, "replay_size": 256, "uses": 4}
    small = {"parallel_games": 32, "agent": agent, "eval": {"episodes": 2, "every": 3200}}
    policy = sparring.train(Race, "run", quiet=True, steps=3200, **small).policy()
    games = [Race(random.Random(seed)) for seed in range(20)]
    assert sum(policy.choose(game, sims=0) == game.exit for game in games) >= 18


def test_it_resumes_exactly(harvest):
    run = partial(train, "broken")
    run(callback=stop_at(1000))
    assert_same_run(run(), harvest)


@pytest.mark.parametrize(
    ("game", "settings", "kind"),
    [
        ("othello.py:Othello", {}, "klent"),
        ("othello.py:Othello", {"agent.td_lambda": 1}, "klent"),
        ("othello.py:Othello", {"agent.kind": "alphazero", "agent.warmup": 1}, "alphazero"),
        ("tictactoe.py:TicTacToe", {}, "alphazero"),
        ("pig.py:Pig", {}, "alphazero"),
    ],
)
def test_it_is_the_default_for_a_slow_or_wide_game(game, settings, kind):
    request, _ = training_request(f"{EXAMPLES}/{game}", "run", settings)
    assert request.settings.agent.kind == kind


def test_it_learns_more_often_from_a_game_that_has_become_slow(harvest):
    spec, agent = last_policy(harvest).spec, KLENTSettings.parse(harvest.settings["agent"])
    usual = agent.changed(uses=1, most_uses=4)
    assert usual.uses_at(spec, 1e5, 0) == 4
    assert usual.changed(most_uses=1).uses_at(spec, 1e5, 0) == 1  # as when `uses` is given


@pytest.mark.long
def test_a_bot_teaches_only_the_start_of_a_run():
    bot, small = f"{EXAMPLES}/pig.py:hold_at_20", {"episodes": 2, "simulations": 0}
    run = sparring.train(
        PIG, "run", quiet=True, steps=200, teacher=bot, agent={"kind": "klent"}, eval=small
    )
    weights = [line["league/main/teacher_weight"] for line in metrics(run)]
    assert weights[0] > 3 and not any(weights[len(weights) // 4 :])
