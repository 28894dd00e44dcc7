from functools import partial
from math import log10

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from helpers import ints
from lone_learners import learner_for
from PIL import Image

import sparring
from sparring.config.parsing import parse_settings
from sparring.games.catalog import game_settings
from sparring.games.protocol import random_legal
from sparring.learning.schedules import Clock

LEFT, RIGHT, UP, DOWN = range(4)
MOVES = {LEFT: (0, -1), RIGHT: (0, 1), UP: (-1, 0), DOWN: (1, 0)}


def mazes(count=1, training=False, **settings):
    games = game_settings({"id": "maze", **settings}).open(count, training=training)
    games.reset(games.everyone, np.arange(count))
    return games


class SlowMaze:
    """The rules on whole arrays, from a given maze and start."""

    def __init__(self, walls, start, sight, radius):
        self.walls, self.place, self.sight, self.radius = walls, start, sight, radius
        self.seen, self.trail = np.zeros(walls.shape, bool), np.zeros(walls.shape)
        self.arrive()

    def arrive(self):
        (row, column), before, sight = self.place, self.seen.sum(), self.sight
        self.seen[row - sight : row + sight + 1, column - sight : column + sight + 1] = True
        self.trail *= 0.98
        self.trail[self.place] = 1
        return self.seen.sum() - before

    def step(self, action):
        self.place = tuple(np.add(self.place, MOVES[action]))
        found = self.arrive()
        return 1.3 + log10(found) if found else -0.7

    def observe(self):
        (row, column), width = self.place, 2 * self.radius + 1
        planes = [
            np.pad(np.where(self.seen, self.walls, -1), self.radius, constant_values=-1),
            np.pad(self.trail, self.radius),
        ]
        mask = [not self.walls[tuple(np.add(self.place, move))] for move in MOVES.values()]
        return np.stack(planes, axis=-1)[row : row + width, column : column + width], mask


@pytest.mark.parametrize(("size", "sight", "radius"), [(40, 3, 8), (6, 3, 8), (9, 1, 2), (5, 2, 1)])
def test_it_agrees_with_a_slow_twin(size, sight, radius):
    games = mazes(size=size, field_of_view=sight, minimap=radius, time_limit=150)
    turn, rng = games.turn, np.random.default_rng(0)
    for seed in range(8):
        games.reset(games.everyone, ints(seed))
        start = games.records["row"][0], games.records["column"][0]
        twin = SlowMaze(games.boards.truth[0].copy(), start, sight, radius)
        assert twin.walls.shape == (size + 2 * sight,) * 2 and not twin.walls[start]
        assert twin.walls[:sight].all() and twin.walls[:, -sight:].all()
        for move in range(1, 151):
            minimap, mask = twin.observe()
            np.testing.assert_allclose(turn.observation[0][0], minimap, atol=1e-6)
            assert turn.mask[0].tolist() == mask
            actions = random_legal(rng, turn.mask)
            games.step(actions)
            assert turn.reward.item() == pytest.approx(twin.step(actions[0]))
            assert turn.terminated.item() == (twin.seen.mean() >= 0.99)
            assert turn.truncated.item() == (move == 150 and twin.seen.mean() < 0.99)
            if turn.over[0]:
                break
        assert turn.figures.item() == pytest.approx(twin.seen.mean())


@pytest.mark.parametrize(("block", "radius"), [(1, 4), (3, 2), (4, 5), (7, 11)])
def test_the_overview_counts_the_frontier_in_each_block(block, radius):
    games, rng = mazes(size=30, overview=block, minimap=radius), np.random.default_rng(0)
    for _ in range(8):
        for _ in range(10):
            games.step(games.bot("explorer", rng)(games.everyone))
        known, place = games.boards.known[0], [games.records[x][0] for x in ("row", "column")]
        is_by_fog = sum(np.roll(known == -1, move, (0, 1)) for move in MOVES.values()) > 0
        away = np.argwhere(is_by_fog & (known == 0)) - place
        blocks = np.sign(away) * np.floor(abs(away) / block + 0.5)
        counts, *_ = np.histogram2d(*blocks.T, np.arange(-radius - 0.5, radius + 1))
        overview = games.turn.observation[0][0, ..., 2]
        np.testing.assert_allclose(overview, np.minimum(counts / block, 1), atol=1e-6)
    assert counts.any()


def test_a_fifth_of_the_cells_are_walls_and_every_start_has_a_move():
    assert mazes(100).boards.truth[:, 3:-3, 3:-3].mean() == pytest.approx(0.2, abs=0.005)
    assert mazes(500, size=2, walls=0.8).turn.mask.any(axis=1).all()


def pace(games, moves):
    """Step there and back again. Returns whether it was stuck, and cut, after each move."""
    there = games.turn.mask.argmax(axis=1)
    log = []
    for move in range(moves):
        games.step(there ^ move % 2)
        log.append((games.turn.stuck.item(), games.turn.truncated.item()))
    return log


