"""The way in to the PettingZoo form, which can be imported without PettingZoo."""

from typing import Any

from sparring.runtime.errors import require_extra


def wonders_env(players: int = 4, render_mode: str | None = None) -> Any:
    """Make 7 Wonders as a turn-based PettingZoo environment.

    Args:
        players: From 3 to 7.
        render_mode: As in PettingZoo.

    Returns:
        An `AECEnv`.

    Raises:
        SparringError: An argument is wrong, or the `boards` extra is missing.
    """
    require_extra("boards", "PettingZoo", "pettingzoo")
    from sparring.games.builtin.wonders.env import WondersEnv

    return WondersEnv(players, render_mode)
