"""How quickly a game makes random moves, and what a step of it takes in replay."""

import time
from pathlib import Path

import numpy as np

from benchmarks.records import Benchmark, Case, Figures, Table
from sparring.config.defaults import with_sizes_chosen
from sparring.config.parsing import parse_settings
from sparring.config.probe import play_at_random, require_compressed_room
from sparring.games.protocol import Games, random_legal
from sparring.learning.experience.observation_stores import bytes_per_row
from sparring.runtime.seeds import episode_seeds

SECONDS = 2


def moves_per_cpu_second(games: Games, rng: np.random.Generator) -> float:
    """With observations, masks and new episodes. Choosing the moves is not timed."""

    def move() -> float:
        actions, seeds = random_legal(rng, games.turn.mask), episode_seeds(rng, games.count)
        start = time.thread_time()
        games.step(actions)
        over = np.flatnonzero(games.turn.over)
        games.reset(over, seeds[over])
        return time.thread_time() - start

    games.reset(games.everyone, episode_seeds(rng, games.count))
    move()  # loads the compiled code
    moves, seconds = 0, 0.0
    while seconds < SECONDS:
        moves, seconds = moves + games.count, seconds + move()
    return moves / seconds


def measure(seed: int, _folder: Path, game: dict, at_once: int) -> Figures:
    settings = parse_settings({"game": game, "steps": 10_000, "agent": {"kind": "dqn"}})
    with settings.game.open(at_once) as games:
        speed = moves_per_cpu_second(games, np.random.default_rng(seed))
    with settings.game.open(1) as games:
        settings = with_sizes_chosen(settings, games)
        sample = play_at_random(games, settings)
    compressed = require_compressed_room(games.spec, settings.steps, sample)
    return {"moves": speed, "bytes": bytes_per_row(games.spec), "compressed": compressed}


def table(benchmark: Benchmark) -> Table:
    rows = [["Game", "Moves a CPU-second", "Bytes a step in replay", "Compressed"]]
    for name, case in benchmark.cases.items():
        (run,) = benchmark.figures(name)
        figures = float(f"{run['moves']:.2g}"), run["bytes"], run["compressed"]
        rows.append([f"`{case.settings['game']['id']}`", *(f"{x:,.0f}" for x in figures)])
    return rows


def _case(name: str, at_once: int = 128, **options: object) -> Case:
    game = {"id": name} | ({"options": options} if options else {})
    return Case({"game": game, "at_once": at_once}, seeds=[0])


GAMES = Benchmark(
    "games",
    measure,
    {
        **{name: _case(name) for name in ("pacman", "maze", "wonders")},
        "cartpole": _case("gym:CartPole-v1"),
        "azul": _case("examples/azul.py:Azul"),
        "car-racing": _case("gym:CarRacing-v3", at_once=1, continuous=False),
    },
    table,
)
