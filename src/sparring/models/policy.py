"""A trained player: it rates the actions of one game, and plays a legal one."""

import os
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jax
import numpy as np
from jaxtyping import Bool, Float32
from numpy.typing import ArrayLike

from sparring.base.archive import State
from sparring.base.errors import GameError, SparringError
from sparring.base.run_files import POLICY_FORMAT
from sparring.base.settings import Table
from sparring.games.protocol import Actions, Indices, Masks, Roots, best_legal
from sparring.games.roles import SEAT
from sparring.games.spaces import MASK_KEY, Observations, read_mask
from sparring.learning.experience.frames import FrameMemory, Stacks
from sparring.learning.exploration import Logits, legal_softmax, noise_on_logits, weakened
from sparring.learning.search.lookahead import Lookahead
from sparring.models.judging import Effort, judge_by, playing_by, rule_for, sharpness_of
from sparring.models.kinds import Ensemble, Model
from sparring.models.levels import Thought
from sparring.models.seat_policy import SeatPolicy

if TYPE_CHECKING:
    from sparring.learning.search.search import Judge

_ONLY_GAME = np.zeros(1, np.int64)


@cache
def _compiled(model: Model) -> tuple[Callable[..., Any], ...]:
    return jax.jit(model.logits), jax.jit(model.values), jax.jit(model.state_values)