def test_a_loop_brings_16_moves_of_exploration_and_then_a_cut():
    games = mazes(training=True, loop_rule=True)
    stuck, cut = zip(*pace(games, 47), strict=True)
    assert stuck[:46] == (False,) * 30 + (True,) * 16  # the start is the first of 32 positions
    assert cut == (False,) * 46 + (True,)
    games.reset(games.everyone, ints(1))
    assert not games.turn.stuck.any()


@pytest.mark.parametrize(("distinct", "is_loop"), [(9, True), (10, False)])
def test_a_loop_is_under_30_percent_distinct_cells(distinct, is_loop):
    games = mazes(training=True, loop_rule=True, walls=0, size=64)
    way = RIGHT if games.records["column"][0] < 32 else LEFT
    for move in range(31):
        games.step(ints(way ^ (move // (distinct - 1)) % 2))
    assert games.turn.stuck.item() == is_loop


@pytest.mark.parametrize("settings", [{"loop_rule": True}, {"training": True}])
def test_the_loop_rule_is_for_training_only(settings):
    assert not np.any(pace(mazes(**settings), 100))


@pytest.mark.parametrize(
    ("training", "time_limit", "moves"), [(True, 9, 5), (True, 3, 3), (False, 9, 9)]
)
def test_training_episodes_may_be_shorter(training, time_limit, moves):
    games, rng = (
        mazes(1, training, time_limit=time_limit, training_moves=5),
        np.random.default_rng(0),
    )
    for _ in range(moves):
        games.step(random_legal(rng, games.turn.mask))
    assert games.turn.truncated.all()


@pytest.mark.long
@pytest.mark.parametrize(
    ("agent", "strays"), [({"stuck_noise": 0}, 0.2 * 3 / 4), ({"stuck_epsilon": 0}, 0.3)]
)
def test_only_stuck_games_explore_more(agent, strays):
    games = mazes(2000, walls=0, size=200)
    table = {"game": {"id": "maze"}, "agent": agent | {"epsilon": 0, "replay_size": 10_000}}
    explorer = learner_for(parse_settings(table), games).explorer()
    explorer.experience.observe(games.movers(), games.turn, Clock(0, 1))
    greedy = explorer.choose(games, games.everyone)
    games.turn.stuck[:1000] = True
    strayed = explorer.choose(games, games.everyone) != greedy
    assert not strayed[1000:].any()
    # With noise, how often depends on the first weights, which rate all moves about alike.
    assert strays - 0.04 < strayed[:1000].mean() < (strays + 0.04 if strays < 0.3 else 0.75)


@pytest.mark.long
def test_random_play_scores_as_published_and_the_explorer_far_more():
    score = sparring.evaluate("random", game={"id": "maze", "size": 64}, episodes=400)["score"]
    assert [score[key] for key in ("mean", "p10", "p90")] == pytest.approx(
        [0.14, 0.10, 0.19], abs=0.012
    )
    assert sparring.evaluate("explorer", game={"size": 64})["score"]["mean"] > 0.89
    assert sparring.evaluate("explorer", game={"size": 12, "walls": 0})["score"]["p10"] >= 0.99
    assert sparring.evaluate("explorer", game={"size": 12, "walls": 0.7})["episodes"] == 100
    with pytest.raises(sparring.SparringError, match="plays maze, not pacman"):
        sparring.evaluate("explorer", game="pacman")


def test_the_explorer_reads_nothing_under_the_fog():
    games = mazes(20)
    explorer = partial(games.bot("explorer", None), games.everyone)
    for _ in range(50):
        truth, moves = games.boards.truth.copy(), explorer()
        games.boards.truth[games.boards.known == -1] ^= 1
        assert np.array_equal(explorer(), moves)
        games.boards.truth[:] = truth
        games.step(moves)


def test_it_is_a_gymnasium_environment_and_conforms():
    env = gym.make("sparring/Maze-v0", size=10, minimap=4, render_mode="rgb_array")
    observation, info = env.reset(seed=0)
    assert observation.shape == (9, 9, 2) and env.render().ndim == 3
    assert env.step(info["action_mask"].argmax())[1] != 0
    check_env(gym.make("sparring/Maze-v0", walls=0, size=200).unwrapped, skip_render_check=True)
    report = sparring.check_game("maze", size=12)
    assert report.masked and report.repeats_exactly and report.restores_exactly


@pytest.mark.long
def test_a_recording_shows_the_fog_lifting():
    with Image.open(sparring.watch("explorer", game={"size": 12})) as gif:
        first = np.asarray(gif.convert("L")).mean()
        gif.seek(gif.n_frames - 1)
        assert np.asarray(gif.convert("L")).mean() > 1.5 * first
