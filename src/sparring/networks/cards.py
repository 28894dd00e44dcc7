"""A network for a game with a deck of cards. What it learns of one suit or card serves for all.

The policy and the value have a trunk each. In a shared one, whichever has the larger gradient
crowds out the other, and which that is depends on the game.
"""

from typing import Any, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float32

from sparring.games.plain.wiring import DeckWiring, Wiring
from sparring.networks.layers import Dense, normalised, outlined_dense
from sparring.networks.move_head import ADVANTAGE_SIZE, Position
from sparring.networks.settings import EACH_ACTION

MOVE_UNITS = 24
_MINOR = 0.4  # the first size of what is added to a layer's main input

Suits = Float32[Array, "batch suits units"]
Hidden = Float32[Array, "batch units"]


class Cards(eqx.Module):
    """A position by suit. Each of its planes is a place where cards can be, such as the hand."""

    planes: Float32[Array, "batch suits planes ranks"]
    # Of each plane, how many cards of the same suit lie below and above each rank.
    below: Float32[Array, "batch suits planes ranks"]
    above: Float32[Array, "batch suits planes ranks"]
    by_suit: Float32[Array, "batch suits inputs"]
    rest: Float32[Array, "batch inputs"]

    @classmethod
    def of(cls, position: Position, deck: DeckWiring) -> Self:
        inputs, ranks = position.inputs, deck.planes.shape[-1]
        planes, is_below = inputs[:, deck.planes], np.triu(np.ones((ranks, ranks), "f"), 1)
        below, above = (_squashed(planes @ order) for order in (is_below, is_below.T))
        rest = jnp.hstack([inputs[:, deck.rest], position.seat])
        return cls(planes, below, above, inputs[:, deck.by_suit], rest)


def _squashed(count: Array) -> Array:
    """The step from none to one matters most."""
    return 0.5 * jnp.minimum(count, 1) + 0.2 * count


class SuitTrunk(eqx.Module):
    """Reads each suit with the same weights, pools them, and tells each suit of the whole."""

    own: Dense  # a row for each suit, as one may be trumps
    from_cards: Dense
    from_rest: Dense
    within: Dense
    hidden: list[Dense]
    from_whole: Dense
    last: Dense

    @classmethod
    def outlined(cls, wiring: Wiring, deck: DeckWiring, units: int, widths: Any) -> Self:
        suits, planes, ranks = deck.planes.shape
        rest, inputs = (
            len(deck.rest) + len(wiring.order),
            2 * planes * ranks + deck.by_suit.shape[1],
        )
        sizes = [rest + 2 * units, *widths]
        return cls(
            outlined_dense(suits, units, False, biased=False),
            outlined_dense(inputs, units, False),
            outlined_dense(rest, units, False, biased=False),
            outlined_dense(units, units, False),
            [outlined_dense(*pair, True) for pair in zip(sizes, widths, strict=False)],
            outlined_dense(sizes[-1], units, False, biased=False),
            outlined_dense(units, units, False),
        )

    def __call__(self, cards: Cards) -> tuple[Suits, Hidden]:
        shape = *cards.planes.shape[:2], -1
        seen = [cards.planes.reshape(shape), 0.5 * cards.above.reshape(shape), cards.by_suit]
        beside = self.own.weight + self.from_rest(cards.rest)[:, None]
        suits = self.from_cards(jnp.concatenate(seen, axis=-1)) + _MINOR**2 * beside
        suits = jax.nn.relu(normalised(suits))
        suits += _MINOR * jax.nn.relu(self.within(suits))
        whole = jnp.hstack([cards.rest, suits.mean(axis=1), suits.max(axis=1)])
        for layer in self.hidden:
            new = layer(whole)
            whole = jax.nn.relu(whole + new if new.shape == whole.shape else new)
        suits = self.last(suits) + _MINOR * self.from_whole(whole)[:, None]
        return jax.nn.relu(normalised(suits)), whole


