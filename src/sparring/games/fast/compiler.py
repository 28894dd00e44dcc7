"""Compiling a user's functions one by one, so that an error can name the function and the line."""

import inspect
import re
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar, cast

import numba
from numba.core.errors import NumbaError, UnsupportedBytecodeError

from sparring.games import driver
from sparring.games.driver import Kernel
from sparring.runtime.errors import GameError

_Function = TypeVar("_Function", bound=Callable[..., Any])

PARAMETERS = {
    "reset": ("rules", "game"),
    "step": ("rules", "game", "action", "reward"),
    "observe": ("rules", "game", "seat", "observation", "mask"),
    "report": ("rules", "game", "seat", "figures"),
}
_COLOURS = re.compile(r"\x1b\[\d+m")


def kernel(function: _Function) -> _Function:
    """Return a function compiled, so that the game's can call it. A bad index raises an error."""
    return cast(_Function, _jitted(function))


@cache
def _jitted(function: Callable[..., Any]) -> Any:
    plain = getattr(function, "py_func", function)
    return numba.njit(nogil=True, boundscheck=True)(plain)


def compiled(role: str, function: Any, examples: dict[str, Any]) -> Kernel:
    """Compile it for arguments like the `examples`."""
    names, plain = PARAMETERS[role], getattr(function, "py_func", function)
    if not inspect.isfunction(plain) or len(inspect.signature(plain).parameters) != len(names):
        raise GameError(f"The game's {role} should be a plain function of ({', '.join(names)}).")
    dispatcher, signature = _jitted(plain), tuple(numba.typeof(examples[name]) for name in names)
    try:
        dispatcher.compile(signature)
    except (NumbaError, UnsupportedBytecodeError) as error:
        raise GameError(f"The game's {role} does not compile: {_cause(str(error))}") from error
    except KeyError as error:  # Numba lets this one through
        raise GameError(
            f"The game's {role} does not compile: game.{error.args[0]} is not a field of its "
            f"state. ({plain.__code__.co_filename}, line {plain.__code__.co_firstlineno} or below)"
        ) from error
    returned = dispatcher.overloads[signature].signature.return_type
    if role == "step" and not isinstance(returned, numba.types.Integer | numba.types.Boolean):
        raise GameError("The game's step should always return a status, such as fast.GOES_ON.")
    return dispatcher


def _cause(message: str) -> str:
    """Find the first reason and place in Numba's long account, which are the innermost."""
    lines = [line.strip() for line in _COLOURS.sub("", message).splitlines() if line.strip()]
    reason = next(line for line in lines if not line.startswith("Failed in"))
    if found := re.search(r"Untyped global name '(\w+)'.*<class 'function'>", reason):
        reason = f"it calls {found[1]}, which needs @fast.kernel above it."
    place = re.search(r'File "(.+?)", line (\d+)', message)
    return f"{reason[:300]} ({place[1]}, line {place[2]})" if place else reason[:300]


@cache
def batch_kernels(reset: Kernel, step: Kernel, observe: Kernel, report: Kernel) -> tuple[Any, Any]:
    # Nothing of an earlier move is left for them to read, or a resume would not be exact.
    @numba.njit(nogil=True)
    def clean_observe(rules: Any, game: Any, seat: int, observation: Any, mask: Any) -> None:
        observation.fill(0)
        mask.fill(True)
        observe(rules, game, seat, observation, mask)

    @numba.njit(nogil=True)
    def clean_report(rules: Any, game: Any, seat: int, figures: Any) -> None:
        figures.fill(0)
        report(rules, game, seat, figures)

    @numba.njit(nogil=True)
    def reset_batch(rules: Any, games: Any, turn: Any, which: Any, seeds: Any) -> None:
        driver.reset_batch(reset, clean_observe, rules, games, turn, which, seeds)

    @numba.njit(nogil=True)
    def step_batch(rules: Any, games: Any, turn: Any, actions: Any, limit: int) -> None:
        driver.step_batch(step, clean_observe, clean_report, rules, games, turn, actions, limit)

    return reset_batch, step_batch
