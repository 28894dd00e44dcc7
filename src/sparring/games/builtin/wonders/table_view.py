"""The table as cards and counters, as one seat may see it, for a page to draw."""

from typing import Any

import numpy as np

from sparring.games.builtin.wonders import pieces, state
from sparring.games.builtin.wonders.pieces import CARD_DATA, CARD_NAMES, CARDS, NONE, Tables
from sparring.games.builtin.wonders.view import (
    cost_of,
    effects_of,
    held_by,
    moment_of,
    places_around,
)
from sparring.games.driver import Record


def table_for(tables: Tables, game: Record, seat: int, legal: list[int]) -> dict[str, Any]:
    """Return data in the form of a plain game's `view`, with actions for its moves."""
    title, held = held_by(game, seat)
    data: dict[str, Any] = {"": moment_of(game)}
    if len(held):
        data[title] = [_in_hand(card, legal) for card in held]
    places = places_around(game, seat)
    for other in sorted(range(game.seats), key=lambda other: (other != seat, other not in places)):
        who = "You" if other == seat else f"Seat {other + 1}"
        who += f", to your {places[other]}" if other in places else ""
        data[f"{who}: {pieces.BOARD_NAMES[game.board[other]]}"] = _city(tables, game, other)
    return data


def _in_hand(card: int, legal: list[int]) -> dict[str, Any]:
    data = CARD_DATA[CARD_NAMES[card]]
    return {
        "card": CARD_NAMES[card],
        "colour": data["colour"],
        "note": effects_of(data),
        "footer": f"Costs {cost_of(data)}",
        "moves": [action for action in legal if action % CARDS == card and action != state.DECLINE],
    }


def _city(tables: Tables, game: Record, seat: int) -> dict[str, Any]:
    units = zip(pieces.RESOURCE_NAMES, game.supplies[seat, list(pieces.SINGLES)], strict=True)
    stages = [pieces.PIECE_DATA[x] for x in tables.stages[game.board[seat]] if x != NONE]
    built = [CARD_NAMES[card] for card in np.flatnonzero(game.built[seat])]
    built.sort(key=lambda name: pieces.COUNTED.index(CARD_DATA[name]["colour"]))
    city = {
        "points": int(game.points[seat].sum()),
        "coins": int(game.coins[seat]),
        "shields": int(game.shields[seat]),
        "last turn": _last_turn(game, seat),
        "Makes up to": [
            {"card": f"{count} {name}", "tip": "With any that it has to choose between"}
            for name, count in units
            if count
        ],
        "City": [
            {"card": name, "colour": CARD_DATA[name]["colour"], "tip": effects_of(CARD_DATA[name])}
            for name in built
        ],
        "Wonder": [
            _stage(data, number < game.counts[seat, pieces.STAGE])
            for number, data in enumerate(stages)
        ],
    }
    return {title: part for title, part in city.items() if part not in ("", [])}


def _stage(data: dict[str, Any], is_built: bool) -> dict[str, Any]:
    if is_built:
        return {"card": f"Built: {effects_of(data)}", "colour": "orange"}
    return {"card": f"{effects_of(data)}, for {cost_of(data)}"}


def _last_turn(game: Record, seat: int) -> str:
    """Say what all saw it do. A card that is sold, or goes under the wonder, stays face down."""
    if not game.hand.any() or not (game.age or game.turn):
        return ""
    age, turn = (game.age, game.turn - 1) if game.turn else (game.age - 1, pieces.HAND - 2)
    use, card = divmod(game.played[age, turn, seat], CARDS)
    face_down = {state.SELL: "sold a card", state.BUILD_STAGE: "built a stage"}
    return face_down.get(use, CARD_NAMES[card])