class CardMoveHead(eqx.Module):
    """Scores a move by its parts, and by the cards and suits that it names."""

    own: Dense  # a row for each part
    from_card: Dense
    from_suit: Dense
    from_whole: Dense
    head: Dense

    @classmethod
    def outlined(
        cls, wiring: Wiring, deck: DeckWiring, units: int, width: int, scores: int
    ) -> Self:
        return cls(
            outlined_dense(wiring.parts, 2 * MOVE_UNITS, False, biased=False),
            outlined_dense(3 * deck.planes.shape[1], 2 * MOVE_UNITS, False),
            outlined_dense(units, 4 * MOVE_UNITS, False, biased=False),
            outlined_dense(width, 2 * MOVE_UNITS, False, biased=False),
            outlined_dense(MOVE_UNITS, scores, False, biased=False),
        )

    def __call__(
        self, position: Position, deck: DeckWiring, cards: Cards, suits: Suits, whole: Hidden
    ) -> list[Float32[Array, "batch slots"]]:
        slots, (count, _, ranks) = position.slots.astype(jnp.int32), deck.planes.shape
        batch, naming = slots.shape[0], jnp.asarray(deck.named)[slots]

        def named(first: int, things: int, each: int = 1) -> Array:
            """Count how often each move names each thing."""
            number = jnp.where(naming >= first, (naming - first) // each, -1)
            return (number[..., None] == np.arange(things)).sum(axis=2).astype(jnp.float32)

        by_card = jnp.concatenate([cards.planes, cards.below, cards.above], axis=2)
        by_card = by_card.swapaxes(2, 3).reshape(batch, count * ranks, -1)
        # A suit counts differently as that of a card, and as a pile that is drawn from.
        by_suit = jnp.concatenate(jnp.split(self.from_suit(suits), 2, axis=-1), axis=1)
        own_suits = jnp.concatenate([named(0, count, ranks), named(count * ranks, count)], axis=-1)
        summed = (
            jnp.where(slots[..., None] > 0, 2 * self.own.weight[slots], 0).sum(axis=2)
            + _MINOR * self.from_card(named(0, count * ranks) @ by_card)
            + _MINOR * (own_suits @ by_suit + _MINOR * self.from_whole(whole)[:, None])
        )
        units, gates = jnp.split(summed, 2, axis=-1)
        scores = jnp.where(slots[..., :1] > 0, self.head(jax.nn.relu(units) * (1 + gates)), 0)
        first, *others = jnp.moveaxis(scores, -1, 0)
        return [first, *(ADVANTAGE_SIZE * each for each in others)]


class CardNetwork(eqx.Module):
    actor: SuitTrunk
    move_head: CardMoveHead
    critic: SuitTrunk
    value_head: Dense
    suit_head: Dense  # each suit's share of the values, which add up in many games
    sizes: tuple[int, ...] = eqx.field(static=True)  # of the outputs that follow the moves' scores
    is_dueling: bool = eqx.field(static=True)

    @classmethod
    def outlined(
        cls, wiring: Wiring, units: int, widths: Any, sizes: tuple[int, ...], is_dueling: bool
    ) -> Self:
        assert wiring.deck
        trunk = SuitTrunk.outlined(wiring, wiring.deck, units, widths)
        width, values = trunk.from_whole.weight.shape[0], sum(sizes) + is_dueling
        scores = 1 + sizes.count(EACH_ACTION)
        move_head = CardMoveHead.outlined(wiring, wiring.deck, units, width, scores)
        heads = outlined_dense(width, values, False), outlined_dense(units, values, False, False)
        return cls(trunk, move_head, trunk, *heads, sizes, is_dueling)

    def __call__(self, leaves: Any, recall: Any, position: Position) -> list[Array]:
        """Return each head's outputs, as `Network` does."""
        deck = position.wiring.deck
        assert deck
        cards = Cards.of(position, deck)
        first, *scores = self.move_head(position, deck, cards, *self.actor(cards))
        suits, whole = self.critic(cards)
        values = self.value_head(whole) + _MINOR * self.suit_head(suits.sum(axis=1))
        *heads, value = jnp.split(values, np.cumsum(self.sizes, dtype=int), axis=-1)
        extra = [x if size else scores.pop(0) for size, x in zip(self.sizes, heads, strict=True)]
        return [jnp.hstack([first, value]) if self.is_dueling else first, *extra]
