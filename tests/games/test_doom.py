"""ViZDoom, in the real engine."""

import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from functools import partial
from itertools import product
from pathlib import Path

import gymnasium
import numpy as np
import psutil
import pytest
import vizdoom
from helpers import SPARRING, assert_same_run, stop_at
from PIL import Image

import sparring
from sparring import SparringError
from sparring.games.builtin.doom import maps
from sparring.games.builtin.doom.screen import shrunk
from sparring.games.catalog import game_settings

SHORT = {"id": "crlmaze", "time_limit": 12}


def engines(parent=None):
    children = psutil.Process(parent).children()
    return [child for child in children if child.name() == "vizdoom" and is_alive(child)]


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def names_in(folder="."):
    return sorted(path.name for path in Path(folder).iterdir())


def first_screen(**settings):
    with gymnasium.make("sparring/CRLMaze-v0", shrink=1, **settings) as env:
        return env.reset(seed=1)[0]["screen"]


def test_an_episode_pays_and_ends_by_the_rules():
    with gymnasium.make("sparring/CRLMaze-v0") as env:
        env.reset(seed=0)
        actions = np.random.default_rng(0).choice(3, 250, p=(0.3, 0, 0.7))
        steps = [env.step(action) for action in actions]
    pickups = np.array([step[1] for step in steps]) + 4 - 2.8 * (actions == 2)
    assert set(pickups.round(6) % 100) == {0} and pickups.max() >= 100 and pickups.min() <= -100
    assert [step[2:4] for step in steps] == [(False, False)] * 249 + [(False, True)]
    assert steps[-1][0]["screen"].any() and steps[-1][0]["variables"].tolist() == [100]
    assert not engines() and not names_in()


@pytest.mark.parametrize("shape", [(48, 160), (1, 160), (37, 53)])
def test_frames_shrink_as_pillow_shrinks_them(shape):
    noise = np.random.default_rng(0).integers(256, size=(*shape, 3), dtype=np.uint8)
    for picture, side in product([noise, np.full_like(noise, 255)], range(1, 65)):
        assert np.array_equal(shrunk(picture, side), Image.fromarray(picture).reduce(side))


def test_each_scenario_varies_only_its_own_part():
    for scenario, parts in {
        "light": {"light"},
        "texture": {"wall"},
        "object": {"good", "bad"},
        "all": {"light", "wall", "good", "bad"},
    }.items():
        looks = [maps.look_of(scenario, number)._asdict() for number in (1, 2, 3)]
        assert {key for key in looks[0] if len({look[key] for look in looks}) == 3} == parts
    dark, bright, dim = (first_screen(scenario="light", map=n).mean() for n in (1, 2, 3))
    assert dark < dim < bright


