from math import cos, pi, sin, tau

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from PIL import Image

import sparring
from sparring.games.builtin.five_rooms.game import WALLS

LEFT_TURN, RIGHT_TURN, FORWARD = range(3)
UP, DOWN, LEFT, RIGHT = range(4)


def play(name, actions, **settings):
    """The moves made until the episode ended, their return, and the last step's results."""
    env, total = gym.make(name, **settings), 0
    env.reset(seed=0)
    for move, action in enumerate(actions, start=1):  # noqa: B007
        observation, reward, terminated, truncated, info = env.step(action)
        total += reward
        if terminated or truncated:
            break
    return move, total, observation, terminated, truncated, info.get("win")


def test_a_direct_dock():
    moves, total, pose, terminated, _, win = play("sparring/Table-v0", [0] * 7 + [FORWARD] * 200)
    forward = int(0.35 / (0.005 * cos(0.8))) + 1
    assert (moves, total, terminated, win) == (7 + forward, 100, True, 1)
    assert pose == pytest.approx([0.1 + forward * 0.005 * f(0.8) for f in (cos, sin)] + [0.8])


def test_the_dock_needs_the_heading():
    route = [FORWARD] * 80 + [LEFT_TURN] * 15 + [FORWARD] * 72
    moves, total, pose, *_ = play("sparring/Table-v0", route)
    assert abs(pose[:2] - 0.5).max() < 0.02 and (moves, total) == (len(route), 0)
    moves, total, pose, *_ = play("sparring/Table-v0", route + [RIGHT_TURN] * 20)
    assert (moves, total) == (len(route) + 6, 100) and pose[2] < pi / 4 + 0.3 < pose[2] + 0.1


def test_falling_off_and_running_out_of_time():
    _, total, pose, terminated, _, win = play("sparring/Table-v0", [FORWARD] * 500)
    assert (total, pose[0], terminated, win) == (-50, 1, True, 0)
    moves, total, pose, terminated, truncated, _ = play("sparring/Table-v0", [RIGHT_TURN] * 3000)
    assert (moves, total, terminated, truncated) == (2000, 0, False, True)
    assert pose[2] == pytest.approx((0.1 - 200) % tau, abs=1e-5)
    assert play("sparring/Table-v0", [RIGHT_TURN] * 3000, time_limit=200)[0] == 200


def test_random_starts_cover_the_table():
    env = gym.make("sparring/Table-v0", start="random")
    poses = np.array([env.reset(seed=seed)[0] for seed in range(1000)]) / [1, 1, tau]
    assert poses.mean(axis=0) == pytest.approx(0.5, abs=0.03)
    assert poses.std(axis=0) == pytest.approx(12**-0.5, abs=0.02)


def test_the_best_way_through_five_rooms_returns_47():
    route = [RIGHT] * 13 + [DOWN] * 28 + [RIGHT] * 13
    moves, total, cells, terminated, _, win = play("sparring/FiveRooms-v0", route)
    assert (moves, total, terminated, win) == (54, 47, True, 1)
    assert np.flatnonzero(cells).tolist() == [29 * 27 - 1]


def test_walls_block_and_move_501_ends_it():
    moves, total, cells, terminated, truncated, win = play("sparring/FiveRooms-v0", [DOWN] * 600)
    assert (moves, total, terminated, truncated, win) == (501, -550, True, False, 0)
    assert cells.argmax() == 8 * 27
    assert WALLS.sum() == 2 * 26 + 2 * 8
    side_room = [RIGHT] * 13 + [DOWN] * 14 + [LEFT] * 20 + [UP] * 9
    assert play("sparring/FiveRooms-v0", side_room)[2].argmax() == 10 * 27


@pytest.mark.parametrize(("game", "name"), [("table", "Table"), ("five-rooms", "FiveRooms")])
def test_they_conform_and_are_drawn(game, name):
    check_env(gym.make(f"sparring/{name}-v0", render_mode="rgb_array").unwrapped)
    report = sparring.check_game(game, time_limit=40)
    assert report.repeats_exactly and report.restores_exactly
    with Image.open(sparring.watch("random", game={"id": game, "time_limit": 9})) as gif:
        assert gif.n_frames == 10
