"""Print hashes of a short run of every method and feature.

    python -m benchmarks.checks.hashes [NAME ...] > before.txt

A change that only moves or renames code must leave the output as it was. The bits differ between
machines and library versions, so compare two commits on one machine.
"""

import hashlib
import json
import sys
import tempfile
from pathlib import Path

import equinox as eqx
from safetensors.numpy import load_file

import sparring
from sparring.schema.settings import merge

SMALL = {
    "steps": 1200,
    "threads": 1,
    "parallel_games": 4,
    "agent.network": {"hidden": [8], "convolutions": []},
    "eval": {"episodes": 4, "every": 400},
    "log": {"every": 200, "curve": False, "tensorboard": False},
}
DQN = {"agent": {"kind": "dqn", "batch_size": 8, "updates": 2, "learn_every": 16}}
BDPI = {"agent": {"kind": "bdpi", "critics": 2, "batch_size": 8, "learn_every": 16}}
A2C = {"agent": {"kind": "a2c"}}
PPO = {"agent": {"kind": "ppo", "rollout_steps": 8, "epochs": 2, "minibatches": 2}}
POLE, POKER = "gym:CartPole-v1", "openspiel:kuhn_poker"
CUT_SHORT = {"game.time_limit": 12, "agent.frames": 2}
LEAGUE = {"league": {"learners": [{"name": "red"}, {"name": "blue"}], "bots.random": 0.2}}
TASKS = {
    "continual": {
        "tasks": [{"game": {"time_limit": limit}} for limit in (200, 10, 30)],
        "samples": 32,
        "rehearsal_batch": 4,
    }
}
DRIFT = {"reading_steps": 8, "short_window": 1, "long_window": 5, "threshold": -0.5}
TEACHER = {"teacher.run": merge(SMALL, DQN, {"agent.members": 2, "steps": 400})}


def linear(shape, actions, key):
    return eqx.nn.Linear(shape[0], actions, key=key)


def small_outputs(batch):
    return (batch.ratings**2).mean()


def push_back(observation, mask, action):
    return int(observation[2] > 0) if abs(observation[2]) > 0.1 else None


OWN_PARTS = {"agent.network": linear, "agent.extra_loss": small_outputs, "override": push_back}
RUNS = {
    "dqn": (POLE, DQN, CUT_SHORT),
    "dqn-options": (
        POLE,
        DQN,
        {"agent": {"monte_carlo": 0.3, "noise": 0.1, "opening_moves": 3, "anchor": 0.1}},
        {"agent": {"alpha": 0.5, "target_update": "hard", "target_every": 7, "loss": "huber"}},
    ),
    "dqn-episodes": (POLE, DQN, {"agent.n_steps": "episode", "steps": "auto", "episodes": 40}),
    "dqn-members": (POLE, DQN, {"agent.members": 3}),
    "dqn-td-error": (POLE, DQN, {"agent.sampling": "td-error", "agent.replay_size": 200}),
    "dqn-maze": ("maze", DQN, {"agent.sampling": "reward", "game.size": 12}),
    "dqn-pixels": ("pacman", DQN, {"agent.network.convolutions": [[2, 3, 1]]}),
    "dqn-own-parts": (POLE, DQN, OWN_PARTS),
    "dqn-teacher": (POLE, DQN, TEACHER),
    "dqn-ewc": (POLE, DQN, TASKS, {"continual.strategy": "periodic"}),
    "dqn-rehearsal": (POLE, DQN, TASKS, {"continual": {"strategy": "rehearsal", "drift": DRIFT}}),
    "dqn-league": (POKER, DQN, LEAGUE, {"league.greedy": True, "agent.opening_moves": 1}),
    "dqn-wonders": ("wonders", DQN, LEAGUE, {"agent.monte_carlo": 0.5, "agent.frames": 2}),
    "dqn-processes": (POLE, DQN, {"processes": 2}),
    "bdpi": (POLE, BDPI, CUT_SHORT),
    "bdpi-no-actor": ("gym:FrozenLake-v1", BDPI, {"agent.acting": "softmax", "agent.decay": 0.9}),
    "bdpi-teacher": (POLE, BDPI, TEACHER, {"game.action_noise": 0.2}),
    "a2c": (POLE, A2C, CUT_SHORT),
    "a2c-league": ("pettingzoo:rps-v2", A2C, {"agent.frames": 2}),
    "ppo": ("pacman", PPO),
    "ppo-own-parts": (POLE, PPO, OWN_PARTS),
    "ppo-teacher": (POLE, PPO, TEACHER),
    "ppo-ewc": (POLE, PPO, TASKS, {"continual.strategy": "boundary"}),
    "ppo-multitask": (POLE, PPO, TASKS, {"continual.strategy": "multitask"}),
    "ppo-league": ("openspiel:tic_tac_toe", PPO, LEAGUE, {"agent.rollout_steps": 2}),
    "ppo-processes": (POKER, PPO, LEAGUE, {"processes": 2}),
}


def digest(parts):
    return hashlib.sha256(b"".join(parts)).hexdigest()[:12]


def hashes_of(name, folder):
    """Those of all the run's policies, of its logs, and of fresh episodes with the best."""
    what, *tables = RUNS[name]
    settings = merge(SMALL, *tables)
    network = settings["agent"]["network"] if "own-parts" in name else None
    sparring.train(what, folder, quiet=True, **settings)
    files = sorted(path for path in folder.rglob("*.safetensors") if "step-" not in path.name)
    weights = [array.tobytes() for file in files for _, array in sorted(load_file(file).items())]
    lines = map(json.loads, (folder / "metrics.jsonl").read_text().splitlines())
    logs = [json.dumps(line | {"seconds": 0}, sort_keys=True).encode() for line in lines]
    logs.append((folder / "episodes.csv").read_bytes())
    played = sparring.evaluate(f"{folder}@0.9", episodes=8, sample=True, network=network)
    return digest(weights), digest(logs), digest([json.dumps(played).encode()])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for name in sys.argv[1:] or RUNS:
            print(f"{name:16}", *hashes_of(name, Path(scratch) / name), flush=True)
