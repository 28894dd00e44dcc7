"""What a network is estimated to cost on one 2.5 GHz core, before it is built. No clock is read."""

from itertools import pairwise

from sparring.games.plain.wiring import board_cells, wiring_of
from sparring.games.protocol import GameSpec
from sparring.networks.settings import NetworkSettings

_PRODUCTS_A_MICROSECOND = 26_000
_MICROSECONDS_BESIDE, _MICROSECONDS_A_PART, _MICROSECONDS_A_SLOT = 5, 0.1, 0.01
_SMALL_PRODUCTS_A_MICROSECOND, _MICROSECONDS_A_CARD_MOVE = 6000, 0.7
_MICROSECONDS_A_LEGAL_PART, _USUAL_MOST_MOVES = 0.04, 40


def forward_microseconds(spec: GameSpec, network: NetworkSettings) -> float:
    """Estimate one position's share of a batch."""
    widths = sum(leaf.inputs for leaf in spec.leaves), *(network.hidden or ())
    products, beside = sum(a * b for a, b in pairwise(widths)), float(_MICROSECONDS_BESIDE)
    if not (wiring := wiring_of(spec)):
        return beside + (products + 2 * widths[-1] * spec.actions) / _PRODUCTS_A_MICROSECOND
    if wiring.deck and (units := network.suit_units):
        suits, planes, ranks = wiring.deck.planes.shape
        trunk = suits * units * 2 * (planes * ranks + units) + len(wiring.deck.rest) * units
        trunk += sum(a * b for a, b in pairwise((len(wiring.deck.rest) + 2 * units, *widths[1:])))
        beside += _MICROSECONDS_A_CARD_MOVE * wiring.encoding.stored["widest"]
        return beside + 2 * trunk / _SMALL_PRODUCTS_A_MICROSECOND
    if wiring.planes is not None and network.board_blocks:
        filters = network.board_filters
        channels = wiring.planes.shape[-1] + 2 * network.board_blocks * filters
        products += 9 * board_cells(spec) * channels * filters
    beside += _MICROSECONDS_A_PART * wiring.parts + _MICROSECONDS_A_SLOT * spec.actions
    legal_moves = min(wiring.encoding.stored["widest"] / 2, _USUAL_MOST_MOVES)
    beside += _MICROSECONDS_A_LEGAL_PART * legal_moves * spec.leaves[-1].shape[-1]
    return beside + products / _PRODUCTS_A_MICROSECOND
