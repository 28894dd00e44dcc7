"""The table in words, as one seat may see it, and in a picture, as an onlooker would."""

from textwrap import TextWrapper
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from sparring.games.builtin.wonders import pieces, state
from sparring.games.builtin.wonders.pieces import CARDS, NONE, OWN, Tables
from sparring.games.builtin.wonders.rules import piece_of
from sparring.games.builtin.wonders.state import seat_at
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
_NO_CARDS = ("stage", "defeat")
_CITIES = {1: "your city", 2: "your neighbours' cities", 3: "your and your neighbours' cities"}
_COLOURS = ("#8d5a34", "#a3a8b0", "#3b7dd8", "#e8c040", "#d8453b", "#3fa55b", "#8f56c4", "#f2ead3")
_INDENTED = TextWrapper(96, initial_indent="  ", subsequent_indent="    ")
_ROW, _CHIP, _WIDTH = 50, 22, 620


def describe(tables: Tables, game: Record, seat: int) -> str:
    lines = [moment_of(game)]
    places = places_around(game, seat)
    for other in ((seat - step) % game.seats for step in range(game.seats - 1, -1, -1)):
        who = "you" if other == seat else f"to your {places[other]}" if other in places else ""
        lines += ["", _headline(tables, game, other, who)]
        if who:
            lines += map(_INDENTED.fill, _city(game, other))
    if (stage := next_stage(tables, game, seat)) != NONE:
        lines.append(f"  next stage: {_piece_text(pieces.PIECE_DATA[stage])}")
    title, held = held_by(game, seat)
    if len(held):
        lines += ["", f"{title}:"]
        for card in held:
            data = pieces.CARD_DATA[pieces.CARD_NAMES[card]]
            lines.append(f"  {pieces.CARD_NAMES[card]} ({data['colour']}): {_piece_text(data)}")
    return "\n".join(lines)


def places_around(game: Record, seat: int) -> dict[int, str]:
    """Return the side that each of its neighbours is on."""
    return {seat_at(game, seat, place): name for place, name in enumerate(pieces.PLACES[:OWN])}


def held_by(game: Record, seat: int) -> tuple[str, np.ndarray]:
    """Return the cards that it chooses from, with a title for them."""
    if game.phase == state.SEARCHING and seat == game.player:
        return "The discard pile", np.flatnonzero(game.pile)
    return "Your hand", np.flatnonzero(game.hand[seat])


def move_name(tables: Tables, game: Record, action: int) -> str:
    if action == state.DECLINE:
        return "decline"
    use, name = action // CARDS, pieces.CARD_NAMES[action % CARDS]
    if use in (state.SELL, state.FREE):
        return f"sell {name}" if use == state.SELL else f"free {name}"
    coins = price(tables, game, game.player, piece_of(tables, game, game.player, action))
    verb = "build" if use == state.BUILD else "stage"
    return f"{verb} {name} (pay {coins})" if coins else f"{verb} {name}"


def draw(tables: Tables, game: Record) -> Picture:
    image = Image.new("RGB", (_WIDTH, _ROW * int(game.seats) + 8), BACKGROUND)
    pen = ImageDraw.Draw(image)
    for seat in range(game.seats):
        top = 6 + seat * _ROW
        pen.text((8, top), _headline(tables, game, seat), TEXT, font_size=14)
        for slot, colour in enumerate(np.repeat(_COLOURS, game.counts[seat, : pieces.STAGE + 1])):
            left = 8 + slot * _CHIP
            pen.rounded_rectangle((left, top + 20, left + _CHIP - 5, top + 42), 3, str(colour))
    return captioned(image, moment_of(game))


def moment_of(game: Record) -> str:
    if not game.hand.any() and game.phase != state.SEARCHING:
        return "The game is over."
    if game.phase != state.CHOOSING:
        task = "a seventh card" if game.phase == state.SEVENTH else "a card from the discard pile"
        return f"{pieces.BOARD_NAMES[game.board[game.player]]} may now play {task}."
    way = "right" if game.age == 1 else "left"
    return f"Age {'I' * (game.age + 1)}, turn {game.turn + 1} of 6. Hands pass to the {way}."


