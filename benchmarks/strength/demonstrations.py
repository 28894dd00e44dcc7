"""How many steps twenty demonstrations save, in a game that pays only at its goal.

    pip install minigrid ".[minari]"
    python -m benchmarks.strength.demonstrations [--game MiniGrid-DoorKey-8x8-v0] [key=value ...]

A planner that sees the whole map records the episodes. A run has reached the goal at the first
evaluation that averages the target. Its policy is then scored on fresh episodes.
"""

import argparse
import os
import tempfile
import warnings
from collections import deque
from pathlib import Path

import gymnasium as gym
import minari
from minigrid.core.actions import Actions
from minigrid.core.constants import DIR_TO_VEC

import sparring
from sparring.cli.arguments import read_assignments

EPISODES, TARGET = 20, 0.9


def next_move(world) -> int:
    """Return the first move of a shortest way to the key, the door or the goal."""
    things = {x.type: x for x in (*world.grid.grid, world.carrying) if x}
    wanted, finish = "key", Actions.pickup
    if world.carrying:
        wanted, finish = (
            ("goal", Actions.forward) if things["door"].is_open else ("door", Actions.toggle)
        )
    ways, seen = deque([((*world.agent_pos, world.agent_dir), None)]), set()
    while True:
        (x, y, facing), first = ways.popleft()
        ahead = world.grid.get(*(place := (x, y) + DIR_TO_VEC[facing]))
        if ahead and ahead.type == wanted:
            return int(finish if first is None else first)
        after = {Actions.left: (x, y, (facing - 1) % 4), Actions.right: (x, y, (facing + 1) % 4)}
        if not ahead or ahead.can_overlap():
            after[Actions.forward] = (*place, facing)
        ways += [
            (x, move if first is None else first) for move, x in after.items() if x not in seen
        ]
        seen.update(after.values())


def record(game_id: str, folder: Path, first_seed: int) -> Path:
    os.environ["MINARI_DATASETS_PATH"] = str(folder)
    game = gym.wrappers.FilterObservation(gym.make(game_id), ["direction", "image"])
    collector = minari.DataCollector(game)
    for seed in range(first_seed, first_seed + EPISODES):
        collector.reset(seed=seed)
        while not any(collector.step(next_move(game.unwrapped))[2:4]):
            pass
    with warnings.catch_warnings(action="ignore"):  # of the author's name, and the like
        collector.create_dataset("planner-v0")
    collector.close()
    return folder / "planner-v0"


def steps_to_target(game_id: str, out: Path, **settings) -> str:
    def until_solved(progress: sparring.Progress) -> None:
        if progress.metrics.get("eval/return", 0) >= TARGET:
            progress.stop()

    settings = {"steps": 200_000, "eval.every": 5000, "log.curve": False} | settings
    run = sparring.train(
        f"gym:minigrid:{game_id}", out, callback=until_solved, quiet=True, **settings
    )
    fresh = sparring.evaluate(out, episodes=100)["return"]["mean"]
    steps = f"{run.step:,}" if run.best_score >= TARGET else f"over {run.step:,}"
    return f"{steps} steps (then {fresh:.2f})"


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--game", default="MiniGrid-DoorKey-6x6-v0")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--only", choices=["alone", "shown"])
    parser.add_argument("settings", nargs="*")
    asked = parser.parse_args()
    for seed in asked.seeds:
        with tempfile.TemporaryDirectory() as folder:
            data = record(asked.game, Path(folder), 10**6 + EPISODES * seed)
            for name, more in {"alone": {}, "shown": {"demonstrations.games": data}}.items():
                if asked.only in (None, name):
                    settings = read_assignments(asked.settings) | more | {"seed": seed}
                    result = steps_to_target(asked.game, Path(folder, name), **settings)
                    print(f"seed {seed}, {name}: {result}", flush=True)


if __name__ == "__main__":
    main()
