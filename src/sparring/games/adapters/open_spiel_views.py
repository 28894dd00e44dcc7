"""Boards and tables for some of OpenSpiel's games, in the form of a plain game's `view`."""

from collections.abc import Callable
from typing import Any, NamedTuple

from sparring.games.scenes import Scene

_CHESSMEN = dict(zip("kqrbnp", "♚♛♜♝♞♟", strict=True))
_FILES, _PITS = "abcdefgh", 6
_ANTE = "Each player puts in one chip, and gets one card."


def _chess(state: Any, seat: int) -> Scene:
    import pyspiel

    def square(letter: str, name: str) -> dict[str, Any]:
        man = _CHESSMEN.get(letter.lower())
        return {"name": name} | ({"piece": man, "owner": int(letter.isupper())} if man else {})

    lines, ranks = str(state).split()[0].split("/"), range(8, 0, -1)
    rows = ["".join("." * int(x) if x.isdigit() else x for x in line) for line in lines]
    cells = [
        [square(letter, f"{file}{rank}") for file, letter in zip(_FILES, row, strict=True)]
        for rank, row in zip(ranks, rows, strict=True)
    ]
    board = {"cells": cells, "rows": list(ranks), "columns": list(_FILES), "chequered": True}
    moves = {a: pyspiel.chess.action_to_move(a, state.board()) for a in state.legal_actions(seat)}
    clicks = {action: [x.to_lan()[:2], x.to_lan()[2:4]] for action, x in moves.items()}
    return Scene({"board": board}, str(state), clicks=clicks)


def _mancala(state: Any, seat: int) -> Scene:
    """OpenSpiel numbers the pits anticlockwise, from the second player's store."""
    seeds, around = state.observation_tensor(seat), 2 * (_PITS + 1)

    def hollow(place: int) -> dict[str, Any]:
        number = (seat * (_PITS + 1) + place) % around
        colour = "orange" if 1 <= place <= _PITS + 1 else "brown"
        return {"piece": int(seeds[number]), "colour": colour, "name": number}

    theirs = [*map(hollow, range(around, _PITS + 1, -1)), None]
    ours = [None, *map(hollow, range(1, _PITS + 2))]
    board = {"cells": [theirs, ours], "columns": ["", *range(1, _PITS + 1), "store"]}
    return Scene({"board": board}, clicks={a: [a] for a in state.legal_actions(seat)})


def _poker(state: Any, seat: int, cards: list[str], staked: list[int], table: list[str]) -> Scene:
    data: dict[str, Any] = {"pot": sum(staked)} | ({"Table": table} if table else {})
    is_showdown = state.is_terminal() and staked.count(max(staked)) > 1
    for other in sorted(range(len(cards)), key=lambda other: other == seat):
        is_shown = other == seat or (is_showdown and staked[other] == max(staked))
        data[f"Seat {other + 1}"] = {"": [cards[other] if is_shown else "?"], "bet": staked[other]}
    return Scene(data)


def _rank(number: int, state: Any) -> str:
    """The deck has one more rank than there are players, and ends with the king."""
    return "3456789TJQK"[number - state.num_players() - 1]


def _kuhn(state: Any, seat: int) -> Scene:
    seats, history = state.num_players(), state.history()
    staked = [1 + sum(history[seats + other :: seats]) for other in range(seats)]
    return _poker(state, seat, [_rank(card, state) for card in history[:seats]], staked, [])


def _leduc(state: Any, seat: int) -> Scene:
    has_suits = not state.get_game().get_parameters()["suit_isomorphism"]

    def name(card: int) -> str:
        if card < 0:
            return "?"
        return _rank(card // 2, state) + "♠♥"[card % 2] if has_suits else _rank(card, state)

    # At the end the pot has been paid out, so only the observation still tells what each has bet.
    staked = [int(x) for x in state.observation_tensor(seat)[-state.num_players() :]]
    cards = list(map(name, state.get_private_cards()))
    return _poker(state, seat, cards, staked, [name(state.public_card())])


class _Shown(NamedTuple):
    scene: Callable[[Any, int], Scene]
    rules: str


_SHOWN = {
    "chess": _Shown(_chess, "Chess. Click a piece, and then its square. White is seat 2."),
    "mancala": _Shown(
        _mancala,
        "Pick one of your six pits, and its seeds are sown anticlockwise, one by one. If the last "
        "lands in your store, you move again. If it lands in an empty pit of yours, it takes the "
        "seeds across from it. Whoever ends with more seeds wins.",
    ),
    "kuhn_poker": _Shown(
        _kuhn,
        f"{_ANTE} Pass, or bet one more. After a bet, to pass is to fold. The highest card wins.",
    ),
    "leduc_poker": _Shown(
        _leduc,
        f"{_ANTE} There is a round of betting before the table's card, and one after it, with at "
        "most two raises each, of 2 and then 4. A pair wins, and otherwise the higher card.",
    ),
}


def scene_of(state: Any, seat: int) -> Scene | None:
    shown = _SHOWN.get(state.get_game().get_type().short_name)
    return shown.scene(state, seat) if shown else None


def rules_of(game: Any) -> str:
    kind = game.get_type()
    shown = _SHOWN.get(kind.short_name)
    return shown.rules if shown else f"{kind.long_name}, by the rules of OpenSpiel."


def pit_name(action: int) -> str:
    return f"pit {action % (_PITS + 1)}"