def _headline(tables: Tables, game: Record, seat: int, who: str = "") -> str:
    board = game.board[seat]
    stages = f"{game.counts[seat, pieces.STAGE]} of {(tables.stages[board] != NONE).sum()} stages"
    return (
        f"Seat {seat + 1}{(f', {who}' if who else '')}: {pieces.BOARD_NAMES[board]}, {stages}, "
        f"{counted(game.coins[seat], 'coin')}, {counted(game.shields[seat], 'shield')}, "
        f"{counted(game.points[seat].sum(), 'point')}"
    )


def _city(game: Record, seat: int) -> list[str]:
    parts = {"makes": production_of(game, seat)}
    built = [pieces.CARD_NAMES[card] for card in np.flatnonzero(game.built[seat])]
    parts |= {
        c: [name for name in built if pieces.CARD_DATA[name]["colour"] == c] for c in pieces.COUNTED
    }
    parts["points"] = [
        f"{n} {part}" for part, n in zip(state.SCORED, game.points[seat], strict=True) if n
    ]
    return [f"{title}: {', '.join(items)}" for title, items in parts.items() if items]


def production_of(game: Record, seat: int) -> list[str]:
    """List the resources that a city is sure of, and then each choice that it has."""
    stages = pieces.stages_of(game.board[seat])[: game.counts[seat, pieces.STAGE]]
    cards = [pieces.PIECE_DATA[card] for card in np.flatnonzero(game.built[seat])]
    choices = [data["makes_one"] for data in (*cards, *stages) if "makes_one" in data]
    most = zip(pieces.RESOURCES, game.supplies[seat, list(pieces.SINGLES)], strict=True)
    sure = {letter: count - "".join(choices).count(letter) for letter, count in most}
    certain = [f"{count} {_resources(letter)}" for letter, count in sure.items() if count]
    return [*certain, *(_resources(letters, " or ") for letters in choices)]


def _piece_text(data: dict[str, Any]) -> str:
    return f"{effects_of(data)}; costs {cost_of(data)}"


def counted(number: int, unit: str) -> str:
    return f"{number} {unit}{'' if number == 1 else 's'}"


def effects_of(data: dict[str, Any]) -> str:
    units = {"vp": "point", "shields": "shield", "coins": "coin"}
    effects = [counted(data[key], unit) for key, unit in units.items() if key in data]
    if "makes" in data:
        effects.append(f"makes {_resources(data['makes'])}")
    if "makes_one" in data:
        effects.append(f"makes {_resources(data['makes_one'], ' or ')}")
    if "science" in data:
        effects.append(f"science ({data['science']})")
    if discount := data.get("discount"):
        sides = " and ".join(discount["sides"])
        effects.append(f"{_resources(discount['on'], ', ')} for 1 coin from the {sides}")
    if per := data.get("per"):
        pays = " and ".join(counted(per[key], unit) for key, unit in units.items() if key in per)
        things = " or ".join(per["count"]) + " card" * (per["count"][0] not in _NO_CARDS)
        effects.append(f"{pays} for each {things} in {_CITIES[len(per['at'])]}")
    if "power" in data:
        effects.append(_POWERS[data["power"]])
    return ", ".join(effects)


def cost_of(data: dict[str, Any]) -> str:
    cost = _resources(data.get("cost", "")) or ("1 coin" if "coin_cost" in data else "nothing")
    chain = f", or nothing after {' or '.join(data['chain'])}" if "chain" in data else ""
    return cost + chain


def _resources(letters: str, between: str = " + ") -> str:
    return between.join(pieces.RESOURCE_NAMES[pieces.RESOURCES.index(letter)] for letter in letters)
