"""How many steps twenty demonstrations save, in a game that pays only at its goal.

A planner that sees the whole map records the episodes. A run has reached the goal at the first
evaluation that averages the target. Its policy is then scored on fresh episodes.
"""

import os
import warnings
from collections import deque
from pathlib import Path

import gymnasium as gym

import sparring
from benchmarks.cells import each
from benchmarks.measure import TEST_SEED
from benchmarks.records import Benchmark, Case, Figures, Table

GAME = "minigrid:MiniGrid-DoorKey-6x6-v0"
EPISODES, TARGET, MOST_STEPS = 20, 0.9, 200_000


def next_move(world) -> int:
    """Return the first move of a shortest way to the key, the door or the goal."""
    from minigrid.core.actions import Actions
    from minigrid.core.constants import DIR_TO_VEC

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


def record(folder: Path, first_seed: int) -> Path:
    import minari

    os.environ["MINARI_DATASETS_PATH"] = str(folder)
    game = gym.wrappers.FilterObservation(gym.make(GAME), ["direction", "image"])
    collector = minari.DataCollector(game)
    for seed in range(first_seed, first_seed + EPISODES):
        collector.reset(seed=seed)
        while not any(collector.step(next_move(game.unwrapped))[2:4]):
            pass
    with warnings.catch_warnings(action="ignore"):  # of the author's name, and the like
        collector.create_dataset("planner-v0")
    collector.close()
    return folder / "planner-v0"


def measure(seed: int, folder: Path, kind: str, is_shown: bool) -> Figures:
    def until_solved(progress: sparring.Progress) -> None:
        if progress.metrics.get("eval/return", 0) >= TARGET:
            progress.stop()

    settings = {"agent.kind": kind, "steps": MOST_STEPS, "eval.every": 5000, "threads": 1}
    if is_shown:
        settings["demonstrations.games"] = record(folder, 2 * TEST_SEED + EPISODES * seed)
    run = sparring.train(
        f"gym:{GAME}", folder / "run", callback=until_solved, quiet=True, seed=seed, **settings
    )
    fresh = sparring.evaluate(run, episodes=100, seed=TEST_SEED)["return"]
    return {"steps": run.step, "met": run.best_score >= TARGET, "return": fresh}


def table(benchmark: Benchmark) -> Table:
    rows = [["Method", "Demonstrations", "Steps, by seed", "That policy's mean return", "Tuned"]]
    for name, case in benchmark.cases.items():
        runs = benchmark.figures(name)
        steps = (f"{'' if run['met'] else 'over '}{run['steps']:,}" for run in runs)
        results = each(steps, "s"), each((run["return"]["mean"] for run in runs), ".2f")
        shown = str(EPISODES) if case.settings["is_shown"] else "None"
        rows.append([case.settings["kind"].upper(), shown, *results, case.tuned])
    return rows


DEMONSTRATIONS = Benchmark(
    "demonstrations",
    measure,
    {
        f"{kind}/{name}": Case({"kind": kind, "is_shown": name == "shown"})
        for kind in ("dqn", "ppo")
        for name in ("alone", "shown")
    },
    table,
)
