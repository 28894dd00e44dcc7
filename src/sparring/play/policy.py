"""A trained player: it rates the actions of one game, and plays a legal one."""

import os
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float32
from numpy.typing import ArrayLike

from sparring.games.protocol import Actions, Indices, Masks, Roots, best_legal
from sparring.games.spaces import Observations
from sparring.learning.experience.frames import Stacks, StreamMemory
from sparring.learning.exploration import Logits, legal_softmax, noise_on_logits, weakened
from sparring.networks.backends.choice import action_outputs, backend_for
from sparring.networks.models import Ensemble, Model, NetworkModel, is_solved
from sparring.networks.padding import call_padded
from sparring.play.inputs import batch_of, leaves_of, masks_of
from sparring.play.levels import Effort, SearchBudget
from sparring.play.seat_policy import SeatPolicy
from sparring.runtime.devices import for_playing
from sparring.runtime.errors import SparringError, brief
from sparring.runtime.seeds import reseeded
from sparring.schema.settings import RawSettings
from sparring.search.evaluators import network_evaluator, playing_by, rule_for, sharpness_of
from sparring.search.forest import SearchRule
from sparring.search.lookahead import Lookahead
from sparring.search.playouts import Playing
from sparring.storage.archive import State
from sparring.storage.run_files import POLICY_FORMAT

if TYPE_CHECKING:
    from sparring.search.tree_search import Evaluator

_ONLY_GAME = np.zeros(1, np.int64)


@cache
def _compiled(model: Model) -> tuple[Callable[..., Any], ...]:
    def with_state(arrays: Any, stacks: Stacks, mask: Any) -> Any:
        return jnp.hstack(
            [model.logits(arrays, stacks, mask), model.next_state(arrays, stacks, mask)]
        )

    functions: list[Any] = [model.logits, model.values, model.state_values, with_state]
    return tuple(map(jax.jit, functions))


