"""Whether a game fits in a table, as judged from a few lines of play. No clock is read."""

import random
from math import inf
from operator import itemgetter
from typing import Any, NamedTuple

from sparring.games.walker import START, Walker

MAX_POSITIONS = 3_000_000
# Estimates for one 2.5 GHz core. A sample is worth more time, as it gets no better than its size.
_LISTING_SECONDS, _SAMPLING_SECONDS = 120, 200
_PROBES, _LONGEST_GAME, _MOST_DEALS = 60, 60, 50_000
_PILOT_DEALS, _DEALS_A_SITUATION, _DEALS_A_PAIR = (
    150,
    100,
    2000,
)  # the last, of two seats' situations


class TreeSize(NamedTuple):
    positions: float  # with all its luck
    in_a_deal: float  # with one outcome of each draw
    is_constant_sum: bool


class Plan(NamedTuple):
    """How to write a game out: with all its luck, or with a sample of `deals`."""

    deals: int = 0


def size_of_tree(walker: Walker) -> TreeSize:
    """Make Knuth's estimate (1975), along lines that avoid an end. Both are infinite if huge."""
    rng, positions, in_a_deal, sums = random.Random(0), 0.0, 0.0, set[float]()
    if _is_plainly_huge(walker, rng):
        return TreeSize(inf, inf, False)
    for _ in range(_PROBES):
        luck, position = walker.sample(*START, rng.getrandbits(31))
        alike, look = 1 / _PROBES, walker.look(position)
        for _ in range(_LONGEST_GAME):
            in_a_deal += alike * len(look.actions)
            if in_a_deal > MAX_POSITIONS:
                return TreeSize(inf, inf, False)
            seed, live = rng.getrandbits(31), []
            for action in look.actions:
                ways, child = walker.sample(position, action, seed)
                positions += alike * luck * ways
                if (seen := walker.look(child)).actions:
                    live.append((ways, child, seen))
                else:
                    sums.add(round(sum(seen.returns), 6))
            if not live:
                break
            ways, position, look = rng.choice(live)
            alike, luck = alike * len(live), luck * ways
        else:
            return TreeSize(inf, inf, False)
    return TreeSize(positions, in_a_deal, len(sums) == 1)


def _is_plainly_huge(walker: Walker, rng: random.Random) -> bool:
    """Judge by one random line, which costs a slow game no more than an episode does."""
    position, lines = walker.sample(*START, 0)[1], 1
    for _ in range(_LONGEST_GAME):
        if not (actions := walker.look(position).actions):
            return False
        if (lines := lines * len(actions)) > _PROBES * MAX_POSITIONS:
            break
        position = walker.sample(position, rng.choice(actions), rng.getrandbits(31))[1]
    return True


def plan_for(walker: Walker, size: TreeSize, at_any_cost: bool = False) -> Plan | None:
    """Return how it fits in a few minutes, if it does. `at_any_cost` takes a thinner sample too."""
    affordable = min(_LISTING_SECONDS * 1e6 / walker.microseconds, MAX_POSITIONS)
    if size.positions <= (MAX_POSITIONS if at_any_cost else affordable):
        return Plan()
    if (deals := deals_to_sample(walker, size)) < _DEALS_A_SITUATION:
        return None
    situations = _situations(walker)
    if deals < _DEALS_A_SITUATION * situations and not at_any_cost:
        return None
    return Plan(int(min(deals, _DEALS_A_PAIR * situations**2)))


def deals_to_sample(walker: Walker, size: TreeSize) -> int:
    affordable = min(_SAMPLING_SECONDS * 1e6 / walker.microseconds, MAX_POSITIONS)
    return min(int(affordable / max(size.in_a_deal, 1)), _MOST_DEALS)


def _situations(walker: Walker) -> float:
    """Count the different things that luck can show a seat along one line of play."""
    most = 0
    for pick in (itemgetter(0), itemgetter(-1)):
        met: dict[Any, set[Any]] = {}
        for deal in range(_PILOT_DEALS):
            position, past = walker.sample(*START, deal)[1], dict[int, Any]()
            for move in range(_LONGEST_GAME):
                if not (look := walker.look(position)).actions:
                    break
                past[look.player] = past.get(look.player), look.known
                met.setdefault(move, set()).add((look.player, past[look.player]))
                position = walker.sample(position, pick(look.actions), luck_for(deal, move))[1]
        most = max(most, *map(len, met.values()))
    return most if most < _PILOT_DEALS / 2 else inf  # where few repeat, there may be any number


def luck_for(deal: int, move: int) -> int:
    """Return the seed of a move in a sampled deal. All the moves of a position share it."""
    return (deal + 1) * 1_000_003 + move
