"""What an update costs in arithmetic and in talk, and what that predicts for many machines.

    python -m benchmarks.speed.scale [--link MEGABITS]

With --link, which needs root, the exchange is also timed between two network namespaces.
"""

import argparse
import json
import os
import subprocess
import sys
import time

import jax
import numpy as np

from benchmarks.namespaces import COORDINATOR, two_hosts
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

WIDTHS, BATCH, UPDATES = (64, 256, 1024, 2048), 256, 4
LINKS = {1: 100e-6, 10: 30e-6, 100: 5e-6}  # gigabits a second, and an assumed one-way delay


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


def exchange_seconds(hosts: list[list[str]], coordinator: str, sizes: list[int]) -> np.ndarray:
    commands = [
        [
            *host,
            sys.executable,
            "-m",
            __spec__.name,
            "--member",
            json.dumps([coordinator, rank, sizes]),
        ]
        for rank, host in enumerate(hosts)
    ]
    members = [subprocess.Popen(words, stdout=subprocess.PIPE, text=True) for words in commands]
    first, _ = (member.communicate()[0] for member in members)
    return np.array(json.loads(first.splitlines()[-1]))


def line_through(sizes: list[int], seconds: np.ndarray) -> tuple[float, float]:
    """Seconds per weight and fixed seconds, with the least relative error."""
    return tuple(np.polyfit(sizes, seconds, 1, w=1 / seconds))


def ring_seconds(weights, machines: int, gigabits: float, delay: float, measured):
    """A ring passes 1/N of the gradient on 2(N - 1) times. `measured` is for N = 2 on loopback."""
    per_weight, fixed = measured
    piece = max(per_weight, 32 / (gigabits * 1e9)) * weights / machines
    return 2 * (machines - 1) * (fixed / 2 + delay + piece)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--link", type=int)
    parser.add_argument("--member", type=json.loads, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.member:
        exchange_as(Place(*options.member[:2]), options.member[2])
    start_jax(1)
    sizes, compute = map(list, zip(*map(update_cost, WIDTHS), strict=True))
    talk = exchange_seconds([[], []], free_address(), sizes)
    of_compute, of_talk = line_through(sizes, np.array(compute)), line_through(sizes, talk)
    columns = {"update": compute, "exchange on loopback": talk}
    if options.link:
        with two_hosts(options.link) as hosts:
            columns["on the link"] = exchange_seconds(hosts, COORDINATOR, sizes)
        columns["predicted"] = [ring_seconds(n, 2, options.link / 1000, 0, of_talk) for n in sizes]
    print("weights, then milliseconds:", ", ".join(columns))
    for size, *times in zip(sizes, *columns.values(), strict=True):
        print(f"{size:>10,}", *(f"{1e3 * seconds:9.2f}" for seconds in times))
    for name, (per_weight, fixed) in {"An update": of_compute, "An exchange": of_talk}.items():
        print(f"{name}: {1e6 * fixed:.0f} us and {1e9 * per_weight:.1f} ns a weight")

    print("machines, Gbit/s, weights for half the ideal, then the speed-up at 10^4 to 10^7 weights")
    weights = np.logspace(3, 9, 601)
    for machines in (8, 64):
        for gigabits, delay in LINKS.items():
            alone = np.polyval(of_compute, weights)
            share = alone / (alone + ring_seconds(weights, machines, gigabits, delay, of_talk))
            paying = f"{weights[share >= 0.5][0]:,.0f}" if share.max() >= 0.5 else "never"
            gains = (f"{gain:6.1f}" for gain in machines * share[100:401:100])
            print(f"{machines:>3} {gigabits:>4} {paying:>12}", *gains)


if __name__ == "__main__":
    main()
