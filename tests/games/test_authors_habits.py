"""Masks, rewards, limits and mistakes, as the authors of outside games have them."""

import sys
from functools import partial

import gymnasium as gym
import numpy as np
import probes
import pytest
from authors_games import Bonus, Cards, Heats, OneShot, Rowing
from gymnasium import spaces
from helpers import ints
from pettingzoo.utils.conversions import parallel_to_aec

import sparring
from sparring import SparringError
from sparring.games.catalog import game_settings
from sparring.games.traits import traits_of


def played(game, *moves, **settings):
    """The batch after those moves, and each seat's return."""
    games = game_settings({"id": game, **settings}).open(1)
    games.reset(ints(0), ints(0))
    returns = np.zeros(games.spec.seats)
    for move in moves:
        games.step(ints(move))
        returns += games.turn.reward[0, :, 0]
    return games, returns.tolist()


@pytest.mark.parametrize("pays", ["both", "last", "rewards", "overwritten", "never zeroed"])
def test_a_reward_counts_once_wherever_it_is_written(pays):
    games, returns = played(partial(Cards, pays), 0, 0, 0, 1, 1)
    assert returns == [1 + 1 + 2 + 10, 1 + 2] and games.turn.over[0]


def test_rewards_that_are_never_cleared_count_once():
    assert played(Bonus, 0, 0, 0, 0)[1] == [0, 5]


def test_pettingzoos_own_conversion_pays_every_round():
    class Steady(Heats):
        metadata, render_mode = {}, None

        def step(self, actions):
            each = [0, 1, False, False, {}]
            seen, rewards, *rest = (dict.fromkeys(actions, value) for value in each)
            return seen, rewards | {"slow": 0}, *rest

    with pytest.warns(UserWarning, match="infos"):
        assert played(lambda: parallel_to_aec(Steady()), *[0] * 9)[1] == [3, 3, 0]


@pytest.mark.parametrize("mask", ["info", "method", "method by agent", "array"])
def test_a_seat_gets_its_mask_from_anywhere(mask):
    games, _ = played(partial(Cards, mask=mask), 2, 1)
    assert games.turn.mask.tolist() == [[True, True, False]]
    assert not sparring.check_game(partial(Cards, mask=mask), moves=20).doubts


class ByProperty(probes.Strict):
    @property
    def action_masks(self):
        return self.mask


class ByArray(probes.Strict):
    def deal(self, legal):
        dealt = super().deal(legal)
        self.action_masks = self.mask
        return dealt


@pytest.mark.parametrize("kind", [ByProperty, ByArray])
def test_action_masks_may_be_a_property_or_an_array(kind):
    wrapped = lambda: gym.wrappers.RecordEpisodeStatistics(kind("none"))  # noqa: E731
    assert sparring.check_game(wrapped, moves=40).masked


def test_a_mask_under_another_key_is_pointed_out(cli, tmp_path):
    with pytest.raises(SparringError, match=r"(?s)illegal move.*info\['mask'\].*'action_mask'"):
        sparring.check_game(partial(Cards, mask="mask"))
    (tmp_path / "lax.py").write_text(
        "from probes import Steady\n"
        "class Lax(Steady):\n"
        "    def reset(self, **kwargs):\n"
        "        return super().reset(**kwargs)[0], {'mask': [1, 0]}\n"
    )
    status, output, _ = cli("check", "lax.py:Lax", "--moves", 20)
    assert status == 0 and "info['mask'] is not read as an action mask" in output


@pytest.mark.parametrize("leaving", ["unobserved", "unflagged", "still listed"])
def test_a_seat_that_leaves_a_parallel_game_moves_no_more(leaving):
    games, returns = played(partial(Heats, leaving), *[0] * 7)
    assert returns == [9, 3, 3] and games.turn.figures[0, :, 0].tolist() == [1, 0, 0]


@pytest.mark.parametrize("mask", ["info", "method", "array"])
@pytest.mark.parametrize("how", [{"time_limit": 2}, {"options": {"cut_at": 2}}])
def test_at_a_cut_only_the_mover_has_legal_moves(mask, how):
    turn = played(partial(Cards, mask=mask), 2, 1, **how)[0].turn
    assert turn.truncated.all()
    assert turn.final_mask[0].tolist() == [[True, True, False], [False] * 3]


def test_at_a_cut_a_game_without_masks_allows_everything():
    assert played(Heats, 0, time_limit=1)[0].turn.final_mask.all()


