"""Dealing afresh all that the seat to move cannot see, in agreement with all that it has seen.

Every card of an age lies in some place: it was played in one turn by one seat, or is in a hand. Of
a hidden place, the seat knows only when it last held that hand itself, and so which cards it passed
on. A redeal groups the hidden places by that turn, and shuffles the cards within each group.
"""

from typing import Any

import numpy as np

from sparring.games.builtin.wonders import pieces, state
from sparring.games.builtin.wonders.deal import make_deck
from sparring.games.builtin.wonders.pieces import CARDS, FIRST_GUILD, HAND, NONE, Tables
from sparring.games.builtin.wonders.rules import LAST_TURN, taker_of
from sparring.games.builtin.wonders.state import SELL
from sparring.games.driver import Record, random_fraction
from sparring.runtime.kernels import kernel

_NEVER_HELD = 0  # the group of the places in hands that have not reached the seat
_MOST_TRIES = 10_000

Groups = Any  # [HAND, CARDS]: how many of each card lie in each group


@kernel
def redeal_batch(tables: Tables, games: Any, groups: Groups) -> None:
    """`groups` is room to work in."""
    for i in range(len(games)):
        _redeal(tables, games[i], groups)


@kernel
def _redeal(tables: Tables, game: Record, groups: Groups) -> None:
    for _ in range(_MOST_TRIES):
        for age in range(game.age + 1):
            _gather(game, age, groups)
            _scatter(game, age, groups)
        if game.phase == state.SEARCHING or _refill_pile(game):  # in a search, it sees the pile
            break
    game.decks.fill(0)
    for age in range(game.age + 1, pieces.AGES):
        make_deck(tables, game, age)
    _recall_passed_hands(game)
    # Those who have chosen in this turn choose again, after the others.
    game.first_to_choose = game.player
    game.chosen.fill(0)
    game.payment.fill(0)


@kernel
def _group_of(game: Record, age: int, turn: int, seat: int) -> int:
    """Return 1 + the turn in which the mover last had the hand that a seat has in some turn."""
    passes = (game.player - seat if age == 1 else seat - game.player) % game.seats
    return max(min(turn, LAST_TURN) - passes + 1, _NEVER_HELD)


@kernel
def _is_face_down(action: int) -> bool:
    return action != NONE and action // CARDS in (state.BUILD_STAGE, SELL)


@kernel
def _gather(game: Record, age: int, groups: Groups) -> None:
    groups.fill(0)
    for seat in range(game.seats):
        if seat == game.player:
            continue
        for turn in range(HAND):
            action = game.played[age, turn, seat]
            if _is_face_down(action):
                groups[_group_of(game, age, turn, seat), action % CARDS] += 1
        if age == game.age:
            for card in range(CARDS):
                groups[_group_of(game, age, game.turn, seat), card] += game.hand[seat, card]
    if age == pieces.AGES - 1:
        _redraw_guilds(game, groups)


@kernel
def _redraw_guilds(game: Record, groups: Groups) -> None:
    """The mover knows how many guilds it has not seen, and not which of them are in the game."""
    unseen, wanted, possible = groups[_NEVER_HELD], 0, 0
    for guild in range(FIRST_GUILD, CARDS):
        wanted += unseen[guild]
        unseen[guild] = 0
        possible += not _has_seen(game, guild, groups)
    for guild in range(FIRST_GUILD, CARDS):
        if not _has_seen(game, guild, groups):
            unseen[guild] = random_fraction(game) * possible < wanted
            wanted, possible = wanted - unseen[guild], possible - 1


@kernel
def _has_seen(game: Record, guild: int, groups: Groups) -> bool:
    for turn in range(HAND):
        for seat in range(game.seats):
            action = game.played[game.age, turn, seat]
            is_shown = seat == game.player or not _is_face_down(action)
            if action != NONE and action % CARDS == guild and is_shown:
                return True
    return game.hand[game.player, guild] > 0 or groups[:, guild].sum() > 0


@kernel
def _scatter(game: Record, age: int, groups: Groups) -> None:
    for seat in range(game.seats):
        if seat == game.player:
            continue
        for turn in range(HAND):
            action = game.played[age, turn, seat]
            if _is_face_down(action):
                card = _draw(game, groups[_group_of(game, age, turn, seat)])
                game.played[age, turn, seat] = action // CARDS * CARDS + card
        if age == game.age:
            size = game.hand[seat].sum()
            game.hand[seat].fill(0)
            for _ in range(size):
                game.hand[seat, _draw(game, groups[_group_of(game, age, game.turn, seat)])] += 1


@kernel
def _draw(game: Record, counts: np.ndarray) -> int:
    card, position = 0, int(random_fraction(game) * counts.sum())
    while position >= counts[card]:
        card, position = card + 1, position - counts[card]
    counts[card] -= 1
    return card


@kernel
def _refill_pile(game: Record) -> bool:
    """Return whether it held each card that Halicarnassus was seen to build from it."""
    for card in range(CARDS):
        game.pile[card] = -game.built[:, card].sum()
    for age in range(game.age + 1):
        for turn in range(HAND):
            for action in game.played[age, turn]:
                if action != NONE and action // CARDS != state.BUILD_STAGE:
                    game.pile[action % CARDS] += 1
    lacking = 0
    for count in game.pile:
        lacking += count < 0
    return not lacking


@kernel
def _recall_passed_hands(game: Record) -> None:
    for seat in range(game.seats if game.turn else 0):
        if seat == game.player:
            continue
        taker = taker_of(game, seat)
        for card in range(CARDS):
            game.passed[seat, card] = game.hand[taker, card]
        for turn in range(game.turn, HAND):
            action = game.played[game.age, turn, taker]
            if action != NONE:
                game.passed[seat, action % CARDS] += 1
