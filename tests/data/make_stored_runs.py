"""Make small stopped runs with the Sparring that is on the path.

    python tests/data/make_stored_runs.py FOLDER [NAME ...]

Each gets an `expected.json`: what its last policy gives for one observation, and what it gives
once this same Sparring has resumed the run to its end.
"""

import json
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np

import sparring
from sparring.games.spaces import games_own_form

sys.path.insert(0, str(Path(__file__).parent.parent))
import stored_games

TINY = {
    "steps": 300,
    "threads": 1,
    "parallel_games": 4,
    "agent.network": {"hidden": [4], "convolutions": []},
    "eval": {"episodes": 2, "every": 100},
    "checkpoint.keep": 1,
    "log": {"every": 100, "curve": False, "tensorboard": False},
}
DQN = {"agent": {"kind": "dqn", "batch_size": 8, "updates": 2, "learn_every": 16}}
PPO = {"agent": {"kind": "ppo", "rollout_steps": 8, "epochs": 1, "minibatches": 2}}
TWO_LEARNERS = {"league": {"freeze_every": 150, "learners": [{"name": "red"}, {"name": "blue"}]}}
ENSEMBLE_FIRST = {"teacher": {"run": TINY | {"agent": DQN["agent"] | {"members": 2}}}}
POLES = [{"game": {"time_limit": 20}}, {"game": {"time_limit": 30}}, {"game": {"time_limit": 9}}]

RUNS = {
    "a2c": ("gym:CartPole-v1", {"agent": {"kind": "a2c", "frames": 2}}),
    "ppo-league": ("openspiel:kuhn_poker", PPO, TWO_LEARNERS),
    "a2c-league": ("pettingzoo:rps-v2", {"agent.kind": "a2c", "league.freeze_every": 150}),
    "planes": (
        "openspiel:hex(board_size=3)",
        DQN,
        {"agent.network.convolutions": [[2, 2, 1]], "league.freeze_every": 150},
    ),
    "wonders": (
        "wonders",
        DQN,
        {"game.players": 3, "agent.network.hidden": [2], "league.freeze_every": 1000},
    ),
    "noisy": ("gym:CartPole-v1", DQN, {"game.action_noise": 0.5}),
    "critics": (
        "gym:FrozenLake-v1",
        {"agent": {"kind": "bdpi", "critics": 2, "batch_size": 8, "acting": "epsilon-greedy"}},
    ),
    "rehearsal": (
        "gym:CartPole-v1",
        DQN,
        {"continual": {"tasks": POLES, "strategy": "rehearsal", "rehearse_after": "boundary"}},
        {"continual": {"samples": 16, "rehearsal_batch": 4, "episodes": 2}},
    ),
    "alphazero": (
        stored_games.Stairs,
        {"agent": {"batch_size": 8, "simulations": 4}, "league.freeze_every": 150},
    ),
    "memory": (
        "openspiel:kuhn_poker",
        {"agent": {"kind": "mmd", "rollout_steps": 8}, "league.freeze_every": 150},
        {"agent.network": {"memory": "gru", "memory_size": 2}},
    ),
    "mmd": (
        "openspiel:kuhn_poker",
        {"agent": {"kind": "mmd", "rollout_steps": 8}, "league.freeze_every": 150},
    ),
    "hashed-moves": (
        stored_games.Auction,
        DQN,
        {"agent.kind": "dqn", "league.freeze_every": 1000, "agent.network.hidden": [1]},
    ),
    "bot-teacher": (
        stored_games.Stairs,
        PPO,
        {"teacher": stored_games.step_twice, "league.freeze_every": 1000},
    ),
    "demonstrations": (
        "openspiel:tic_tac_toe",
        PPO,
        {
            "demonstrations": {"games": "saved-tictactoe-1.json", "pretraining": 2},
            "league.freeze_every": 1000,
        },
    ),
    "mcts-league": (
        "openspiel:tic_tac_toe",
        DQN,
        {
            "agent.kind": "dqn",
            "league": {"freeze_every": 1000, "bots": {"mcts": 0.2}},
            "eval.against": ["mcts-20"],
        },
    ),
    "parts": (stored_games.Switches, PPO, {"agent.mixes": True}),
    "roles": ("pettingzoo:simple_speaker_listener-v4", PPO, {"league.freeze_every": 1000}),
    "bdpi": (
        "five-rooms",
        {
            "agent": {"kind": "bdpi", "critics": 2, "batch_size": 8},
            "game.time_limit": 20,
            "agent.network.hidden": [1],
        },
    ),
    "ewc": (
        "gym:CartPole-v1",
        PPO,
        {"continual": {"tasks": POLES, "strategy": "boundary", "samples": 16, "episodes": 2}},
    ),
    "distilled": ("gym:CartPole-v1", DQN, ENSEMBLE_FIRST),
    "team": ("gym:CartPole-v1", DQN, {"processes": 2}),
    "own-code": (stored_games.Traffic, DQN, {"agent.network.code": stored_games.Linear}),
    "table-as-image": (
        stored_games.Traffic,
        DQN,
        {"agent.network.convolutions": [[2, 3, 1]], "game.options.lanes": (0, 1)},
    ),
}


