"""Which moves are chosen, which go with winning, and which are useless or overpowered."""

from collections import defaultdict
from typing import Any

import numpy as np

from sparring.experiments.playtest.budget import MOST_JUDGED_MOVES
from sparring.experiments.playtest.estimates import DOUBT, Estimate, ratio, within
from sparring.experiments.playtest.probes import Probe
from sparring.experiments.playtest.self_play import SelfPlay

USELESS, OVERPOWERED = "useless", "overpowered"

_CLEAR_LEAD = 0.02  # in chances to win
# A verdict on one of only two moves says that there is no decision at all, and so takes more.
_ONE_OF_TWO, _CLEAR_LEAD_OF_TWO = 0.45, 0.06
_HARDLY_EVER, _NEARLY_ALWAYS = 0.1, 0.9  # of a blind choice's rate, and of its chances
_DECISIVE_LIFT = 0.4  # of what a seat has to gain
_RARE_LOOK = 0.03  # of the positions probed
_OFTEN_LEGAL = 0.1  # of all turns


class _Tally:
    """Sums for one move, by game."""

    def __init__(self) -> None:
        self._sums: defaultdict[str, dict[int, list[float]]] = defaultdict(dict)

    def add(self, figure: str, game: int, value: float) -> None:
        sums = self._sums[figure].setdefault(game, [0, 0])
        sums[0] += value
        sums[1] += 1

    def sums(self, figure: str) -> np.ndarray:
        """Return the totals and the counts."""
        return np.array(list(self._sums[figure].values()), float).reshape(-1, 2).T

    def estimate(self, figure: str, doubt: float = DOUBT) -> Estimate | None:
        totals, counts = self.sums(figure)
        return ratio(totals, counts, doubt, span=1)

    def is_rare(self, looks: str) -> bool:
        """Return whether it hardly ever looks best, or worse, in the many positions probed."""
        seen, probed = (self.sums(x)[1].sum() for x in (f"lead when it looks {looks}", "lead"))
        return bool(seen + 3 < _RARE_LOOK * probed)  # 3 more may be chance

    def mean(self, figure: str) -> float:
        total, count = self.sums(figure).sum(axis=1)
        return float(total / max(count, 1))


def times_offered(played: SelfPlay) -> np.ndarray:
    """Count the turns in which each move was one of several."""
    counts = np.zeros(len(played.names), np.int64)
    for turns in played.turns:
        for turn in turns:
            counts[turn.legal] += len(turn.legal) > 1
    return counts


def moves_of(
    played: SelfPlay, offered: np.ndarray, probes: list[Probe], trusts_leads: bool
) -> list[dict[str, Any]]:
    """List the moves that were `offered`, or the commonest of them, the most often chosen first."""
    counts = offered.tolist()
    commonest = sorted(range(len(counts)), key=lambda move: (-counts[move], played.names[move]))
    tallies = _tallied(played, {move for move in commonest[:MOST_JUDGED_MOVES] if counts[move]})
    for probe in probes:
        _add_leads(tallies, probe)
    turns, seats = sum(map(len, played.turns)), played.wins.shape[1]
    # One game played over and over says nothing about moves.
    doubt = 0 if played.repeats.any() else DOUBT / max(len(tallies), 1)
    rows = [
        _row(played.names[move], tally, played.stakes)
        | {"verdict": _verdict(tally, doubt, turns, seats, trusts_leads)}
        for move, tally in tallies.items()
    ]
    return sorted(rows, key=lambda row: (-row["chosen"] / row["legal"], row["move"]))


def _tallied(played: SelfPlay, judged: set[int]) -> dict[int, _Tally]:
    tallies = {move: _Tally() for move in judged}
    lifts = played.worth - played.worth.mean(axis=0)  # so that a seat's advantage is no move's
    for game, turns in enumerate(played.turns):
        users = set()
        for number, turn in enumerate(turns):
            if len(turn.legal) == 1:
                continue
            for move in judged.intersection(turn.legal.tolist()):
                tallies[move].add("chosen", game, move == turn.chosen)
                tallies[move].add("blind", game, 1 / len(turn.legal))
            if turn.chosen not in judged:
                continue
            tallies[turn.chosen].add("ends", game, number == len(turns) - 1)
            # Later on, moves tell who is winning more than they decide it.
            if 2 * number < len(turns) and (turn.chosen, turn.seat) not in users:
                users.add((turn.chosen, turn.seat))
                tallies[turn.chosen].add("lift", game, lifts[game, turn.seat])
    return tallies


def _add_leads(tallies: dict[int, _Tally], probe: Probe) -> None:
    """Pick each move's best rival by half of the playouts, and measure its lead on the rest."""
    if len(probe.tried) == 1:
        return
    for picking, measuring in (probe.chances, probe.chances[::-1]):
        # Moves that tie for a place count as one rival, so that the order of moves plays no part.
        for index, move in enumerate(probe.tried.tolist()):
            if move not in tallies:
                continue
            others = np.where(np.arange(len(picking)) == index, -1, picking)
            lead = measuring[index] - measuring[others == others.max()].mean()
            tallies[move].add("lead", probe.game, lead)
            if picking[index] != others.max():
                looks = "best" if picking[index] > others.max() else "worse"
                tallies[move].add(f"lead when it looks {looks}", probe.game, lead)


def _row(name: str, tally: _Tally, stakes: float) -> dict[str, Any]:
    chosen, legal = tally.sums("chosen").sum(axis=1).astype(int).tolist()
    row = {"move": name, "legal": legal, "chosen": chosen}
    for figure, key, lowest in (("chosen", "share", 0), ("lift", "lift", -1), ("lead", "lead", -1)):
        estimate = within(tally.estimate(figure), lowest, 1)
        row[key] = estimate and estimate.to_json()
        if stakes and lowest and (estimate := tally.estimate(figure)):
            row[key] = Estimate(*(2 * stakes * x for x in estimate)).to_json() | {"is_score": True}
    return row


def _verdict(tally: _Tally, doubt: float, turns: int, seats: int, trusts_leads: bool) -> str | None:
    """Judge a move by intervals that are wide enough for all the moves together."""

    def bounds(figure: str, doubt: float = doubt) -> tuple[float, float]:
        estimate = doubt and tally.estimate(figure, doubt)
        return (estimate.low, estimate.high) if estimate else (-np.inf, np.inf)

    (least, most), blind = bounds("chosen"), tally.mean("blind")
    # A move that is good in some positions leads in those where it looks best. Where luck swamps
    # a small lead, those are no better than any others, so only a clear deficit there counts.
    at_best, at_worst = (bounds(f"lead when it looks {x}", DOUBT) for x in ("best", "worse"))
    clear = _CLEAR_LEAD if blind < _ONE_OF_TWO else _CLEAR_LEAD_OF_TWO
    trails_at_best = at_best[1] < -clear or tally.is_rare("best")
    never_pays = trusts_leads and bounds("lead")[1] < -_CLEAR_LEAD and trails_at_best
    if most < _HARDLY_EVER * blind or (most < blind and never_pays):
        return USELESS
    # Such a move only finishes a game that other moves have won.
    if tally.sums("chosen")[1].sum() < _OFTEN_LEGAL * turns and tally.mean("ends") > 0.5:
        return None
    leads_at_worst = at_worst[0] > clear or tally.is_rare("worse")
    always_pays = trusts_leads and bounds("lead")[0] > _CLEAR_LEAD and leads_at_worst
    decides = bounds("lift")[0] > _DECISIVE_LIFT * (1 - 1 / seats)
    if least > _NEARLY_ALWAYS or (least > blind and always_pays) or decides:
        return OVERPOWERED
    return None
