import gymnasium as gym
import numpy as np
import pytest

from sparring.games.builtin.pacman import views

LAYOUT = """
%%%%%%%%%%
%o  G    %
% %%%%%% %
%P      .%
%%%%%%%%%%
"""


def picture(planes, plane):
    marks = {0: ".", views.FULL: "#"}
    return ["".join(marks.get(level, "+") for level in row) for row in planes[..., plane]]


def test_the_board_looks_like_its_file():
    planes, _ = gym.make("sparring/Pacman-v0", layout=LAYOUT, view="board").reset()
    cells = np.array([list(row) for row in LAYOUT.strip().split("\n")])
    for plane, character in enumerate("%.oG?P"):
        assert (planes[..., plane] == 255 * (cells == character)).all()


def test_the_window_follows_pacman_and_hints_at_what_lies_outside():
    env = gym.make("sparring/Pacman-v0", layout=LAYOUT, radius=2)
    planes, _ = env.reset(options={"ghost_moves": ["W", "W"]})
    assert picture(planes, views.WALLS) == ["##...", "##.##", "##...", "#####", "#####"]
    assert picture(planes, views.CAPSULES)[0] == "..#.."
    assert picture(planes, views.DANGER) == ["....+", *["....."] * 4]
    assert picture(planes, views.ROUTE) == [".....", ".....", "...##", ".....", "....."]
    planes = env.step(0)[0]
    assert picture(planes, views.DANGER)[1] == "....#"
    planes = env.step(0)[0]  # the capsule; the ghost comes half a cell nearer
    assert not planes[..., views.DANGER].any()
    assert picture(planes, views.SCARED)[2] == "...+."
    assert not planes[..., views.THREAT].any()


def test_threat_is_how_soon_a_ghost_could_arrive_without_turning_back():
    env = gym.make("sparring/Pacman-v0", layout=LAYOUT)

    def moves_to_arrive(planes):  # along Pacman's own row, from his cell eastward
        return [13 - round(level * 12 / 255) for level in planes[3, 3:, views.THREAT].tolist()]

    planes, _ = env.reset(options={"ghost_moves": ["E"]})
    assert moves_to_arrive(planes) == [5, 6, 7, 8]
    assert moves_to_arrive(env.step(4)[0]) == [12, 11, 10, 9]  # now it must go the long way round


@pytest.mark.parametrize("layout", ["tiny", "grid", "small", "classic"])
def test_the_window_is_a_cut_of_the_board(layout):
    window, board = (
        gym.make("sparring/Pacman-v0", layout=layout, view=v) for v in ("window", "board")
    )
    rng, over = np.random.default_rng(0), True
    for move in range(500):
        if over:
            (seen, info), (whole, _) = window.reset(seed=move), board.reset(seed=move)
        ((row, column),) = np.argwhere(whole[..., views.PACMAN])
        padded = np.pad(whole, [(3, 3), (3, 3), (0, 0)])
        padded[..., views.WALLS] = np.pad(whole[..., views.WALLS], 3, constant_values=255)
        cut = padded[row : row + 7, column : column + 7]
        assert seen.shape == (7, 7, 7)
        assert (seen[..., :3] == cut[..., :3]).all()
        assert (seen[1:-1, 1:-1, 3:5] == cut[1:-1, 1:-1, 3:5]).all()
        action = rng.choice(np.flatnonzero(info["action_mask"]))
        (seen, _, over, _, info), whole = window.step(action), board.step(action)[0]
