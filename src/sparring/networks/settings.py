"""The shape of a network, and the shape that suits a game when none is given."""

from collections.abc import Collection
from math import prod
from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from sparring.games.plain.wiring import board_cells, deck_of
from sparring.games.protocol import GameSpec
from sparring.games.spaces import Leaf
from sparring.runtime.errors import SparringError
from sparring.schema.settings import AUTO, OneOrMore, Settings
from sparring.usercode.code import CodeSetting

Width = Annotated[int, Field(ge=1, le=16_384)]
Channels = Literal["first", "last"]
Combine = Literal["product", "mean", "mean-q", "vote"]

EACH_ACTION = 0  # in place of a head's number of outputs: it has one for each action
TYPICAL_VALUE = 5.0  # what the reward scale makes of a large return
MAX_MEMBERS = 64  # the product of an ensemble reaches 2 to this power, which float32 still holds


class NetworkSettings(Settings):
    hidden: tuple[Width, ...] = Field(AUTO, max_length=32)
    """Units in each dense layer, as in `[128, 64]`."""
    convolutions: tuple[tuple[Width, Width, Width], ...] = Field(AUTO, max_length=32)
    """`[filters, kernel, stride]` for each unpadded layer that images pass first. A kernel larger than its input shrinks to fit. With `[]`, images are flattened."""  # noqa: E501
    board_blocks: int = Field(0, ge=0, le=32)
    """Residual blocks of convolutions over the board of a game in plain Python. Each move is then scored at the cells that it names."""  # noqa: E501
    board_filters: Width = AUTO
    """Their width: 32, or less on a large board."""
    suit_units: int = Field(AUTO, ge=0, le=1024)
    """If not 0, a plain game's [cards](plain-games.md#cards) are read suit by suit, with this many units and the same weights. MMD chooses it where it finds a deck."""  # noqa: E501
    pooling: int = Field(1, ge=1, le=64)
    """After each convolution, keep the largest value of each square of this side."""
    images: Annotated[tuple[str, ...], OneOrMore] = AUTO
    """The parts of the observation that are boards or pictures, by key. A plain one is `observation`. The rest are vectors or tables."""  # noqa: E501
    cell_kinds: int = Field(AUTO, ge=0, le=256)
    """If not 0, the whole numbers in images name this many kinds of thing, as MiniGrid's do. Each kind in each cell is then an input of its own, with no convolutions. It is chosen only for a network with memory."""  # noqa: E501
    channels: Channels = AUTO
    """Whether an image's channels are its first or its last axis."""
    memory: Literal["none", "gru"] = "none"
    """A recurrent layer after the first dense one, by which a seat remembers its episode. It is for `ppo`, `a2c` and `mmd`. [Memory](../guides/memory.md)."""  # noqa: E501
    memory_size: Width = 64
    """Its units."""
    card_rows: tuple[Width, ...] = ()
    """`[rows, cards]` if the observation begins with rows of a number for each card, and the actions are such rows too. Each action then also depends directly on its own card's numbers."""  # noqa: E501
    part_heads: bool = AUTO
    """Where the parts of an action are chosen in turn, each has outputs of its own. Chosen unless that makes over 20,000."""  # noqa: E501
    activation: Literal["relu", "tanh"] = "relu"
    """What follows each dense layer. Convolutions always have a ReLU."""
    dueling: bool = True
    """Give the state's value a head of its own, apart from each action's advantage or logit (Wang et al. 2016)."""  # noqa: E501
    residual: bool = False
    """After the first dense layer, each pair of layers adds to its input, if it has that width."""
    layer_norm: bool = True
    """Normalise each layer before its activation."""
    init: Literal["he", "lecun"] = "he"
    """First weights have a variance of 2 (He) or 1 (LeCun) over the number of inputs."""
    optimism: float = 0.0
    """Added to every output. Values that start high make an agent try what it has not."""
    output_bias: bool = True
    """Without it and with `hidden = []`, a one-hot observation gives a plain table of values."""
    code: CodeSetting = ""
    """`FILE.py:NAME` of an Equinox network of your own, in place of the built-in one. `agent.network=X` is short for it."""  # noqa: E501

    @field_validator("hidden", mode="before")
    @classmethod
    def _one_layer(cls, given: object) -> object:
        return [given] if isinstance(given, int) else given

    @field_validator("card_rows")
    @classmethod
    def _is_a_pair(cls, given: tuple[int, ...]) -> tuple[int, ...]:
        if len(given) not in (0, 2):
            raise ValueError("it should be [rows, cards], or []")
        return given

    @model_validator(mode="after")
    def _has_a_place_for_memory(self) -> Self:
        if self.remembers and (self.code or self.hidden == ()):
            raise ValueError("memory needs a built-in network with at least one hidden layer")
        return self

    @property
    def remembers(self) -> bool:
        return self.memory != "none"

    @property
    def is_only_dense(self) -> bool:
        """Whether it is the built-in network, with nothing but one dense layer after another."""
        has_more = self.code or self.card_rows or self.residual or self.remembers or self.cell_kinds
        return not (has_more or self.part_heads or (self.images and self.convolutions))

    def memory_units(self, spec: GameSpec) -> int:
        """Return the size of its state: the recurrent layer's, and a flag for each action."""
        return self.remembers * (self.memory_size + spec.actions)

    def is_image(self, leaf: Leaf) -> bool:
        return leaf.label in self.images

    def kinds_in(self, leaf: Leaf) -> int:
        """Return how many inputs each number of a leaf becomes, or 0 if they are amounts."""
        is_grid = self.cell_kinds and self.is_image(leaf) and "int" in leaf.dtype
        return self.cell_kinds if is_grid and not self.code else 0

    def with_images_chosen(self, spec: GameSpec, tables: Collection[str] = ()) -> Self:
        """Choose the images. `tables` only look like them, unless convolutions were asked for."""
        possible = [x.label for x in spec.leaves if _may_be_image(x)]
        for name in set(self.images or ()) - set(possible):
            raise SparringError(
                f"agent.network.images names {name}, but the parts with two to four axes are: "
                f"{', '.join(possible) or 'none'}."
            )
        found = (x for x in spec.leaves if looks_like_image(x))
        images = tuple(x.label for x in found if self.convolutions or x.label not in tables)
        return self.with_defaults(images=images)

    def with_board_filters_chosen(self, spec: GameSpec) -> Self:
        if not (self.board_blocks and (cells := board_cells(spec))):
            return self
        return self.with_defaults(board_filters=32 if cells <= 81 else 24 if cells <= 144 else 16)

    def suited_to(self, spec: GameSpec, channels: Channels | None = None) -> Self:
        """Choose the shape that suits a game. `channels` is where the game says that they are."""
        if self.card_rows:
            _require_card_rows(spec, *self.card_rows)
        if self.suit_units and (self.code or self.remembers or not deck_of(spec)):
            raise SparringError(
                "agent.network.suit_units needs a plain game in which a deck was found, and the "
                "built-in network without memory."
            )
        chosen = self.with_images_chosen(spec).with_board_filters_chosen(spec)
        images = filter(chosen.is_image, spec.leaves)
        largest = max(images, key=lambda leaf: leaf.inputs, default=None)
        channels = self.channels or channels or (_channel_order(largest) if largest else "last")
        if self.code:
            return chosen.with_defaults(channels=channels, convolutions=(), hidden=())
        if spec.choices > 1:
            chosen = chosen.with_defaults(part_heads=spec.choices * spec.actions <= 20_000)
        wide = (
            largest
            or sum(leaf.inputs for leaf in spec.leaves) > 128
            or spec.actions > 32
            or chosen.part_heads
        )
        return chosen.with_defaults(
            channels=channels,
            convolutions=_convolutions(min(image_shape(largest, channels)[:2])) if largest else (),
            hidden=(128, 64) if wide else (64, 64),
        )


