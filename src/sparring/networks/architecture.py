"""Networks over any mix of images and vectors, with all their weights in one flat vector.

With one vector, an optimiser step or a target update is a few fused loops instead of several for
each layer, which is most of the cost for small networks on a CPU.
"""

from dataclasses import dataclass
from functools import cached_property
from math import prod, sqrt
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float32

from sparring.games.plain.wiring import Wiring, wiring_of
from sparring.games.protocol import GameSpec
from sparring.games.spaces import Leaf
from sparring.learning.experience.frames import Stacks
from sparring.learning.optimiser import Weights
from sparring.networks.boards import BoardTrunk
from sparring.networks.cards import CardNetwork
from sparring.networks.encoders import Scaling, encode
from sparring.networks.layers import CardHead, Convolution, Dense, outlined_dense
from sparring.networks.move_head import MoveHead, Position, seen_from_own_side
from sparring.networks.recurrent import Recall, Recurrent, States, first_biases
from sparring.networks.settings import EACH_ACTION, NetworkSettings, image_shape, place_axes

Heads = tuple[Float32[Array, "batch actions"], Float32[Array, " batch"]]
Leaves = list[Float32[Array, "batch ..."]]

_HEAD_SHRINK = 0.1  # first values near 0 keep early targets from chasing noise


class Network(eqx.Module):
    towers: list[list[Convolution]]  # one for each leaf; empty where the leaf is only flattened
    hidden: list[Dense]
    head: Dense | None  # with a `move_head`, it is only for the state's value
    extra_heads: list[Dense | None]  # None for those that the `move_head` serves
    card_head: CardHead | None
    memory: Recurrent | None
    repeat_head: Dense | None  # adds to the output of each action that the seat has played before
    board: BoardTrunk | None
    move_head: MoveHead | None
    activation: str = eqx.field(static=True)
    is_residual: bool = eqx.field(static=True)

    def __call__(
        self, leaves: Leaves, recall: Recall | None, position: Position | None
    ) -> list[Array]:
        """Return each head's outputs. One that nobody reads is compiled away."""
        x, _, cells = self.trunk(leaves, recall, position)
        scores = iter(self.move_head(x, position, cells) if self.move_head and position else ())
        first = [next(scores)] if self.move_head else []
        outputs = jnp.hstack([*first, self.head(x)] if self.head else first)
        extra = [head(x) if head else next(scores) for head in self.extra_heads]
        if self.repeat_head and recall:
            outputs = _added(outputs, self.repeat_head(x) * recall.played)
        if self.card_head:
            outputs = _added(outputs, self.card_head(x, leaves[0][:, -1]))
        return [outputs, *extra]

    def trunk(
        self, leaves: Leaves, recall: Recall | None, position: Position | None
    ) -> tuple[Array, States | None, Array | None]:
        """Return what the heads read, the new state, and what is known of each cell of a board.

        Memory follows the first dense layer.
        """
        features, state, cells = [], None, position.planes if position else None
        if self.board and position and cells is not None:
            cells, summary = self.board(cells, position.off_board)
            features.append(summary)
        for x, tower in zip(leaves, self.towers, strict=True):
            for convolution in tower:
                x = jax.nn.relu(convolution(x))
            features.append(x.reshape(x.shape[0], -1))
        x = skipping = jnp.concatenate(features, axis=-1)
        for depth, layer in enumerate(self.hidden):
            x, ends_a_pair = layer(x), depth % 2 == 0
            if self.is_residual and depth and ends_a_pair and x.shape == skipping.shape:
                x += skipping
            x = getattr(jax.nn, self.activation)(x)
            skipping = x if ends_a_pair else skipping
            if self.memory and recall and not depth:
                # The present goes round the memory too, so that reflexes are learnt as quickly.
                state = self.memory(x, recall)
                x = jnp.concatenate([x, state], axis=-1)
        return x, state, cells


def _added(outputs: Float32[Array, "batch outputs"], first: Float32[Array, "batch fewer"]) -> Array:
    return outputs + jnp.pad(first, [(0, 0), (0, outputs.shape[1] - first.shape[1])])


