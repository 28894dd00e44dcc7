import json

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from helpers import DATA

import sparring

MOVES = "NSEWX"
TRACES = [json.loads(line) for line in (DATA / "pacman_traces.jsonl").read_text().splitlines()]
RANDOM_PLAY = json.loads((DATA / "pacman_random_play.json").read_text())


def corridor(row, **settings):
    wall = "%" * len(row)
    return gym.make("sparring/Pacman-v0", layout=f"{wall}\n{row}\n{wall}", **settings)


def test_recorded_games_replay_exactly():
    assert len(TRACES) == 120
    for trace in TRACES:
        env = gym.make("sparring/Pacman-v0", layout=trace["layout"])
        _, info = env.reset(options={"ghost_moves": trace["ghosts"]})
        score, terminated = 0, False
        for move, legal, recorded in zip(
            trace["pacman"], trace["legal"], trace["scores"], strict=True
        ):
            assert not terminated
            assert sorted(MOVES[i] for i in np.flatnonzero(info["action_mask"])) == list(legal)
            _, reward, terminated, _, info = env.step(MOVES.index(move))
            score += reward
            assert score == recorded
        assert trace["end"] == ("open" if not terminated else "win" if info["win"] else "loss")
        game = env.unwrapped.games.records[0]
        assert [game["x"], game["y"]] == trace["final"]["pacman"]
        ghosts = np.stack([game["ghost_x2"] / 2, game["ghost_y2"] / 2, game["scared"]], axis=1)
        assert ghosts[: len(trace["final"]["ghosts"])].tolist() == trace["final"]["ghosts"]


@pytest.mark.parametrize("layout", RANDOM_PLAY)
@pytest.mark.parametrize("ghosts", ["random", "directional"])
def test_random_play_agrees_with_berkeley(layout, ghosts):
    theirs, episodes = RANDOM_PLAY[layout][ghosts], 8000
    game = {"id": "pacman", "layout": layout, "ghosts": ghosts}
    ours = sparring.evaluate("random", episodes=episodes, game=game)
    for name in ("score", "length"):
        error = max(ours[name]["std"], theirs[f"std_{name}"]) * (1 / episodes + 1 / 2000) ** 0.5
        assert abs(ours[name]["mean"] - theirs[f"mean_{name}"]) < 3.5 * error
    assert ours["win"]["mean"] == pytest.approx(theirs["win_rate"], abs=0.012)


@pytest.mark.parametrize(
    ("row", "reward", "ends"),
    [
        ("%P .G%", 509, True),  # the last dot under a ghost wins
        ("%P .G.%", -491, True),
        ("%P oG.%", 199, False),
    ],
)
def test_stepping_onto_a_ghost(row, reward, ends):
    env = corridor(row)
    env.reset(options={"ghost_moves": ["W", "E"]})
    env.step(2)
    assert env.step(2)[1:3] == (reward, ends)


def test_stepping_onto_two_ghosts_costs_twice():
    env = gym.make("sparring/Pacman-v0", layout="%%%%%\n%%G%%\n%P .%\n%%G%%\n%%%%%")
    env.reset(options={"ghost_moves": ["NS"]})
    env.step(4)
    assert env.step(2)[1:3] == (-1001, True)


def test_the_time_limit_truncates():
    env = corridor("%P .%")
    env.reset()
    endings = [env.step(4)[2:4] for _ in range(1000)]
    assert endings == [(False, False)] * 999 + [(False, True)]


@pytest.mark.parametrize("action", [0, 3, 5, -1, -2])
def test_an_illegal_move_raises(action):
    env = corridor("%P .%")
    env.reset()
    with pytest.raises(sparring.SparringError, match="illegal"):
        env.step(action)


def test_an_illegal_ghost_move_raises():
    env = corridor("%P . G%")
    env.reset(options={"ghost_moves": ["N"]})
    with pytest.raises(ValueError, match="ghost_moves"):
        env.step(4)


def test_max_ghosts_keeps_the_first():
    env = corridor("%2 P. 1%", max_ghosts=1, view="board")
    assert np.argwhere(env.reset()[0][..., 3]).tolist() == [[1, 6]]


@pytest.mark.parametrize("view", ["window", "board"])
def test_gymnasium_accepts_it(view):
    # Open all round the start, since Gymnasium's check pays no heed to masks.
    rows = ["%" * 15, *["%" + "." * 13 + "%"] * 13, "%" * 15]
    rows[7] = "%......P......%"
    env = gym.make("sparring/Pacman-v0", layout="\n".join(rows), view=view, render_mode="rgb_array")
    check_env(env.unwrapped)
    assert env.unwrapped.render().shape == (15 * 28 + 24, 15 * 28, 3)
