"""`sparring/Pacman-v0`."""

from collections import deque
from typing import Any

import numpy as np

from sparring.base.errors import GameError
from sparring.games.as_gymnasium import CompiledEnv
from sparring.games.builtin.pacman.rules import STOP
from sparring.games.builtin.pacman.settings import PacmanSettings

_GHOST_LETTERS = "NSEW"


class PacmanEnv(CompiledEnv):
    """Takes Pacman's settings as keywords. Actions are north, south, east, west and stop.

    `reset(options={"ghost_moves": ["WN", "WE"]})` replays ghosts: a string for each round, with a
    letter for each ghost. Where the letters run out, ghosts choose for themselves.
    """

    def __init__(self, render_mode: str | None = None, **settings: Any) -> None:
        super().__init__(PacmanSettings.parse({**settings, "id": "pacman"}), render_mode)
        self._ghost_moves: deque[str] = deque()

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        self._ghost_moves = deque((options or {}).get("ghost_moves", ()))
        ghosts = len(self.compiled.game.rules.ghost_starts)
        for letters in self._ghost_moves:
            if len(letters) > ghosts or not set(letters) <= set(_GHOST_LETTERS):
                raise GameError(
                    f"ghost_moves holds {letters!r}; a round is up to {ghosts} of N, S, E and W."
                )
        return super().reset(seed=seed)

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        letters = self._ghost_moves[0] if self._ghost_moves else ""
        scripted = self.compiled.records["scripted"][0]
        scripted[:] = STOP
        scripted[: len(letters)] = [_GHOST_LETTERS.index(letter) for letter in letters]
        outcome = super().step(action)
        if self._ghost_moves:  # only now, so that a refused action does not use up a round
            self._ghost_moves.popleft()
        return outcome
