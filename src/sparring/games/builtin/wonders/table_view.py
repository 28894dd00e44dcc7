"""The table as cards, counters and a score sheet, as one seat may see it, for a page to draw."""

from typing import Any

import numpy as np

from sparring.games.builtin.wonders import pieces, state
from sparring.games.builtin.wonders.pieces import CARD_DATA, CARD_NAMES, CARDS, Tables
from sparring.games.builtin.wonders.trade import UNOBTAINABLE, price
from sparring.games.builtin.wonders.view import (
    cost_of,
    counted,
    effects_of,
    held_by,
    moment_of,
    places_around,
    production_of,
)
from sparring.games.driver import Record


def table_for(tables: Tables, game: Record, seat: int, legal: list[int]) -> dict[str, Any]:
    """Return data in the form of a plain game's `view`, with actions for its moves."""
    title, held = held_by(game, seat)
    data: dict[str, Any] = {"": moment_of(game)}
    if len(held):
        data[title] = [_in_hand(tables, game, seat, card, legal) for card in held]
    else:
        data["Score sheet"] = None  # which then comes first
    places = places_around(game, seat)
    for other in sorted(range(game.seats), key=lambda other: (other != seat, other not in places)):
        who = f"Seat {other + 1}" + (f", to your {places[other]}" if other in places else "")
        data[f"{who}: {pieces.BOARD_NAMES[game.board[other]]}"] = _city(game, other)
    return data | {"Score sheet": _score_sheet(game)}


def _in_hand(
    tables: Tables, game: Record, seat: int, card: int, legal: list[int]
) -> dict[str, Any]:
    data, coins = CARD_DATA[name := CARD_NAMES[card]], price(tables, game, seat, card)
    if game.built[seat, card]:
        verdict = "✗ You have built one"
    elif game.phase == state.SEARCHING:
        verdict, coins = "✓ Free", 0
    elif coins >= UNOBTAINABLE:
        verdict = "✗ Nobody sells what you lack"
    elif coins > game.coins[seat]:
        verdict = f"✗ You would need {counted(coins, 'coin')}"
    else:
        verdict = f"✓ You pay {counted(coins, 'coin')}" if coins else "✓ You pay nothing"
    later = [other for other, own in CARD_DATA.items() if name in own.get("chain", ())]
    lines = [f"Costs {cost_of(data)}", *[f"Makes {' and '.join(later)} free"] * bool(later)]
    return {
        "card": name,
        "colour": data["colour"],
        "note": effects_of(data),
        "footer": "\n".join([*lines, verdict]),
        "dim": verdict.startswith("✗"),
        "moves": [action for action in legal if action % CARDS == card and action != state.DECLINE],
    }


def _city(game: Record, seat: int) -> dict[str, Any]:
    built = [CARD_NAMES[card] for card in np.flatnonzero(game.built[seat])]
    built.sort(key=lambda name: pieces.COUNTED.index(CARD_DATA[name]["colour"]))
    symbols = zip(pieces.SYMBOLS, game.symbols[seat], strict=True)
    city = {
        "points": int(game.points[seat].sum()),
        "coins": int(game.coins[seat]),
        "shields": int(game.shields[seat]),
        "Makes": [{"card": text, "colour": "brown"} for text in production_of(game, seat)],
        "Science": [{"card": f"{n} {name}", "colour": "green"} for name, n in symbols if n],
        "City": [
            {"card": f"{name}: {effects_of(CARD_DATA[name])}", "colour": CARD_DATA[name]["colour"]}
            for name in built
        ],
        "Wonder": [
            _stage(data, number < game.counts[seat, pieces.STAGE])
            for number, data in enumerate(pieces.stages_of(game.board[seat]))
        ],
    }
    return {title: part for title, part in city.items() if part != []}


def _stage(data: dict[str, Any], is_built: bool) -> dict[str, Any]:
    if is_built:
        return {"card": f"Built: {effects_of(data)}", "colour": "orange"}
    return {"card": f"{effects_of(data)}, for {cost_of(data)}"}


def _score_sheet(game: Record) -> dict[str, Any]:
    points = game.points[: game.seats]
    rows = [[part, *own] for part, own in zip(state.SCORED, points.T.tolist(), strict=True)]
    return {
        "columns": ["", *(f"Seat {seat + 1}" for seat in range(game.seats))],
        "rows": [*rows, ["total", *points.sum(axis=1).tolist()]],
    }