def _require_card_rows(spec: GameSpec, rows: int, cards: int) -> None:
    first = spec.leaves[0]
    is_vector = len(first.shape) == 1 and not first.categories
    if not (is_vector and rows * cards <= first.inputs and cards <= spec.actions):
        raise SparringError(
            f"agent.network.card_rows = [{rows}, {cards}] needs an observation that begins with a "
            f"vector of {rows * cards} numbers or more, and {cards} actions or more. The game has "
            f"{spec.describe()}."
        )


def _may_be_image(leaf: Leaf) -> bool:
    return not (leaf.categories or leaf.is_slots) and 2 <= len(leaf.shape) <= 4


def looks_like_image(leaf: Leaf) -> bool:
    """Judge by its shape alone. One with four axes is a stack of frames."""
    if not _may_be_image(leaf):
        return False
    return len(leaf.shape) == 3 or min(image_shape(leaf, _channel_order(leaf))[:2]) >= 5


def place_axes(leaf: Leaf, channels: Channels) -> tuple[int, int]:
    """Return the axes of an image's rows and columns, counted from the end."""
    return (-3, -2) if channels == "last" and len(leaf.shape) > 2 else (-2, -1)


def image_shape(leaf: Leaf, channels: Channels) -> tuple[int, int, int]:
    """Return an image's rows, columns, and the channels of all its frames."""
    rows, columns = (leaf.shape[axis] for axis in place_axes(leaf, channels))
    return rows, columns, prod(leaf.shape) // (rows * columns)


def _channel_order(leaf: Leaf) -> Channels:
    """Guess it, taking rows and columns to be the two neighbouring axes most alike in length."""
    if len(leaf.shape) == 2:
        return "last"
    first, middle, last = leaf.shape[-3:]
    return "first" if _ratio(middle, last) < _ratio(first, middle) else "last"


def _ratio(a: int, b: int) -> float:
    return max(a, b) / min(a, b)


def _convolutions(side: int) -> tuple[tuple[int, int, int], ...]:
    if side <= 12:
        return ((16, min(3, side), 1),)
    if side <= 40:
        return (16, 3, 2), (16, 3, 2)
    if side <= 100:
        return (16, 4, 4), (32, 3, 2), (32, 3, 2)
    return (16, 8, 8), (32, 3, 2), (32, 3, 2)
