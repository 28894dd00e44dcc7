"""The data files as arrays. A piece is a card or a wonder stage; the cards come first."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Int8, Int64

from sparring.storage.files import read_toml

RESOURCES = "WSCOGLP"
RESOURCE_NAMES = ("wood", "stone", "clay", "ore", "glass", "textile", "papyrus")
# What a city counts: cards by colour, and then two other things that some cards pay for.
COUNTED = ("brown", "grey", "blue", "yellow", "red", "green", "purple", "stage", "defeat")
BROWN, GREY, BLUE, YELLOW, RED, GREEN, PURPLE, STAGE, DEFEAT = range(len(COUNTED))
SYMBOLS = ("compass", "gear", "tablet", "any")
POWERS = ("free_build", "from_discard", "seventh_card", "copy_guild")
FREE_BUILD, FROM_DISCARD, SEVENTH_CARD, COPY_GUILD = range(len(POWERS))
PLACES = ("left", "right", "self")
LEFT, RIGHT, OWN = range(len(PLACES))
NONE = -1

FEWEST_SEATS, MOST_SEATS, AGES, HAND = 3, 7, 3, 7
MOST_STAGES = 4

# Every set of raw materials and every set of goods, as bits. No source mixes the two kinds.
RAW, GOODS = 0, 1
SETS = (*range(1, 16), *range(16, 128, 16))
RAW_SETS = 15
SINGLES = tuple(SETS.index(1 << resource) for resource in range(len(RESOURCES)))

FLAG = np.int8  # Numba cannot nest booleans in a record

PIECE = np.dtype(
    [
        ("colour", np.int8),  # or STAGE
        ("coin_cost", np.int8),
        ("needs", np.int8, len(SETS)),  # units of its cost that lie in each set
        ("chain", np.int8, 2),
        ("supplies", np.int8, len(SETS)),  # units that it can give of each set
        ("vp", np.int8),
        ("shields", np.int8),
        ("coins", np.int8),
        ("symbol", np.int8),
        ("discount", FLAG, (2, 2)),  # by side, and by kind of resource
        ("power", np.int8),
        ("per_thing", FLAG, len(COUNTED)),
        ("per_place", FLAG, len(PLACES)),
        ("per_coins", np.int8),
        ("per_vp", np.int8),
    ]
)

_DECKS = read_toml(Path(__file__).with_name("cards.toml"))
_BOARDS = read_toml(Path(__file__).with_name("boards.toml"))

CARD_DATA = {name: card for deck in _DECKS.values() for name, card in deck.items()}
CARD_NAMES = tuple(CARD_DATA)
CARDS = len(CARD_NAMES)
BOARD_NAMES = tuple(f"{name} {side}" for name in _BOARDS for side in "AB")
BOARDS = len(BOARD_NAMES)
_STAGES = [board[side] for board in _BOARDS.values() for side in "AB"]
PIECE_DATA = (*CARD_DATA.values(), *(stage for stages in _STAGES for stage in stages))
FIRST_GUILD = CARDS - len(_DECKS["guilds"])


class Tables(NamedTuple):
    pieces: Any  # of PIECE
    stages: Int64[np.ndarray, "boards stages+1"]  # each board's pieces, and then NONE
    start: Int8[np.ndarray, "boards sets"]  # what a board supplies
    copies: Int64[np.ndarray, "ages sizes cards"]  # without the guilds
    scoring_cards: Int64[np.ndarray, " some"]  # those whose points depend on the table


def stages_of(board: int) -> list[dict[str, Any]]:
    return _STAGES[board]


def tables() -> Tables:
    pieces = np.array([_piece(data) for data in PIECE_DATA], PIECE)
    stages, first = np.full((BOARDS, MOST_STAGES + 1), NONE), CARDS
    for board, own in enumerate(_STAGES):
        stages[board, : len(own)] = first + np.arange(len(own))
        first += len(own)
    start = np.array([_units(b["start"]) for b in _BOARDS.values() for _ in "AB"], np.int8)
    copies = np.zeros((AGES, MOST_SEATS - FEWEST_SEATS + 1, CARDS), np.int64)
    for age in range(AGES):
        for name, card in _DECKS[f"age{age + 1}"].items():
            copies[age, :, CARD_NAMES.index(name)] = card["copies"]
    return Tables(pieces, stages, start, copies, np.flatnonzero(pieces["per_vp"]))


def _piece(data: dict[str, Any]) -> tuple[Any, ...]:
    per, discount = data.get("per", {}), data.get("discount", {})
    chain = [CARD_NAMES.index(name) for name in data.get("chain", [])]
    return (
        COUNTED.index(data.get("colour", "stage")),
        data.get("coin_cost", 0),
        _units(data.get("cost", "")),
        [*chain, NONE, NONE][:2],
        _units(data.get("makes", "")) + (_units(data.get("makes_one", "")) > 0),
        *(data.get(key, 0) for key in ("vp", "shields", "coins")),
        SYMBOLS.index(data["science"]) if "science" in data else NONE,
        [
            [side in discount.get("sides", ()) and sample in discount["on"] for sample in "WG"]
            for side in PLACES[:OWN]
        ],
        POWERS.index(data["power"]) if "power" in data else NONE,
        [thing in per.get("count", ()) for thing in COUNTED],
        [place in per.get("at", ()) for place in PLACES],
        per.get("coins", 0),
        per.get("vp", 0),
    )


def _units(letters: str) -> Int64[np.ndarray, " sets"]:
    bits = [1 << RESOURCES.index(letter) for letter in letters]
    return np.array([sum(bool(bit & each) for bit in bits) for each in SETS])
