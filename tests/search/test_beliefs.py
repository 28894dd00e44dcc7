"""Reading the table."""

import numpy as np
import pytest

from sparring.games.catalog import game_settings
from sparring.search.playouts import Playing, Trials, play_out

BET, KING = 1, 2


def calling_with_a_queen(bets_with):
    """Return what it wins in Kuhn poker, against a player who bets with these cards."""
    with game_settings({"id": "openspiel:kuhn_poker"}).open(1) as games:
        for seed in range(100):
            games.reset(games.everyone, np.array([seed]))
            games.step(np.array([BET]))
            if games.turn.observation[0][0, 2:5].argmax() == 1:
                break

        def logits(stacks, mask):
            bets = np.isin(stacks[0][:, 0, 2:5].argmax(axis=-1), bets_with)
            return np.where(bets[:, None], [0, 20], [20, 0]).astype(np.float32)

        stacks = tuple(leaf[:, None] for leaf in games.turn.observation)
        trials = Trials(*games.roots(games.everyone), stacks, np.array([[BET]]), np.array([[True]]))
        returns = play_out(trials, 1000, Playing(logits, False, 1.0), np.random.default_rng(0))
        return returns[..., 1].mean()


def test_redeals_are_weighted_by_the_moves_seen():
    # One move in twenty is taken to be random, so a jack has 0.025 to the king's 0.975.
    assert calling_with_a_queen([KING]) == pytest.approx(2 * (0.025 - 0.975), abs=0.08)
    assert calling_with_a_queen([0, KING]) == pytest.approx(0, abs=0.25)


@pytest.mark.xdist_group("wonders")
def test_no_playout_of_7_wonders_ends_by_a_value_in_points():
    with game_settings({"id": "wonders", "players": 3}).open(1) as games:
        games.reset(games.everyone, games.everyone)
        stacks, mask = tuple(leaf[:, None] for leaf in games.turn.observation), games.turn.mask
        trials = Trials(
            *games.roots(games.everyone), stacks, mask.argmax()[None, None], mask[:, :1] | True
        )
        playing = Playing(
            lambda _, mask: 0.0 * mask, True, 1.0, lambda _, mask: np.full(len(mask), 50)
        )
        assert 0 < abs(play_out(trials, 4, playing, np.random.default_rng(0))).max() <= 1
