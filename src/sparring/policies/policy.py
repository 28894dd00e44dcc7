"""A trained player: it rates the actions of one game, and plays the best legal one."""

import os
from functools import cache
from pathlib import Path
from typing import Any, Self

import jax
import numpy as np
from jaxtyping import Float32
from numpy.typing import ArrayLike

from sparring.base.archive import ArchiveFormat, State
from sparring.base.errors import DamagedFileError, GameError, SparringError
from sparring.base.names import BEST
from sparring.base.runtime import start_jax
from sparring.base.settings import Table
from sparring.games.protocol import GameSpec, Indices, best_legal
from sparring.games.spaces import MASK_KEY, Observations, read_mask
from sparring.learning.exploration import Ratings
from sparring.learning.inputs import FrameMemory, LeafScaling, Scaling, Stacks
from sparring.learning.network_settings import NetworkSettings
from sparring.learning.networks import Architecture, Weights

POLICY_FORMAT = ArchiveFormat("policy", version=1)

_ONLY_GAME = np.zeros(1, np.int64)


@cache
def compiled(architecture: Architecture) -> Any:
    return jax.jit(architecture.__call__)


class Policy:
    """Get one from `sparring.load`. `act`, `values` and `reset` follow one game at a time."""

    def __init__(
        self,
        architecture: Architecture,
        weights: Weights,
        scaling: Scaling,
        reward_scale: float,
        game: Table,
        step: int,
    ) -> None:
        self.architecture = architecture
        self.spec = architecture.spec
        self.weights = weights
        self.scaling = scaling
        self.reward_scale = reward_scale
        self.game = game  # the settings of the game that it was trained on
        self.step = step
        self._forward = compiled(architecture)
        self._on_device = jax.device_put((weights, scaling))
        self._memory = self.new_memory(1)

    def act(self, observation: Any, mask: ArrayLike | None = None) -> int:
        """The game's own action for its own observation. Slot 0 of `mask` is the first action."""
        leaves = self._leaves_of(observation)
        if mask is None and self.spec.mask_in_observation:
            mask = observation.get(MASK_KEY)
        legal = read_mask(np.ones(self.spec.actions) if mask is None else mask, self.spec.actions)
        if not legal.any():
            raise GameError("The mask allows no action.")
        ratings = self.rate(leaves, self._memory, _ONLY_GAME)
        return int(best_legal(ratings[0], legal)) + self.spec.first_action

    def values(self, observation: Any) -> Float32[np.ndarray, " actions"]:
        """Each action's value in the game's reward units. The frame is not remembered."""
        stacks = self._memory.stack(_ONLY_GAME, self._leaves_of(observation))
        return self._rate_stacks(stacks)[0] / self.reward_scale

    def reset(self) -> None:
        """A new episode: forget earlier frames."""
        self._memory.forget(_ONLY_GAME)

    def save(self, path: str | os.PathLike[str]) -> None:
        POLICY_FORMAT.write(Path(path), self.to_state())

    def new_memory(self, streams: int) -> FrameMemory:
        """What batched play carries from move to move, with a part for each stream."""
        return FrameMemory(self.spec, streams, self.architecture.frames)

    def rate(self, observations: Observations, memory: FrameMemory, streams: Indices) -> Ratings:
        """Batched play: higher is better, and the observations go into `memory`."""
        return self._rate_stacks(memory.push(streams, observations))

    def to_state(self) -> State:
        return {
            "kind": "q-network",
            "step": self.step,
            "game": self.game,
            "spec": self.spec.to_state(),
            "network": self.architecture.settings.table(),
            "frames": self.architecture.frames,
            "reward_scale": self.reward_scale,
            "scaling": [leaf._asdict() for leaf in self.scaling],
            "weights": self.architecture.split(self.weights),
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        if state["kind"] != "q-network":
            raise SparringError(f"This Sparring knows no {state['kind']!r} policies. Upgrade it.")
        spec, network = GameSpec.from_state(state["spec"]), NetworkSettings.parse(state["network"])
        architecture = Architecture(spec, network, state["frames"])
        weights = architecture.join(state["weights"])
        scaling = tuple(LeafScaling(**leaf) for leaf in state["scaling"])
        return cls(
            architecture, weights, scaling, state["reward_scale"], state["game"], state["step"]
        )

    def _rate_stacks(self, stacks: Stacks) -> Ratings:
        return np.asarray(self._forward(*self._on_device, stacks))

    def _leaves_of(self, observation: Any) -> Observations:
        leaves = tuple(
            leaf.take_from(observation).astype(leaf.dtype)[None] for leaf in self.spec.leaves
        )
        if not all(np.isfinite(leaf).all() for leaf in leaves):
            raise GameError("The observation holds NaN or infinity.")
        return leaves


def load(path: str | os.PathLike[str]) -> Policy:
    """A policy file, or the best policy of a run folder. Loading runs no code from either."""
    file = Path(path).expanduser()
    if file.is_dir():
        file /= BEST
        if not file.exists():
            raise SparringError(
                f"{file.parent} is not a run folder with a policy: it has no {BEST}."
            )
    if not file.exists():
        raise SparringError(f"There is no policy file or run folder {file}.")
    state = POLICY_FORMAT.read(file)
    start_jax()
    try:
        return Policy.from_state(state)
    except (LookupError, TypeError, ValueError) as error:
        raise DamagedFileError(f"{file} is not a whole policy ({error!r}).") from error