def test_a_cut_gymnasium_game_keeps_its_last_mask():
    games, _ = played(probes.Gate, 0, time_limit=1)
    assert games.turn.truncated.item() and games.turn.final_mask.tolist() == [[[True, False]]]


@pytest.mark.parametrize(
    ("game", "options", "limit"),
    [
        (lambda: gym.wrappers.TimeLimit(probes.Steady(-1), 50_000), {}, 50_000),
        (lambda: gym.wrappers.TimeLimit(gym.make("CartPole-v1"), 600), {}, 500),
        ("pettingzoo:rps-v2", {"max_cycles": 8000}, 16_000),
    ],
)
def test_a_game_keeps_its_own_time_limit(game, options, limit):
    assert played(game, options=options)[0].time_limit == limit


@pytest.mark.parametrize(
    ("space", "shown", "message"),
    [
        (spaces.Box(0, 100, (2,), np.int8), [1, 300], "holds 300, .* declares int8"),
        (spaces.Box(0, 255, (1,), np.uint8), [-1.0], "holds -1, .* declares uint8"),
        (spaces.Box(0, 1, (1,), bool), [2], "holds 2, .* declares bool"),
    ],
)
def test_a_value_that_its_type_cannot_hold_is_refused(space, shown, message):
    with pytest.raises(SparringError, match=message):
        sparring.check_game(partial(OneShot, 0, space, shown))


class NoSeed(probes.Steady):
    def reset(self):
        return self.observe()


class NoInfo(probes.Steady):
    def reset(self, **keywords):
        return self.observe()


@pytest.mark.parametrize(
    "game",
    [
        NoSeed,
        NoInfo,
        partial(probes.Faulty, "old api"),
        type("Env", (), {"__module__": "gym.core"}),
    ],
)
def test_the_old_gym_api_is_named_with_its_cure(game):
    with pytest.raises(SparringError, match=r"old gym .*import gymnasium as gym.*seed=None"):
        sparring.check_game(game)


@pytest.mark.parametrize("where", ["__init__", "reset", "step"])
def test_a_game_that_exits_is_an_error(where):
    game = type("Quits", (probes.Steady,), {where: lambda *_, **__: sys.exit(0)})
    with pytest.raises(SparringError, match=r"called sys.exit\(0\).*habits.py, line"):
        sparring.check_game(game)


@pytest.mark.parametrize(
    ("game", "message"),
    [
        *(
            (f"atari:{x}", "two players only")
            for x in ("combat", "joust", "maze_craze", "warlords")
        ),
        ("gym:ALE/Pong-v5", "Did you mean atari:pong"),
        ("gym:SpaceInvadersNoFrameskip-v4", "Did you mean atari:space_invaders"),
    ],
)
def test_atari_names_that_cannot_work_get_a_message(monkeypatch, game, message):
    for name in [name for name in gym.registry if game.removeprefix("gym:") == name]:
        monkeypatch.delitem(gym.registry, name)  # as before anything has imported ale-py
    with pytest.raises(SparringError, match=message):
        sparring.check_game(game)


@pytest.mark.parametrize("name", ["negotiation", "stones_and_gems"])
def test_open_spiel_games_with_luck_of_their_own_follow_the_seed(name):
    report = sparring.check_game(f"openspiel:{name}", moves=30)
    assert report.repeats_exactly and report.restores_exactly


def test_negotiation_deals_differ_by_seed():
    with game_settings({"id": "openspiel:negotiation"}).open(6) as games:
        games.reset(games.everyone, ints(0, 1, 2, 3, 4, 0))
        deals = [row.tobytes() for row in games.turn.observation[0]]
    assert len(set(deals)) == 5 and deals[0] == deals[-1]


def test_mcts_is_offered_only_where_it_can_play():
    assert game_settings({"id": "openspiel:hex"}).has_bot("mcts")
    with pytest.raises(SparringError, match=r"other players of openspiel:laser_tag are: random\."):
        sparring.arena("openspiel:laser_tag", ["mcts", "random"])


@pytest.mark.parametrize(
    ("game", "expected"),
    [
        (Rowing, True),
        ("openspiel:tiny_hanabi", True),
        ("openspiel:matrix_pd", False),
        ("pettingzoo:rps-v2", False),
        (Cards, False),
        (Heats, False),
    ],
)
def test_a_cooperative_game_is_told_from_others(game, expected):
    with (settings := game_settings({"id": game})).open(4) as games:
        assert traits_of(settings, games).is_cooperative is expected
