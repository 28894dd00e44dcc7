"""The scripted players. They read only what their seat can see."""

from typing import Any

import numpy as np
from jaxtyping import Float64

from sparring.games.builtin.wonders import pieces, state
from sparring.games.builtin.wonders.pieces import CARDS, LEFT, NONE, RIGHT, Tables
from sparring.games.builtin.wonders.rules import LAST_TURN, piece_of, taker_of, war_points
from sparring.games.builtin.wonders.scoring import gain
from sparring.games.builtin.wonders.state import seat_at
from sparring.games.builtin.wonders.trade import price
from sparring.games.driver import Record
from sparring.games.protocol import Actions, Indices, Masks, random_legal
from sparring.runtime.kernels import kernel

# What `rules` takes things to be worth, in points, in ages I, II and III. They were tuned by
# playing it against itself with random changes to them, for the largest margin.
_COIN = (0.45, 0.47, 1 / 3)
_LACKING_RESOURCE = (5.9, 2.2, 0.0)
_FURTHER_RESOURCE = (1.3, 1.7, 0.0)  # a second or third unit of a raw material
_WONDER_RESOURCE = (1.4, 1.2, 0.0)  # on top, for a unit that one of its own stages needs
_DISCOUNT = (0.9, 1.0, 0.0)
_SYMBOL = (2.4, 1.7, 0.0)  # on top of its points now, for those that later symbols will add
_SHIELD = (1.7, 1.4, 0.0)  # on top of this age's war
_POWER = (3.3, 2.8, 1.3)
_STAGE_CAN_WAIT = (1.7, 0.4, 0.2)

Scores = Float64[np.ndarray, "some actions"]

_IS_SALE = np.arange(state.DECLINE + 1) // CARDS == state.SELL
_IS_BUILD = ~_IS_SALE & (np.arange(state.DECLINE + 1) != state.DECLINE)


def builder(rng: np.random.Generator, masks: Masks) -> Actions:
    """Choose any card or stage that it can build, or else any sale."""
    builds = masks & _IS_BUILD
    return random_legal(rng, np.where(builds.any(axis=-1, keepdims=True), builds, masks))


@kernel
def score_moves(tables: Tables, games: Any, which: Indices, masks: Masks, scores: Scores) -> None:
    """Score the legal moves as `rules` sees them, in points."""
    for row, i in enumerate(which):
        game = games[i]
        for action in range(state.DECLINE):
            if masks[i, action]:
                scores[row, action] = _score_move(tables, game, game.player, action)


@kernel
def _score_move(tables: Tables, game: Record, seat: int, action: int) -> float:
    use, card, age = action // CARDS, action % CARDS, game.age
    if use == state.SELL:
        return state.SALE_PRICE * _COIN[age]
    number = piece_of(tables, game, seat, action)
    piece = tables.pieces[number]
    points, coins = gain(tables, game, seat, number)
    if use != state.FREE:
        coins -= price(tables, game, seat, number)
    score = points + coins * _COIN[age] + _score_war(game, seat, piece.shields)
    score += _score_resources(tables, game, seat, piece)
    score += _SYMBOL[age] * (piece.symbol != NONE) + _DISCOUNT[age] * piece.discount.sum()
    if piece.power != NONE:
        score += _POWER[pieces.AGES - 2 if piece.power == pieces.FROM_DISCARD else age]
    if use == state.BUILD_STAGE:  # with the card that the next player would like best
        score += 0.01 * gain(tables, game, taker_of(game, seat), card)[0] - _STAGE_CAN_WAIT[age]
    return score - 0.001 * (use == state.FREE)  # a free build is kept for a dear card


@kernel
def _score_war(game: Record, seat: int, shields: int) -> float:
    if not shields:
        return 0.0
    own, swing = game.shields[seat], 0
    for side in (LEFT, RIGHT):
        theirs = game.shields[seat_at(game, seat, side)]
        swing += war_points(game.age, own + shields, theirs) - war_points(game.age, own, theirs)
    certainty = 1 - 0.08 * (LAST_TURN - game.turn)  # neighbours may yet answer
    return swing * certainty + _SHIELD[game.age] * shields


@kernel
def _score_resources(tables: Tables, game: Record, seat: int, piece: Record) -> float:
    """Score the best use of each of its units, and a little for having a choice."""
    age, best, rest = game.age, 0.0, 0.0
    for single in pieces.SINGLES:
        has, worth = game.supplies[seat, single], 0.0
        for unit in range(has + 1, has + 1 + piece.supplies[single]):
            if unit == 1:
                worth += _LACKING_RESOURCE[age] * (1 if single < pieces.RAW_SETS else 0.8)
            elif unit <= 3 and single < pieces.RAW_SETS:
                worth += _FURTHER_RESOURCE[age] / (unit - 1)
            worth += _WONDER_RESOURCE[age] * (unit <= _wonder_needs(tables, game, seat, single))
        best, rest = max(best, worth), rest + min(best, worth)
    return best + 0.5 * rest


@kernel
def _wonder_needs(tables: Tables, game: Record, seat: int, single: int) -> int:
    most = 0
    for stage in tables.stages[game.board[seat], game.counts[seat, pieces.STAGE] :]:
        if stage != NONE:
            most = max(most, tables.pieces[stage].needs[single])
    return most
