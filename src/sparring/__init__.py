"""Train agents for games with discrete moves. The names in `__all__` are the public surface."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

import gymnasium

from sparring.base.errors import SparringError

if TYPE_CHECKING:
    from sparring.experiments.report.page import report
    from sparring.experiments.sweeps.api import Sweep, sweep
    from sparring.games.builtin.wonders.entry import wonders_env
    from sparring.games.conformance import check_game
    from sparring.matches.arena import arena
    from sparring.matches.evaluation import evaluate
    from sparring.matches.recording import watch
    from sparring.methods.terms.protocol import LossInputs
    from sparring.models.export import export
    from sparring.models.policy import Policy
    from sparring.models.policy_files import ensemble, load
    from sparring.training.api import resume, train
    from sparring.training.progress import Progress
    from sparring.training.run import Run

__version__ = "0.1.0"
__all__ = [
    "LossInputs",
    "Policy",
    "Progress",
    "Run",
    "SparringError",
    "Sweep",
    "arena",
    "check_game",
    "ensemble",
    "evaluate",
    "export",
    "load",
    "report",
    "resume",
    "sweep",
    "train",
    "watch",
    "wonders_env",
]

# Imported on first use, so that `import sparring` starts neither JAX nor Numba.
_HOMES = {
    "LossInputs": "methods.terms.protocol",
    "Policy": "models.policy",
    "Progress": "training.progress",
    "Run": "training.run",
    "Sweep": "experiments.sweeps.api",
    "arena": "matches.arena",
    "check_game": "games.conformance",
    "ensemble": "models.policy_files",
    "evaluate": "matches.evaluation",
    "export": "models.export",
    "load": "models.policy_files",
    "report": "experiments.report.page",
    "resume": "training.api",
    "sweep": "experiments.sweeps.api",
    "train": "training.api",
    "watch": "matches.recording",
    "wonders_env": "games.builtin.wonders.entry",
}


def __getattr__(name: str) -> Any:
    if name == "fast":
        return import_module("sparring.fast")
    if name not in _HOMES:
        raise AttributeError(f"module 'sparring' has no attribute {name!r}")
    return getattr(import_module(f"sparring.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__", "fast"]


gymnasium.register("sparring/Pacman-v0", entry_point="sparring.games.builtin.pacman.env:PacmanEnv")
gymnasium.register("sparring/Maze-v0", entry_point="sparring.games.builtin.maze.game:MazeEnv")
gymnasium.register("sparring/Table-v0", entry_point="sparring.games.builtin.table.game:TableEnv")
gymnasium.register(
    "sparring/FiveRooms-v0", entry_point="sparring.games.builtin.five_rooms.game:FiveRoomsEnv"
)
gymnasium.register(
    "sparring/CRLMaze-v0", entry_point="sparring.games.builtin.doom.env:registered_maze"
)