@pytest.mark.parametrize("number", [1, 2, 3])
def test_every_object_is_drawn_and_lies_in_the_open(number):
    with gymnasium.make("sparring/CRLMaze-v0", map=number) as env:
        game, seen = env.unwrapped._game, set()
        game.set_labels_buffer_enabled(True)
        game.set_objects_info_enabled(True)
        env.reset(seed=0)
        things = [(o.name, o.position_x, o.position_y) for o in game.get_state().objects]
        for _ in range(30):
            env.step(0)
            seen |= {label.object_name for label in game.get_state().labels if label.width}
    names = [name for name, *_ in things]
    assert (names.count("Good"), names.count("Bad")) == (75, 50) and seen >= {"Good", "Bad"}
    cells = {name: set() for name in names}
    for name, x, y in things:
        cells[name].add(maps.PLAN.split()[int(x // maps.CELL)][int(y // maps.CELL)])
    assert "#" not in cells["Good"] | cells["Bad"] and cells["DoomPlayer"] == {"S"}


@pytest.mark.long
@pytest.mark.parametrize(
    ("settings", "spaces"),
    [
        ({"crop": [0.5, 1], "shrink": 4, "variables": []}, "['screen'] of 15x40x3 uint8 and 3"),
        ({"screen": "gray", "resolution": "320X240"}, "120x160x1 uint8, observation['variables']"),
        ({"screen": "none", "variables": "position_x, angle"}, "['variables'] of 2 float32 and"),
    ],
)
def test_the_view_is_a_setting(settings, spaces):
    report = sparring.check_game("crlmaze", moves=20, **settings)
    assert spaces in report.spaces and report.repeats_exactly and report.restores_exactly


@pytest.mark.long
def test_a_users_own_scenario_trains_and_can_be_watched(cli):
    Path("my maps").mkdir()
    shutil.copy(Path(vizdoom.scenarios_path, "basic.wad"), "my maps/range.wad")
    lines = [
        "doom_scenario_path = range.wad  ",
        "",
        "episode_timeout = 40",
        "living_reward = -1",
        "window_visible = true",
        "audio_buffer_enabled = true",
        "available_buttons = { MOVE_LEFT MOVE_RIGHT ATTACK TURN_LEFT_RIGHT_DELTA }",
    ]
    Path("my maps/range.cfg").write_text("\n".join(lines), "utf-8-sig", newline="\r\n")
    words = "game.max_buttons=2", "game.frame_skip=5", "agent.kind=a2c", "log.curve=false"
    words += "steps=40", "parallel_games=2", "eval.episodes=1", "game.shrink=8"
    status, _, errors = cli("train", "my maps/range.cfg", *words, "--out", "run")
    assert status == 0 and "7 actions" in errors and "game.time_limit = 8" in errors
    assert cli("watch", "run")[0] == 0
    assert "may not run" in cli("eval", "run/best.safetensors")[2]
    assert names_in() == ["my maps", "run", "watch.gif"] and not engines()


@pytest.mark.parametrize(
    ("config", "settings", "message"),
    [
        (None, {"id": "basik.cfg"}, r"no scenario file basik\.cfg\. Did you mean basic\.cfg"),
        (None, {"id": "basic.cfg", "resolution": "161x120"}, "Did you mean 160x120"),
        (None, {"id": "crlmaze", "variables": ["HELTH"]}, "Did you mean HEALTH"),
        (None, {"id": "crlmaze", "variables": [], "screen": "none"}, "needs some game.variables"),
        (None, {"id": "crlmaze", "crop": [0.5, 0.5]}, "top the smaller"),
        ("doom_scenario_path = gone.wad", {}, r"gone\.wad, which does not exist"),
        ("episode_timeout = soon", {}, "could not read all of"),
        ("", {}, "no available_buttons"),
    ],
)
def test_a_bad_scenario_is_named(config, settings, message):
    Path("own.cfg").write_text(config or "")
    with pytest.raises(SparringError, match=message):
        game_settings({"id": "own.cfg", **settings}).open(1)


def test_a_missing_extra_is_refused_before_training(monkeypatch):
    monkeypatch.setitem(sys.modules, "vizdoom", None)
    with pytest.raises(SparringError, match='`doom` extra: pip install "vizdoom'):
        sparring.train("pacman", "run", continual={"tasks": ["pacman", "crlmaze"]})
    assert not Path("run").exists()


@pytest.mark.long
@pytest.mark.parametrize(
    ("number", "message"),
    [(signal.SIGKILL, "ViZDoom instance"), (signal.SIGSTOP, "no answer in 3")],
)
def test_an_engine_that_dies_or_stalls_is_reported(number, message):
    with game_settings(SHORT | {"timeout": 60}).open(2) as games:
        games.reset(games.everyone, games.everyone)
        games._envs._timeout = 3
        engines()[0].send_signal(number)
        with pytest.raises(SparringError, match=message):
            games.step(np.zeros(2, int))
    assert not engines()


@pytest.mark.long
def test_engines_start_together_and_close_quietly(capfd):
    for _ in range(3):
        np.ones((300, 300)) @ np.ones((300, 300))  # wakes the threads that a fork has to stop
        with game_settings(SHORT).open(4) as games:
            games.reset(games.everyone, games.everyone)
            games.step(np.zeros(4, int))
    assert not engines() and not names_in() and capfd.readouterr() == ("", "")


@pytest.mark.long
def test_the_recipe_resumes_exactly_in_mid_episode_and_at_a_boundary():
    run = partial(
        sparring.train,
        "continual-crlmaze",
        quiet=True,
        steps=144,
        parallel_games=2,
        game=SHORT,
        agent={"rollout_steps": 8},
        continual={"strategy": "boundary", "samples": 16, "episodes": 1},
        eval={"episodes": 1, "every": 1000},
        log={"curve": False},
    )
    unbroken = run("unbroken")
    for step, threads in ((34, 1), (58, 3)):
        game = SHORT | {"threads": threads}
        assert run("broken", callback=stop_at(step), game=game).step == step
    assert unbroken.continual["steps"][0] == 58
    assert run("broken").continual == unbroken.continual
    assert_same_run("unbroken", "broken")
    assert not engines()


@pytest.mark.long
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_nothing_outlives_a_run_that_is_ended(number, tmp_path_factory):
    scratch = tmp_path_factory.mktemp("scratch")
    words = "agent.kind=a2c", "agent.reward_scale=1", "game.screen=none", "agent.input_scaling=none"
    words += "parallel_games=2", "eval.episodes=1", "log.every=2", "log.curve=false"
    with subprocess.Popen(
        [*SPARRING, "train", "crlmaze", *words, "--out", "run"],
        env=os.environ | {"TMPDIR": str(scratch)},
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as process:
        log = Path("run/metrics.jsonl")
        while not (log.exists() and log.stat().st_size) and process.poll() is None:
            time.sleep(0.1)
        started = engines(process.pid)
        shared = {m.path.split()[0] for e in started for m in e.memory_maps() if "/shm/" in m.path}
        os.killpg(process.pid, number)  # as a terminal does
        errors = process.communicate(timeout=60)[1]
    deadline = time.monotonic() + 10
    while any(map(is_alive, started)) and time.monotonic() < deadline:
        time.sleep(0.1)
    assert len(started) == 2 and not any(map(is_alive, started))
    assert shared and not any(map(os.path.exists, shared))
    assert names_in() == ["run"] and not names_in(scratch)
    assert ("Stopped and saved" in errors) == (number != signal.SIGKILL)
