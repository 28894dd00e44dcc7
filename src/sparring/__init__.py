"""Train agents for games with discrete moves. The names in `__all__` are the public surface."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

import gymnasium

from sparring.runtime.errors import SparringError as SparringError

if TYPE_CHECKING:
    from sparring.experiments.exploitability import exploit as exploit
    from sparring.experiments.playtest.api import playtest as playtest
    from sparring.experiments.report.page import report as report
    from sparring.experiments.sweeps.api import Sweep as Sweep
    from sparring.experiments.sweeps.api import sweep as sweep
    from sparring.export.api import export as export
    from sparring.games.builtin.wonders.entry import wonders_env as wonders_env
    from sparring.games.conformance import check_game as check_game
    from sparring.methods.terms.protocol import LossInputs as LossInputs
    from sparring.play.matches.arena import arena as arena
    from sparring.play.matches.evaluation import evaluate as evaluate
    from sparring.play.matches.recording import watch as watch
    from sparring.play.policy import Policy as Policy
    from sparring.play.policy_files import ensemble as ensemble
    from sparring.play.policy_files import load as load
    from sparring.training.api import resume as resume
    from sparring.training.api import train as train
    from sparring.training.progress import Progress as Progress
    from sparring.training.progress import Run as Run

__version__ = "0.2.0"

# Imported on first use, so that `import sparring` starts neither JAX nor Numba.
_PUBLIC = {
    "experiments.exploitability": ["exploit"],
    "experiments.playtest.api": ["playtest"],
    "experiments.report.page": ["report"],
    "experiments.sweeps.api": ["Sweep", "sweep"],
    "games.builtin.wonders.entry": ["wonders_env"],
    "games.conformance": ["check_game"],
    "play.matches.arena": ["arena"],
    "play.matches.evaluation": ["evaluate"],
    "play.matches.recording": ["watch"],
    "methods.terms.protocol": ["LossInputs"],
    "export.api": ["export"],
    "play.policy": ["Policy"],
    "play.policy_files": ["ensemble", "load"],
    "training.api": ["resume", "train"],
    "training.progress": ["Progress", "Run"],
}
# `sparring.export` is the function. Python binds a package's name only at its first import.
import_module("sparring.export")
del globals()["export"]

_HOMES = {name: module for module, names in _PUBLIC.items() for name in names}
__all__ = sorted([*_HOMES, "SparringError"])


def __getattr__(name: str) -> Any:
    if name == "fast":
        return import_module("sparring.fast")
    if name not in _HOMES:
        raise AttributeError(f"module 'sparring' has no attribute {name!r}")
    return getattr(import_module(f"sparring.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__", "fast"]


_ENVS = "sparring.games.as_gymnasium"
gymnasium.register("sparring/Pacman-v0", f"{_ENVS}:PacmanEnv")
gymnasium.register("sparring/Maze-v0", f"{_ENVS}:CompiledEnv", kwargs={"game": "maze"})
gymnasium.register("sparring/Table-v0", f"{_ENVS}:CompiledEnv", kwargs={"game": "table"})
gymnasium.register("sparring/FiveRooms-v0", f"{_ENVS}:CompiledEnv", kwargs={"game": "five-rooms"})
gymnasium.register("sparring/CRLMaze-v0", "sparring.games.builtin.doom.env:registered_maze")
