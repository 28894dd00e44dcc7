"""What an update costs in arithmetic and in talk, and what that predicts for many machines."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import jax
import numpy as np

from benchmarks.records import Benchmark, Case, Figures, Table
from sparring.config.defaults import with_sizes_chosen
from sparring.config.parsing import parse_settings
from sparring.config.settings import RunSettings
from sparring.learning.experience.replay import Outcomes
from sparring.learning.experience.streams import ExperienceLayout, Moves, ReturnRule
from sparring.learning.schedules import Clock
from sparring.methods.dqn.learner import DQN
from sparring.methods.dqn.update import RATES, Batch, compiled_round
from sparring.methods.learner import Setup
from sparring.networks.encoders import no_scaling
from sparring.runtime.devices import start_jax
from sparring.runtime.team import ALONE
from sparring.training.distributed.connection import join
from sparring.training.distributed.places import Place, free_address

BATCH, UPDATES = 256, 4
LINKS = {1: 100e-6, 10: 30e-6}  # gigabits a second, and an assumed one-way delay


def median_seconds(call) -> float:
    def once() -> float:
        start = time.perf_counter()
        jax.block_until_ready(call())
        return time.perf_counter() - start

    return float(np.median([once() for _ in range(8)][1:])) / UPDATES


def settings_with(**table) -> RunSettings:
    return parse_settings({"game": {"id": "gym:CartPole-v1"}, "threads": 1, **table})


def update_cost(width: int) -> tuple[int, float]:
    """The weights of a network with two layers of this width, and the seconds of a DQN update."""
    agent = {"batch_size": BATCH, "updates": UPDATES, "network": {"hidden": [width, width]}}
    settings = settings_with(agent=agent | {"reward_scale": 1})
    with settings.game.open(1) as games:
        spec, settings = games.spec, with_sizes_chosen(settings, games)
    layout = ExperienceLayout(spec, 1, 1, [ReturnRule(1, np.ones(1), -np.inf, np.inf, 1)], {})
    experience = DQN.new_experience(settings.agent, layout, ALONE)
    dqn, rows = DQN(settings.agent, experience, Setup(no_scaling(spec), 0)), BATCH * UPDATES
    seen = (np.random.default_rng(0).normal(size=(rows, 1, 4)).astype(np.float32),)
    legal, ones = np.ones((rows, 2), bool), np.ones(rows, np.float32)
    moves = Moves(seen, legal, ones.astype(np.int32))
    batch = Batch(moves, Outcomes(ones, ones, seen, legal, legal[:, 0]))
    arguments = jax.device_put((dqn.trained, dqn.scaling, batch, dqn.rates(RATES, Clock(0, 1)), {}))
    in_xla = compiled_round(settings.agent, dqn.network, ())  # as a team of processes has it
    return dqn.network.size, median_seconds(lambda: in_xla(*arguments))


def exchange_as(place: Place, sizes: list[int]) -> None:
    team = join(place, settings_with(processes=2))

    def exchanges(gradient):
        return jax.lax.scan(lambda x, _: (team.mean(x), None), gradient, length=UPDATES)[0]

    call, gradients = team.compiled(exchanges, [0]), (np.ones(size, np.float32) for size in sizes)
    print(json.dumps([median_seconds(lambda x=x: call(x)) for x in gradients]), flush=True)
    team.wait()
    os._exit(0)


def exchange_seconds(sizes: list[int]) -> list[float]:
    """Time the averaging of gradients of these sizes between two processes, on loopback."""
    address = free_address()
    commands = [[sys.executable, "-m", __name__, json.dumps([address, n, sizes])] for n in (0, 1)]
    members = [subprocess.Popen(words, stdout=subprocess.PIPE, text=True) for words in commands]
    first, _ = (member.communicate()[0] for member in members)
    return json.loads(first.splitlines()[-1])


def line_through(sizes: list[int], seconds: np.ndarray) -> tuple[float, float]:
    """Seconds per weight and fixed seconds, with the least relative error."""
    return tuple(np.polyfit(sizes, seconds, 1, w=1 / seconds))


def ring_seconds(weights, machines: int, gigabits: float, delay: float, measured):
    """A ring passes 1/N of the gradient on 2(N - 1) times. `measured` is for N = 2 on loopback."""
    per_weight, fixed = measured
    piece = max(per_weight, 32 / (gigabits * 1e9)) * weights / machines
    return 2 * (machines - 1) * (fixed / 2 + delay + piece)


def measure(_seed: int, _folder: Path, widths: list[int]) -> Figures:
    start_jax(1)
    sizes, updates = map(list, zip(*map(update_cost, widths), strict=True))
    return {"weights": sizes, "update": updates, "exchange": exchange_seconds(sizes)}


def table(benchmark: Benchmark) -> Table:
    (run,) = benchmark.figures("dqn")
    of_talk = line_through(run["weights"], np.array(run["exchange"]))
    teams = [(machines, gigabits) for machines in (8, 64) for gigabits in LINKS]
    head = ["Weights", "Update, ms", "Exchange, ms"]
    rows = [[*head, *(f"{machines} machines at {speed} Gbit/s" for machines, speed in teams)]]
    for weights, update, exchange in zip(*run.values(), strict=True):
        gains = (
            n * update / (update + ring_seconds(weights, n, speed, LINKS[speed], of_talk))
            for n, speed in teams
        )
        measured = (f"{1e3 * seconds:.3g}" for seconds in (update, exchange))
        rows.append([f"{weights:,}", *measured, *(f"{gain:.1f}" for gain in gains)])
    return rows


SCALE = Benchmark(
    "scale",
    measure,
    {"dqn": Case({"widths": [64, 256, 1024, 2048]}, seeds=[0])},
    table,
    needs_whole_machine=True,
)

if __name__ == "__main__":  # one side of an exchange
    coordinator, rank, sizes = json.loads(sys.argv[1])
    exchange_as(Place(coordinator, rank), sizes)
