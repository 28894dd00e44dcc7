"""Finding a deck, and learning with one."""

import importlib.util
import random
from dataclasses import dataclass
from enum import Enum
from pathlib import Path

import numpy as np
import pytest
from helpers import assert_same_run, stop_at

import sparring
from sparring.games.catalog import game_settings
from sparring.games.plain.cards import CardPlanes
from sparring.games.plain.wiring import deck_of
from sparring.learning.margins import margins

EXAMPLES = Path(__file__).parents[2] / "examples"
Suit = Enum("Suit", "CLUBS HEARTS SPADES")
FACES = ["9", "10", "J", "Q", "K", "A"]


@dataclass(frozen=True)
class Card:
    rank: int
    suit: Suit
    points: int


STYLES = {
    "pairs": lambda suit, rank: (suit, rank),
    "objects": lambda suit, rank: Card(rank, list(Suit)[suit], 2 * rank),
    "names": lambda suit, rank: FACES[rank] + "CHS"[suit],
    "suit first": lambda suit, rank: "chs"[suit] + FACES[rank],
    "words": lambda suit, rank: f"{FACES[rank]} of {list(Suit)[suit].name}",
}


class Tricks:
    """Nine tricks, each to the higher rank. The other player's hand is hidden."""

    players, hidden_information = 2, True

    def __init__(self, rng, style="pairs"):
        self.rng, self.style, self.player, self.points = rng, style, 0, [0, 0]
        deck = rng.sample([(suit, rank) for suit in range(3) for rank in range(6)], 18)
        self.hands, self.played = [deck[:9], deck[9:]], []

    def shown(self, cards):
        return [STYLES[self.style](*card) for card in cards]

    def legal_moves(self):
        return self.shown(self.hands[self.player])

    def play(self, move):
        self.played.append(self.hands[self.player].pop(self.legal_moves().index(move)))
        if self.player:
            self.points[self.played[-1][1] > self.played[-2][1]] += 1
        self.player = 1 - self.player

    def scores(self):
        return None if any(self.hands) else self.points

    def observe(self, player):
        hand, played = self.shown(sorted(self.hands[player])), self.shown(self.played)
        return {"hand": hand, "played": played, "points": self.points}

    def resample(self, player):
        pass  # with every card dealt, each knows the other's hand


class Sweeper:
    """Its moves are pairs too, but they name cells that a player does not hold."""

    players, hidden_information = 2, True

    def __init__(self, rng):
        self.player, self.opened = 0, set()

    def legal_moves(self):
        return [(r, c) for r in range(3) for c in range(6) if (r, c) not in self.opened]

    def play(self, move):
        self.opened.add(move)
        self.player = 1 - self.player

    def scores(self):
        return [0, 1] if len(self.opened) == 8 else None

    def observe(self, player):
        return self.opened


def spec_of(game, **options):
    with game_settings({"id": game, "options": options}).open(1) as games:
        return games.spec


@pytest.mark.parametrize("style", STYLES)
def test_every_style_of_card_gives_the_same_planes(style):
    seen = []
    for each in ("pairs", style):
        with game_settings({"id": Tricks, "options": {"style": each}}).open(1) as games:
            # The hand, and what was played: its counts, its last card and its order.
            assert deck_of(games.spec).planes.shape == (3, 4, 6)
            games.reset(games.everyone, np.array([5]))
            seen.append(games.turn.observation[0].copy())
    assert np.array_equal(*seen)
    assert seen[0].sum() == 9


def test_a_board_is_no_deck():
    assert deck_of(spec_of(Sweeper)) is None


def test_piles_are_read_as_on_paper():
    deck = {"suits": ["a", "b"], "ranks": ["1", "2", "3"], "suit_first": True, "split": 0}
    planes = CardPlanes({"deck": deck, "holder": "piles", "tags": [], "ends": 1, "depth": True})
    planes.write({"a": [3, 1], "b": [2, 9]}, ones := [], places := [], numbers := [])
    counts, tops, stray = [2, 0, 4], [6 + 0, 6 + 4], [18]
    assert sorted(ones) == sorted(counts + tops + stray)
    assert dict(zip(places, numbers, strict=True)) == {12 + 2: 0.5, 12 + 0: 1, 12 + 4: 1}


def test_a_lead_is_over_rivals_and_not_over_a_partner():
    assert margins(np.array([[7, 3, 7, 3], [5, 5, 5, 5]])).tolist() == [[4, -4, 4, -4], [0] * 4]


def test_the_arena_keeps_partners_together():
    game, bot = (f"{EXAMPLES}/spades.py:{name}" for name in ("Spades", "steady"))
    by_side = sparring.arena(game, [bot, "random"], games=8)["players"]
    by_seat = sparring.arena(game, [bot, "random", bot, "random"], games=8)["players"]
    assert [row["win_share"] for row in by_side] == [1, 0]
    assert [row["win_share"] for row in by_seat] == [0.5, 0, 0.5, 0]


def train(what, out, **settings):
    small = {"parallel_games": 16, "eval": {"episodes": 4}, "log.curve": False}
    return sparring.train(what, out, quiet=True, **small | settings)


@pytest.mark.long
def test_a_card_game_is_learnt_and_its_bundle_plays_alike(tmp_path):
    run = train(Tricks, tmp_path / "run", steps=30_000, game={"options": {"style": "names"}})
    assert run.settings["agent"]["network"]["suit_units"]
    assert run.policy().model.simulations == 64
    assert sparring.evaluate(f"{run.folder}@sims=0", episodes=400, game=Tricks)["win"]["low"] > 0.5
    sparring.export(run.folder, tmp_path / "bundle", bundle=True)
    spec = importlib.util.spec_from_file_location("opponent", tmp_path / "bundle/opponent.py")
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    opponent, policy, game = module.Opponent(), run.policy(), Tricks(random.Random(1), "names")
    while game.scores() is None:
        position = opponent.read(game)
        odds = module.softmax(opponent.evaluate(position)[0])
        drawn = [policy.choose(game, sims=0, seed=seed) for seed in range(200)]
        assert [drawn.count(x) / 200 for x in position.moves] == pytest.approx(odds, abs=0.12)
        game.play(opponent.choose(game, sims=16))


@pytest.mark.long
def test_a_run_that_abstains_and_acts_behind_resumes_exactly(tmp_path):
    game = f"{EXAMPLES}/lost_cities.py:LostCities"
    train(game, tmp_path / "whole", steps=4000)
    train(game, tmp_path / "parts", steps=4000, callback=stop_at(2500))
    train(game, tmp_path / "parts", steps=4000)
    assert_same_run(tmp_path / "whole", tmp_path / "parts")
