"""Train agents for games with discrete moves. The names in `__all__` are the public surface."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

import gymnasium

from sparring.base.errors import SparringError

if TYPE_CHECKING:
    from sparring.agents.loss_terms import LossInputs
    from sparring.experiments.report.page import report
    from sparring.experiments.sweeps.api import Sweep, sweep
    from sparring.games.conformance import check_game
    from sparring.games.wonders.entry import wonders_env
    from sparring.matches.arena import arena
    from sparring.matches.evaluation import evaluate
    from sparring.matches.recording import watch
    from sparring.policies.export import export
    from sparring.policies.loading import ensemble, load
    from sparring.policies.policy import Policy
    from sparring.training.api import Run, resume, train
    from sparring.training.progress import Progress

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
    "LossInputs": "agents.loss_terms",
    "Policy": "policies.policy",
    "Progress": "training.progress",
    "Run": "training.api",
    "Sweep": "experiments.sweeps.api",
    "arena": "matches.arena",
    "check_game": "games.conformance",
    "ensemble": "policies.loading",
    "evaluate": "matches.evaluation",
    "export": "policies.export",
    "load": "policies.loading",
    "report": "experiments.report.page",
    "resume": "training.api",
    "sweep": "experiments.sweeps.api",
    "train": "training.api",
    "watch": "matches.recording",
    "wonders_env": "games.wonders.entry",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'sparring' has no attribute {name!r}")
    return getattr(import_module(f"sparring.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


gymnasium.register("sparring/Pacman-v0", entry_point="sparring.games.pacman.env:PacmanEnv")
gymnasium.register("sparring/Maze-v0", entry_point="sparring.games.maze.game:MazeEnv")
gymnasium.register("sparring/Table-v0", entry_point="sparring.games.table.game:TableEnv")
gymnasium.register(
    "sparring/FiveRooms-v0", entry_point="sparring.games.five_rooms.game:FiveRoomsEnv"
)
gymnasium.register("sparring/CRLMaze-v0", entry_point="sparring.games.doom.env:registered_maze")