class Policy:
    """A trained agent, from `sparring.load`. It follows one game, through `act` or `choose`."""

    def __init__(self, model: Model, arrays: Any, game: Table, step: int) -> None:
        self.model, self.arrays = model, arrays
        self.spec = model.spec
        self.game = game  # the settings of the game that it was trained on
        self.step = step
        self._logits, self._values, self._state_values = _compiled(model)
        self._on_device = jax.device_put(arrays)
        self._memory, self._rng = self.new_memory(1), np.random.default_rng()

    @property
    def parameters(self) -> int:
        """How many weights it has."""
        return self.model.size

    @property
    def mixes(self) -> bool:
        """Whether it draws its moves from its `probabilities`, as after MMD or `agent.mixes`."""
        return self.model.mixes

    @property
    def members(self) -> list["Policy"]:
        """The policies that an ensemble is made of. Any other policy has none."""
        if not isinstance(self.model, Ensemble):
            return []
        pairs = zip(self.model.members, self.arrays, strict=True)
        return [Policy(model, arrays, self.game, self.step) for model, arrays in pairs]

    def act(
        self,
        observation: Any,
        mask: ArrayLike | None = None,
        *,
        strength: float = 1.0,
        seed: int | None = None,
    ) -> int:
        """Choose a legal move: its best, or a drawn one if it `mixes` its play.

        Args:
            observation: As the game gives it.
            mask: A 0 or 1 for each action. By default it is the observation's, or all are legal.
            strength: The probability that it plays its own move and not a random legal one.
            seed: Makes this choice repeatable.

        Returns:
            The action, as the game numbers it.

        Raises:
            SparringError: The observation or the mask does not fit, or no action is legal.
        """
        if not 0 <= strength <= 1:
            raise SparringError(f"strength = {strength}: it should be between 0 and 1.")
        leaves, legal = self._leaves_of(observation), self._legal(observation, mask)
        logits = self.rate(leaves, legal, self._memory, _ONLY_GAME)
        rng = self._generator(seed)
        action = weakened(rng, self.unsearched(logits, legal, rng, self.mixes), legal, strength)
        return int(action[0]) + self.spec.first_action

    def choose(
        self,
        game: Any,
        sims: int | None = None,
        seconds: float | None = None,
        level: int | None = None,
        seed: int | None = None,
    ) -> Any:
        """Choose a move in a position of your own, which is left as it was.

        Args:
            game: A game in plain Python, or an OpenSpiel state.
            sims: Simulations to search with. 0 is the bare network. By default, a policy searches
                only if it was trained with search.
            seconds: Search for about this long instead.
            level: From 1, a beginner, to 10, its full strength and the default.
            seed: Makes its draw, or the luck within its search, repeatable.

        Returns:
            One of the game's own legal moves.

        Raises:
            SparringError: The game is over, is not the policy's, or cannot be searched.
        """
        from sparring.games.adapters.standalone import position_of

        effort = Effort.parse({"sims": sims, "seconds": seconds, "level": level})
        roots, seen, moves, why_no_search = position_of(game, self.spec, self.game)
        if why_no_search and effort.asks_for_search:
            raise SparringError(f"The policy cannot search this game: {why_no_search}.")
        stacks, rng = self._memory.push(_ONLY_GAME, seen), self._generator(seed)
        if (thought := effort.thought(self.model, not why_no_search)).searches:
            return moves[int(self.search([roots], stacks, thought, rng, self.mixes)[0])]
        logits = self.logits_of(stacks, roots.mask)
        return moves[int(self.unsearched(logits, roots.mask, rng, self.mixes, thought.blur)[0])]

    def values(self, observation: Any) -> Float32[np.ndarray, " actions"]:
        """Return each action's value in the game's reward units. A2C, PPO and BDPI have none."""
        stacks = self._memory.stack(_ONLY_GAME, self._leaves_of(observation))
        return self.values_of(stacks)[0]

    def probabilities(
        self, observation: Any, mask: ArrayLike | None = None
    ) -> Float32[np.ndarray, " actions"]:
        """Return the distribution that it samples from and teaches. The arguments are `act`'s."""
        stacks = self._memory.stack(_ONLY_GAME, self._leaves_of(observation))
        legal = self._legal(observation, mask)
        return legal_softmax(self.logits_of(stacks, legal), legal)[0]

    def state_value(self, observation: Any, mask: ArrayLike | None = None) -> float:
        """Return the value head's output, or the best legal value. Without either it raises."""
        stacks = self._memory.stack(_ONLY_GAME, self._leaves_of(observation))
        return float(self._state_values(self._on_device, stacks, self._legal(observation, mask))[0])

    def for_seat(self, seat: int | str) -> "Policy | SeatPolicy":
        """Return a player for one seat, which remembers its own frames.

        Where the seats' spaces differ, it takes that seat's observations and gives its actions.

        Args:
            seat: Its number from 0, or its agent's name in PettingZoo.

        Raises:
            SparringError: The seats differ, and there is no such seat.
        """
        own = Policy(self.model, self.arrays, self.game, self.step)
        return SeatPolicy(own, seat) if self.spec.roles else own

    def reset(self) -> None:
        """Forget earlier frames. Call it at the start of each episode."""
        self._memory.forget(_ONLY_GAME)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write it to a file that `sparring.load` reads, or raise SparringError."""
        POLICY_FORMAT.write(Path(path).expanduser(), self.to_state())

    def new_memory(self, streams: int) -> FrameMemory:
        """Return what batched play carries from move to move, with a part for each stream."""
        return FrameMemory(self.spec, streams, self.model.frames)

    def rate(
        self, observations: Observations, masks: Masks, memory: FrameMemory, streams: Indices
    ) -> Logits:
        """Return the logits for a batch of observations, which go into `memory`."""
        return self.logits_of(memory.push(streams, observations), masks)

    def search(
        self,
        parts: list[Roots],
        stacks: Stacks,
        thought: Thought,
        rng: np.random.Generator,
        is_noisy: bool = False,
        usual_batch: int = 1,
    ) -> Actions:
        """Return the move that a search finds at each root."""
        from sparring.learning.search import search  # here, as it imports Numba

        judge = self.judge(1 if thought.seconds else usual_batch)
        rule, (simulations, seconds, _) = rule_for(self.model, is_noisy, thought.blur), thought

        def choose(roots: Roots, own: Stacks) -> Actions:
            if roots.simulator.redeals:
                lookahead = Lookahead(playing_by(self.model, self.logits_of, rule), rng)
                return lookahead.choose(roots, own, rule, simulations, seconds)
            if seconds:
                return search.search_for(roots, own, judge, rule, seconds, rng)
            return search.search([roots], own, judge, rule, simulations, rng).action

        return search.part_by_part(choose, parts, stacks, 1 if seconds else 0)

    def unsearched(
        self, logits: Logits, masks: Masks, rng: np.random.Generator, samples: bool, blur: float = 0
    ) -> Actions:
        """Return the bare network's moves."""
        noise = noise_on_logits(rng, logits.shape, samples, blur / sharpness_of(self.model))
        return best_legal(logits + noise, masks)

    def judge(self, usual_batch: int) -> "Judge":
        return judge_by(self.model, self._on_device, usual_batch)

    def logits_of(self, stacks: Stacks, masks: Masks) -> Logits:
        return np.asarray(self._logits(self._on_device, stacks, masks))

    def values_of(self, stacks: Stacks) -> Logits:
        return np.array(self._values(self._on_device, stacks))

    rate_stacks, value_stacks = logits_of, values_of  # their names in the first release

    def to_state(self) -> State:
        return {"step": self.step, "game": self.game, **self.model.to_state(self.arrays)}

    def _generator(self, seed: int | None) -> np.random.Generator:
        return (
            self._rng if seed is None else np.random.default_rng(Effort.parse({"seed": seed}).seed)
        )

    def _leaves_of(self, observation: Any) -> Observations:
        if self.spec.roles and not (isinstance(observation, Mapping) and SEAT in observation):
            raise GameError("The game's seats differ, so ask policy.for_seat(AGENT) instead.")
        if _is_wrapped(observation) and not self.spec.leaves[0].path:
            observation = observation["observation"]
        leaves = tuple(x.take_from(observation).astype(x.dtype)[None] for x in self.spec.leaves)
        if not all(np.isfinite(leaf).all() for leaf in leaves):
            raise GameError("The observation holds NaN or infinity.")
        return leaves

    def _legal(self, observation: Any, mask: ArrayLike | None) -> Bool[np.ndarray, "1 actions"]:
        if mask is None and (self.spec.mask_in_observation or _is_wrapped(observation)):
            mask = observation.get(MASK_KEY)
        legal = read_mask(np.ones(self.spec.actions) if mask is None else mask, self.spec.actions)
        if not legal.any():
            raise GameError("The mask allows no action.")
        return legal[None]


def _is_wrapped(observation: Any) -> bool:
    """Return whether it has PettingZoo's form, as a built-in game's has when played that way."""
    return isinstance(observation, Mapping) and observation.keys() == {"observation", MASK_KEY}
