"""The table in words, as one seat may see it, and in a picture, as an onlooker would."""

from textwrap import fill
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from sparring.games.builtin.wonders.pieces import (
    BOARD_NAMES,
    CARD_DATA,
    CARD_NAMES,
    CARDS,
    COUNTED,
    NONE,
    OWN,
    PIECE_DATA,
    PLACES,
    RESOURCE_NAMES,
    RESOURCES,
    SINGLES,
    STAGE,
    Tables,
)
from sparring.games.builtin.wonders.rules import piece_of
from sparring.games.builtin.wonders.state import (
    BUILD,
    DECLINE,
    FREE,
    SCORED,
    SEARCHING,
    SELL,
    seat_at,
)
from sparring.games.builtin.wonders.trade import next_stage, price
from sparring.games.driver import Record
from sparring.games.pictures import BACKGROUND, TEXT, captioned
from sparring.games.protocol import Picture

_POWERS = {
    "free_build": "one free build in each age",
    "from_discard": "builds a discarded card",
    "seventh_card": "plays the seventh card of each age",
    "copy_guild": "copies a neighbour's guild",
}
_COLOURS = ("#8d5a34", "#a3a8b0", "#3b7dd8", "#e8c040", "#d8453b", "#3fa55b", "#8f56c4", "#f2ead3")
_ROW, _CHIP, _WIDTH = 50, 22, 620


def describe(tables: Tables, game: Record, seat: int) -> str:
    lines = [_moment(game)]
    places = {seat_at(game, seat, place): name for place, name in enumerate(PLACES[:OWN])}
    for other in ((seat - step) % game.seats for step in range(game.seats - 1, -1, -1)):
        who = "you" if other == seat else f"to your {places[other]}" if other in places else ""
        lines += ["", _headline(tables, game, other, who)]
        if who:
            lines += (
                fill(line, 96, initial_indent="  ", subsequent_indent="    ")
                for line in _city(game, other)
            )
    if (stage := next_stage(tables, game, seat)) != NONE:
        lines.append(f"  next stage: {_piece_text(PIECE_DATA[stage])}")
    is_searching = game.phase == SEARCHING and seat == game.player
    if len(held := np.flatnonzero(game.pile if is_searching else game.hand[seat])):
        lines += ["", "The discard pile:" if is_searching else "Your hand:"]
        for card in held:
            data = CARD_DATA[CARD_NAMES[card]]
            lines.append(f"  {CARD_NAMES[card]} ({data['colour']}): {_piece_text(data)}")
    return "\n".join(lines)


def move_name(tables: Tables, game: Record, action: int) -> str:
    if action == DECLINE:
        return "decline"
    use, name = action // CARDS, CARD_NAMES[action % CARDS]
    if use in (SELL, FREE):
        return f"sell {name}" if use == SELL else f"free {name}"
    coins = price(tables, game, game.player, piece_of(tables, game, game.player, action))
    return f"{'build' if use == BUILD else 'stage'} {name}" + (f" (pay {coins})" if coins else "")


def draw(tables: Tables, game: Record) -> Picture:
    image = Image.new("RGB", (_WIDTH, _ROW * int(game.seats) + 8), BACKGROUND)
    pen = ImageDraw.Draw(image)
    for seat in range(game.seats):
        top = 6 + seat * _ROW
        pen.text((8, top), _headline(tables, game, seat), TEXT, font_size=14)
        for slot, colour in enumerate(np.repeat(_COLOURS, game.counts[seat, : STAGE + 1])):
            left = 8 + slot * _CHIP
            pen.rounded_rectangle((left, top + 20, left + _CHIP - 5, top + 42), 3, str(colour))
    return captioned(image, _moment(game))


def _moment(game: Record) -> str:
    if not game.hand.any() and game.phase != SEARCHING:
        return "The game is over."
    way = "right" if game.age == 1 else "left"
    return f"Age {'I' * (game.age + 1)}, turn {game.turn + 1} of 6. Hands pass to the {way}."


def _headline(tables: Tables, game: Record, seat: int, who: str = "") -> str:
    board = game.board[seat]
    stages = f"{game.counts[seat, STAGE]} of {(tables.stages[board] != NONE).sum()} stages"
    return (
        f"Seat {seat + 1}{f', {who}' * bool(who)}: {BOARD_NAMES[board]}, {stages}, "
        f"{game.coins[seat]} coins, {game.shields[seat]} shields, {game.points[seat].sum()} points"
    )


def _city(game: Record, seat: int) -> list[str]:
    units = zip(RESOURCE_NAMES, game.supplies[seat, list(SINGLES)], strict=True)
    parts = {"makes up to": [f"{count} {name}" for name, count in units if count]}
    built = [CARD_NAMES[card] for card in np.flatnonzero(game.built[seat])]
    parts |= {c: [name for name in built if CARD_DATA[name]["colour"] == c] for c in COUNTED}
    parts["points"] = [
        f"{n} {part}" for part, n in zip(SCORED, game.points[seat], strict=True) if n
    ]
    return [f"{title}: {', '.join(items)}" for title, items in parts.items() if items]


def _piece_text(data: dict[str, Any]) -> str:
    units = {"vp": "points", "shields": "shields", "coins": "coins"}
    effects = [f"{data[key]} {unit}" for key, unit in units.items() if key in data]
    if "makes" in data:
        effects.append(f"makes {_resources(data['makes'])}")
    if "makes_one" in data:
        effects.append(f"makes {_resources(data['makes_one'], ' or ')}")
    if "science" in data:
        effects.append(f"science ({data['science']})")
    if discount := data.get("discount"):
        sides = " and ".join(discount["sides"])
        effects.append(f"{_resources(discount['on'], '/')} for 1 coin from the {sides}")
    if per := data.get("per"):
        pays = " and ".join(f"{per[key]} {unit}" for key, unit in units.items() if key in per)
        effects.append(f"{pays} for each {'/'.join(per['count'])} at {'/'.join(per['at'])}")
    if "power" in data:
        effects.append(_POWERS[data["power"]])
    cost = _resources(data.get("cost", "")) or ("1 coin" if "coin_cost" in data else "nothing")
    chain = f", or nothing after {' or '.join(data['chain'])}" if "chain" in data else ""
    return f"{', '.join(effects)}; costs {cost}{chain}"


def _resources(letters: str, between: str = " + ") -> str:
    return between.join(RESOURCE_NAMES[RESOURCES.index(letter)] for letter in letters)