class Policy:
    """A trained agent, from `sparring.load`. It follows one game, through `act` or `choose`."""

    def __init__(
        self, model: Model, arrays: Any, game: RawSettings, step: int, allows_numba: bool = False
    ) -> None:
        self.model, self.arrays, self.allows_numba = model, arrays, allows_numba
        self._forwards: dict[int, Callable[[Stacks], Logits] | None] = {}  # by the batch's size
        self.spec = model.spec
        self.game = game  # the settings of the game that it was trained on
        self.step = step
        self._logits, self._values, self._state_values, self._with_state = _compiled(model)
        self._on_device = for_playing(arrays)
        self._rng, self._seeded = np.random.default_rng(), np.random.default_rng(0)
        self._memory = self.new_memory(1)  # of the games in the latest `act`
        self._memory_by_seat = self.new_memory(self.spec.seats)  # for `choose`

    @property
    def parameters(self) -> int:
        """How many weights it has."""
        return self.model.size

    @property
    def mixes(self) -> bool:
        """Whether it draws its moves from its `probabilities`, as after MMD or `agent.mixes`."""
        return self.model.stochastic

    @property
    def remembers(self) -> bool:
        """Whether its network has memory, so that it has to be asked for each of a seat's moves."""
        return bool(self.model.memory_units)

    @property
    def looks_back(self) -> bool:
        return self.remembers or self.model.frames > 1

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
        mask: Any = None,
        *,
        sample: bool = False,
        strength: float = 1.0,
        seed: int | None = None,
    ) -> Any:
        """Choose a legal move: its best, or a drawn one if it `mixes` its play.

        Args:
            observation: As the game gives it, or a batch as a vector environment does.
            mask: A 0 or 1 for each action, with a row for each observation of a batch. By default
                it is the observation's, or all are legal.
            sample: Draw the move from its `probabilities`.
            strength: The probability that it plays its own move and not a random legal one.
            seed: Makes this choice repeatable.

        Returns:
            The action, as the game's action space has it. For a batch, each has an axis in front.

        Raises:
            SparringError: The observation or the mask does not fit, or no action is legal.
        """
        if not 0 <= strength <= 1:
            raise SparringError(f"strength = {strength}: it should be between 0 and 1.")
        spec, rng, batch = self.spec, self._generator(seed), batch_of(self.spec, observation)
        leaves, chosen = leaves_of(spec, observation, batch), list[Actions]()
        for legal in masks_of(spec, observation, mask, batch):
            if chosen:  # the next part of the move sees the earlier ones, in the first leaf
                leaves[0][:, len(chosen) - 1] = chosen[-1] + 1
            games, stacks = self._remembered(leaves)
            if not batch and (forward := self._without_xla(1)):
                logits = forward(stacks)
            else:
                logits = self.advance(self._memory, games, stacks, legal)
            actions = self.unsearched(logits, legal, rng, sample or self.mixes)
            chosen.append(weakened(rng, actions, legal, strength))
            self._memory.note_moves(games, chosen[-1])
        if not (compound := spec.compound):
            return chosen[0] + spec.first_action if batch else int(chosen[0][0]) + spec.first_action
        parts = np.transpose(
            chosen if compound.in_turn else np.unravel_index(chosen[0], compound.sizes)
        )
        moves = list(map(compound.own_form, parts))
        return jax.tree.map(lambda *each: np.stack(each), *moves) if batch else moves[0]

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
            sims: Simulations to search with. 0 is the bare network. By default it is the
                policy's own number, which is 0 unless search is known to help it.
            seconds: Search for about this long instead.
            level: From 1, a beginner, to 10, its full strength and the default.
            seed: Makes its draw, or the luck within its search, repeatable.

        Returns:
            One of the game's own legal moves.

        Raises:
            SparringError: The game is over, is not the policy's, or cannot be searched.
        """
        from sparring.games.outside.positions import position_of

        effort = Effort.parse({"sims": sims, "seconds": seconds, "level": level})
        roots, seen, moves, why_no_search = position_of(game, self.spec, self.game)
        if why_no_search and effort.asks_for_search and not is_solved(self.model):
            raise SparringError(f"The policy cannot search this game: {why_no_search}.")
        memory, seat, rng = self._memory_by_seat, roots.player, self._generator(seed)
        budget = effort.budget(self.model, not why_no_search)
        stacks = memory.push(seat, seen)
        if budget.searches:
            return moves[int(self.search([roots], stacks, budget, rng, self.mixes)[0])]
        logits = self.advance(memory, seat, stacks, roots.mask)
        actions = self.unsearched(logits, roots.mask, rng, self.mixes, budget.blur)
        memory.note_moves(seat, actions)
        return moves[int(actions[0])]

    def values(self, observation: Any) -> Float32[np.ndarray, " actions"]:
        """Return each action's value in the game's reward units. A2C, PPO and BDPI have none."""
        return self.values_of(self._glance(observation))[0]

    def probabilities(
        self, observation: Any, mask: ArrayLike | None = None
    ) -> Float32[np.ndarray, " actions"]:
        """Return the distribution that it samples from and teaches. The arguments are `act`'s."""
        stacks, legal = self._glance(observation), masks_of(self.spec, observation, mask)[0]
        return legal_softmax(self.logits_of(stacks, legal), legal)[0]

    def state_value(self, observation: Any, mask: ArrayLike | None = None) -> float:
        """Return the value head's output, or the best legal value. Without either it raises."""
        stacks, legal = self._glance(observation), masks_of(self.spec, observation, mask)[0]
        return float(self._state_values(self._on_device, stacks, legal)[0])

    def with_model(self, **fields: Any) -> "Policy":
        """Return a copy whose model has other values in these fields."""
        model: Any = self.model
        return Policy(replace(model, **fields), self.arrays, self.game, self.step)

    def for_seat(self, seat: int | str) -> "Policy | SeatPolicy":
        """Return a player for one seat, which has its own frames and memory.

        Where the seats' spaces differ, it takes that seat's observations and gives its actions.

        Args:
            seat: Its number from 0, or its agent's name in PettingZoo.

        Raises:
            SparringError: The seats differ, and there is no such seat.
        """
        own = Policy(self.model, self.arrays, self.game, self.step)
        return SeatPolicy(own, seat) if self.spec.roles else own

    def reset(self, which: ArrayLike | None = None) -> None:
        """Forget earlier frames, and clear its memory. Call it at the start of each episode.

        After `act` on a batch, `which` may pick some of its games, by number or by a flag for each.
        """
        games = np.arange(len(self._memory.is_fresh))
        if which is not None and self.looks_back:
            try:
                games = games[np.asarray(which)] if np.size(which) else games[:0]
            except IndexError:
                raise SparringError(
                    f"which = {brief(which)}: the latest batch had {len(games)} games."
                ) from None
        self._memory.forget(games)
        self._memory_by_seat.forget(np.arange(self.spec.seats))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write it to a file that `sparring.load` reads, or raise SparringError."""
        POLICY_FORMAT.write(Path(path).expanduser(), self.to_state())

    def new_memory(self, streams: int) -> StreamMemory:
        """Return what batched play carries from move to move, with a part for each stream."""
        return StreamMemory(self.spec, streams, self.model.frames, self.model.memory_units)

    def advance(
        self, memory: StreamMemory, streams: Indices, stacks: Stacks, masks: Masks, usual: int = 0
    ) -> Logits:
        """Return the logits for stacks just pushed to `memory`, which keeps any recurrent state.

        With a `usual` size, the batch is padded as `call_padded` does.
        """
        if usual and (quicker := self._without_xla(usual)):
            return quicker(stacks)
        forward = partial(self._with_state if self.remembers else self._logits, self._on_device)
        outputs = call_padded(forward, usual, stacks, masks) if usual else forward(stacks, masks)
        outputs = np.asarray(outputs)
        memory.note_states(streams, outputs[:, self.spec.actions :])
        return outputs[:, : self.spec.actions]

    def search(
        self,
        parts: list[Roots],
        stacks: Stacks,
        budget: SearchBudget,
        rng: np.random.Generator,
        is_noisy: bool = False,
        usual_batch: int = 1,
    ) -> Actions:
        """Return the move that a search finds at each root."""
        from sparring.search import tree_search as search  # here, as it imports Numba

        evaluator = self.evaluator(1 if budget.seconds else usual_batch)
        rule, (simulations, seconds, _) = rule_for(self.model, is_noisy, budget.blur), budget

        def choose(roots: Roots, own: Stacks) -> Actions:
            if roots.simulator.redeals:
                lookahead = Lookahead(self.playing(rule), rng)
                return lookahead.choose(roots, own, rule, simulations, seconds)
            if seconds:
                return search.search_for(roots, own, evaluator, rule, seconds, rng)
            batched = search.batched(rule, len(roots.player), simulations)
            return search.search([roots], own, evaluator, batched, simulations, rng).action

        return search.part_by_part(choose, parts, stacks, 1 if seconds else 0)

    def unsearched(
        self, logits: Logits, masks: Masks, rng: np.random.Generator, samples: bool, blur: float = 0
    ) -> Actions:
        """Return the bare network's moves."""
        noise = noise_on_logits(rng, logits.shape, samples, blur / sharpness_of(self.model))
        return weakened(rng, best_legal(logits + noise, masks), masks, 1 - self.model.epsilon)

    def playing(self, rule: SearchRule) -> Playing:
        values_of = partial(self._state_values, self._on_device)
        return playing_by(self.model, self.logits_of, rule, values_of)

    def evaluator(self, usual_batch: int) -> "Evaluator":
        return network_evaluator(self.model, self._on_device, usual_batch)

    def logits_of(self, stacks: Stacks, masks: Masks) -> Logits:
        return np.asarray(self._logits(self._on_device, stacks, masks))

    def values_of(self, stacks: Stacks) -> Logits:
        return np.array(self._values(self._on_device, stacks))

    def to_state(self) -> State:
        return {"step": self.step, "game": self.game, **self.model.to_state(self.arrays)}

    def _without_xla(self, batch: int) -> Callable[[Stacks], Logits] | None:
        """Return a quicker way to its logits for batches of this size, if there is one."""
        model = self.model
        if batch not in self._forwards:
            self._forwards[batch] = None
            if isinstance(model, NetworkModel) and model.logits_are_outputs:
                allows_numba = self.allows_numba and model.plays_by_value
                if (backend := backend_for(model.architecture, batch, allows_numba)) != "xla":
                    self._forwards[batch] = action_outputs(backend, model.architecture, self.arrays)
        return self._forwards[batch]

    def _remembered(self, leaves: Observations) -> tuple[Indices, Stacks]:
        """Number a batch's games, and add their past. Another size of batch starts anew."""
        if not self.looks_back:
            return _ONLY_GAME, tuple(leaf[:, None] for leaf in leaves)
        if (count := len(leaves[0])) != len(self._memory.is_fresh):
            self._memory = self.new_memory(count)
        return (games := np.arange(count)), self._memory.push(games, leaves)

    def _glance(self, observation: Any) -> Stacks:
        return self._memory.stack(_ONLY_GAME, leaves_of(self.spec, observation))

    def _generator(self, seed: int | None) -> np.random.Generator:
        if seed is None:
            return self._rng
        is_plain = type(seed) is int and seed >= 0  # parsing takes longer than a small network does
        return reseeded(self._seeded, seed if is_plain else Effort.parse({"seed": seed}).seed)