def flat(table, prefix=""):
    """Sparring has its own, but in another place in each version."""
    found = {}
    for key, value in table.items():
        found |= (
            flat(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
        )
    return found


def settings_of(name):
    return {key: x for table in (TINY, *RUNS[name][1:]) for key, x in flat(table).items()}


def code_of(name):
    """The keywords that give a run its callables again: those of its game, and its network."""
    what, settings = (RUNS[name][0], settings_of(name)) if name in RUNS else ("", {})
    return {"game": what} if callable(what) else {}, settings.get("agent.network.code")


def shown_by(folder, observation, network):
    policy = sparring.load(Path(folder) / "last.safetensors", network=network)
    kind = "values" if policy.model.plays_by_value else "probabilities"
    return kind, getattr(policy, kind)(observation).tolist()


def make(name, folder):
    what, settings, (_, network) = RUNS[name][0], settings_of(name), code_of(name)
    if network:
        del settings["agent.network.hidden"], settings["agent.network.convolutions"]

    def stop_early(progress):
        if progress.step >= 200 and not progress.stage:
            progress.stop()

    run = sparring.train(what, folder, quiet=True, callback=stop_early, **settings)
    leaves, rng = run.policy().spec.leaves, np.random.default_rng(0)
    arrays = [
        np.zeros(x.shape, int) if x.categories else rng.random(x.shape).round(1) for x in leaves
    ]
    arrays = [array.astype(leaf.dtype) for array, leaf in zip(arrays, leaves, strict=True)]
    observation = json.loads(json.dumps(games_own_form(leaves, arrays), default=np.ndarray.tolist))
    kind, numbers = shown_by(folder, observation, network)
    with tempfile.TemporaryDirectory() as scratch:
        copy = shutil.copytree(folder, Path(scratch) / name)
        sparring.train(what, copy, quiet=True, **settings)
        resumed = shown_by(copy, observation, network)[1]
    expected = {"observation": observation, kind: numbers, "resumed": resumed}
    (folder / "expected.json").write_text(json.dumps(expected) + "\n")
    for lock in folder.rglob(".lock"):
        lock.unlink()


def make_teacher_stage(folder):
    """Stop a run while it still trains its teacher, so that it has no checkpoint of its own."""
    settings = settings_of("distilled") | {"teacher.run.agent.network.hidden": [2]}
    sparring.train(
        "gym:CartPole-v1", folder, quiet=True, callback=lambda p: p.step and p.stop(), **settings
    )
    for lock in folder.rglob(".lock"):
        lock.unlink()


if __name__ == "__main__":
    for name in sys.argv[2:] or RUNS:
        if name == "teacher-stage":
            make_teacher_stage(Path(f"{sys.argv[1]}-{name}"))
        else:
            make(name, Path(sys.argv[1]) / name)
