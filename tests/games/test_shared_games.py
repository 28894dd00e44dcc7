import random
import time

import numpy as np
import psutil
import pytest
from plain_games import EXAMPLES

import sparring
from sparring.games.catalog import game_settings
from sparring.games.outside import shared
from sparring.games.protocol import random_legal, restarts


class Loaded:
    """Its luck is not its rng's, so no other process plays it alike."""

    players, hidden_information = 2, False

    def __init__(self, rng):
        self.player, self.total = 0, random.randrange(9)

    def legal_moves(self):
        return [1, 2]

    def play(self, move):
        self.total, self.player = self.total + move, 1 - self.player

    def scores(self):
        return [self.player, 1 - self.player] if self.total > 12 else None

    def observe(self, player):
        return self.total


@pytest.fixture
def helped(monkeypatch):
    """Open games with one helper, and wait until it has been taken on or turned down."""
    monkeypatch.setattr(shared, "SECONDS_ALONE", 0)
    monkeypatch.setattr(shared, "_RATE", 0)  # so that it is never found late

    def opened(game):
        games, deadline = game.open(6, training=True), time.monotonic() + 60
        games.share_among(2)
        while (games._unstarted or games._starting) and time.monotonic() < deadline:
            games.reset(games.everyone, games.everyone)
            time.sleep(0.05)
        return games

    return opened


def assert_equal(ours, theirs):
    for one, other in zip(ours, theirs, strict=True):
        np.testing.assert_array_equal(one, other)


def test_a_game_goes_the_same_wherever_it_is_played(helped):
    game = game_settings({"id": f"{EXAMPLES}/pig.py:Pig", "time_limit": 12})
    with helped(game) as games, game.open(6) as twins:
        rng, away = np.random.default_rng(0), 0
        both = (restarts(each, np.random.default_rng(1), 40) for each in (games, twins))
        for move, _ in enumerate(zip(*both, strict=True)):
            away += np.count_nonzero(games._places)
            tables = games.everyone.repeat(2)
            tried = tables, random_legal(rng, games.turn.mask[tables]), move
            ours, theirs = games.afterstates(*tried), twins.afterstates(*tried)
            assert_equal([*ours.observation, ours.reward], [*theirs.observation, theirs.reward])
            assert games.move_microseconds(3) == twins.move_microseconds(3)
            if move == 17:  # which brings them back
                ((_, positions, *_),) = games.roots(games.everyone)
                assert not games._places.any() and len(positions) == 6
            games.step(actions := random_legal(rng, games.turn.mask))
            twins.step(actions)
            assert_equal(games.turn.arrays(), twins.turn.arrays())
        assert away > 100


@pytest.mark.long
def test_a_dead_helper_is_named_and_none_is_left(helped):
    with helped(game_settings({"id": f"{EXAMPLES}/pig.py:Pig"})) as games:
        process = psutil.Process(games._helpers[0].worker._process.pid)
        process.kill()
        with pytest.raises(sparring.SparringError, match=r"worker 0 \(process \d+\) died"):
            games.step(random_legal(np.random.default_rng(0), games.turn.mask))
    assert not process.is_running()


@pytest.mark.long
def test_a_game_that_plays_otherwise_elsewhere_is_not_shared(helped):
    with helped(game_settings({"id": f"{__file__}:Loaded"})) as games:
        assert not games._helpers and not games._starting