@dataclass(frozen=True)
class Architecture:
    """Everything about a network but its weights. It gives an output for each action."""

    spec: GameSpec
    settings: NetworkSettings
    frames: int
    extra_heads: tuple[int, ...] = ()  # the number of outputs of each further head

    def __call__(
        self, weights: Weights, scaling: Scaling, stacks: Stacks
    ) -> Float32[Array, "batch actions"]:
        return self.forward(weights, self.encode(scaling, stacks))

    def encode(self, scaling: Scaling, stacks: Stacks) -> list[Array]:
        """Do the first half of a call, which needs no weights and so can serve many."""
        arrays, leaves = list(map(jnp.asarray, stacks)), self.spec.leaves
        kinds = map(self.settings.kinds_in, leaves)
        return [*map(encode, leaves, scaling, arrays, kinds), *arrays[len(leaves) :]]

    @cached_property
    def wiring(self) -> Wiring | None:
        return wiring_of(self.spec)

    def mean_over_actions(self, outputs: Array, encoded: list[Array]) -> Float32[Array, " batch"]:
        """Leave out empty slots, but no other action, so that values do not depend on the mask."""
        if not self.wiring:
            return outputs.mean(axis=-1)
        is_taken = encoded[len(self.spec.leaves) - 1][:, -1, :, 0] > 0
        return jnp.where(is_taken, outputs, 0).sum(axis=-1) / is_taken.sum(axis=-1).clip(1)

    def forward(self, weights: Weights, encoded: list[Array]) -> Float32[Array, "batch actions"]:
        return self.heads(weights, encoded)[0]

    def heads(self, weights: Weights, encoded: list[Array]) -> Heads:
        """Return the action outputs and the state value, which without a head is their mean."""
        outputs, value, extra = self._heads(self._network(weights), encoded)
        value = extra[0][:, 0] if extra else value  # the first of those is the mover's value
        value = self.mean_over_actions(outputs, encoded) if value is None else value
        optimism = self.settings.optimism
        return (outputs + optimism, value + optimism) if optimism else (outputs, value)

    def all_heads(self, weights: Weights, scaling: Scaling, stacks: Stacks) -> list[Array]:
        """Return the action outputs, and then those of each extra head."""
        outputs, _, extra = self._heads(self._network(weights), self.encode(scaling, stacks))
        return [outputs, *extra]

    def next_state(self, weights: Weights, encoded: list[Array]) -> States:
        """Return the recurrent state after this move. XLA shares the work with the heads."""
        leaves, recall, position = self._inputs(encoded)
        if not recall:
            return jnp.zeros((len(encoded[0]), 0))
        return jnp.hstack(
            [self._network(weights).trunk(leaves, recall, position)[1], recall.played]
        )

    @property
    def memory_units(self) -> int:
        return self.settings.memory_units(self.spec)

    def _inputs(self, encoded: list[Array]) -> tuple[list[Array], Recall | None, Position | None]:
        leaves, recalled = encoded[: len(self.spec.leaves)], encoded[len(self.spec.leaves) :]
        position = None
        if self.wiring:
            leaves, position = seen_from_own_side(self.wiring, leaves)
        leaves = list(map(self._arrange, self.spec.leaves, leaves))
        if not self.memory_units:
            return leaves, None, position
        move, whole_state, *follows = recalled
        last_move = (move[:, None] == np.arange(self.spec.actions)).astype(jnp.float32)
        state, played = jnp.split(whole_state, [self.settings.memory_size], axis=-1)
        recall = Recall(state, jnp.maximum(played, last_move), *follows)
        return [*leaves, last_move], recall, position

    def _network(self, weights: Weights) -> Any:
        return jax.tree.unflatten(jax.tree.structure(self._outline), self.named(weights).values())

    def _heads(self, network: Any, encoded: list[Array]) -> tuple[Array, Array | None, list[Array]]:
        outputs, *extra = network(*self._inputs(encoded))
        if self._head_count > 1:
            heads = outputs.reshape(outputs.shape[0], self._head_count, -1)
            own = (heads[:, 1:] * self._part_in_hand(encoded[0])[..., None]).sum(axis=1)
            outputs = heads[:, 0] + own
        if not self.settings.dueling:
            return outputs, None, extra
        value, advantages = outputs[:, -1:], outputs[:, :-1]
        mean = self.mean_over_actions(advantages, encoded)[:, None]
        return value + advantages - mean, value[:, 0], extra

    @property
    def _head_count(self) -> int:
        """One that all the parts of an action share, and perhaps one more for each part."""
        has_own = self.settings.part_heads and not self.settings.code and self.spec.choices > 1
        return 1 + self.spec.choices if has_own else 1

    def _part_in_hand(self, chosen: Array) -> Float32[Array, "batch parts"]:
        """Mark the first part that is still to come. `chosen` is the first leaf, as flags."""
        firsts = np.cumsum([0, *self.spec.leaves[0].categories[:-1]])
        is_to_come = chosen[:, -1].reshape(chosen.shape[0], -1)[:, firsts]
        return is_to_come - jnp.pad(is_to_come[:, :-1], [(0, 0), (1, 0)])

    @cached_property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        """Each array of weights by name, in their order in the flat vector."""
        arrays = jax.tree.leaves_with_path(self._outline)
        return {jax.tree_util.keystr(p, simple=True, separator="."): a.shape for p, a in arrays}

    @cached_property
    def size(self) -> int:
        return sum(map(prod, self.shapes.values()))

    def initial_weights(self, rng: np.random.Generator) -> Weights:
        # NumPy draws them, because each JAX call here would compile.
        variance = 2 if self.settings.init == "he" else 1
        named = {}
        for name, shape in self.shapes.items():
            layer, _, part = name.rpartition(".")
            spread = sqrt(variance / self.shapes[f"{layer}.weight"][0])
            is_recurrent = layer.startswith("memory.")
            if part == "weight":
                is_last = layer.endswith("head") or "heads." in layer or layer == "card_head.dense"
                shrink = _HEAD_SHRINK if is_last else 1 / sqrt(variance) ** is_recurrent
                named[name] = rng.normal(0, spread * shrink, shape)
            elif is_recurrent:
                named[name] = first_biases(self.settings.memory_size)
            elif part == "bias" and f"{layer}.gain" in self.shapes:
                # With no bias, the layer norm would hide how large the input is.
                named[name] = rng.normal(0, spread, shape)
            else:
                named[name] = np.full(shape, part == "gain")
        return self.join(named)

    def named(self, weights: Weights) -> dict[str, Any]:
        """Split the flat vector into views. JAX's own `split` has the cheapest gradient."""
        split: Any = np.split if isinstance(weights, np.ndarray) else jnp.split
        parts = zip(self.shapes.items(), split(weights, self._boundaries), strict=True)
        return {name: part.reshape(shape) for (name, shape), part in parts}

    def split(self, weights: Weights) -> dict[str, np.ndarray]:
        return self.named(np.asarray(weights))

    def join(self, named: dict[str, np.ndarray]) -> Weights:
        if {name: array.shape for name, array in named.items()} != self.shapes:
            raise ValueError("the weights do not fit the network")
        return np.concatenate([named[name].ravel() for name in self.shapes], dtype=np.float32)

    @cached_property
    def _boundaries(self) -> list[int]:
        return np.cumsum([prod(shape) for shape in self.shapes.values()])[:-1].tolist()

    def _is_convolved(self, leaf: Leaf) -> bool:
        settings = self.settings
        return bool(
            settings.convolutions and settings.is_image(leaf) and not settings.kinds_in(leaf)
        )

    def _arrange(self, leaf: Leaf, x: Float32[Array, "batch frames ..."]) -> Array:
        """Arrange images as [batch, rows, columns, frames * channels]."""
        if not self._is_convolved(leaf):
            return x
        x = jnp.moveaxis(x, place_axes(leaf, self.settings.channels), (1, 2))
        return x.reshape(*x.shape[:3], -1)

    @cached_property
    def _outline(self) -> Network | CardNetwork:
        """The network with shapes in place of its arrays."""
        if self.wiring and (units := self.settings.suit_units):
            heads = self.extra_heads, self.settings.dueling
            return CardNetwork.outlined(self.wiring, units, self.settings.hidden, *heads)
        towers, widths = zip(*map(self._tower, self._input_leaves), strict=True)
        board = BoardTrunk.outlined(self.wiring, self.settings) if self.wiring else None
        hidden, width, memory = [], sum(widths) + (board.summary_size if board else 0), None
        if self.memory_units:  # the last move is one more leaf
            towers, width = (*towers, []), width + self.spec.actions
        for units in self.settings.hidden:
            hidden.append(outlined_dense(width, units, self.settings.layer_norm))
            width = units
            if self.memory_units and not memory:
                memory, width = (
                    Recurrent.outlined(width, self.settings.memory_size),
                    width + self.settings.memory_size,
                )
        actions, wiring, move_head = self.spec.actions, self.wiring, None
        if wiring:
            actions, scores = 0, 1 + self.extra_heads.count(EACH_ACTION)
            move_head = MoveHead.outlined(wiring, width, board.filters if board else 0, scores)

        def linear(outputs: int, biased: bool = True) -> Dense | None:
            return outlined_dense(width, outputs, False, biased) if outputs else None

        head = linear(
            self._head_count * (actions + self.settings.dueling), self.settings.output_bias
        )
        extra = [linear(size or actions) for size in self.extra_heads]
        repeat_head = linear(1 if memory and self._head_count == 1 else 0)
        others = self._card_head(width), memory, repeat_head, board, move_head
        style = self.settings.activation, self.settings.residual
        return Network(list(towers), hidden, head, extra, *others, *style)

    @property
    def _input_leaves(self) -> list[Leaf]:
        return [leaf for leaf in self.spec.leaves if not leaf.is_slots]

    def _card_head(self, width: int) -> CardHead | None:
        if not self.settings.card_rows:
            return None
        rows, cards = self.settings.card_rows
        return CardHead(
            outlined_dense(width, rows * (self.spec.actions // cards), False), rows, cards
        )

    def _tower(self, leaf: Leaf) -> tuple[list[Convolution], int]:
        """Return a leaf's convolutions, and how many features come out."""
        if not self._is_convolved(leaf):
            return [], self.frames * leaf.inputs * (self.settings.kinds_in(leaf) or 1)
        rows, columns, channels = image_shape(leaf, self.settings.channels)
        tower, channels = [], channels * self.frames
        for filters, side, stride in self.settings.convolutions:
            kernel = min(side, rows), min(side, columns)
            dense = outlined_dense(prod(kernel) * channels, filters, self.settings.layer_norm)
            rows, columns = Convolution(dense, kernel, stride).places(rows, columns)
            pool = min(self.settings.pooling, rows), min(self.settings.pooling, columns)
            tower.append(Convolution(dense, kernel, stride, pool))
            rows, columns, channels = rows // pool[0], columns // pool[1], filters
        return tower, rows * columns * channels
