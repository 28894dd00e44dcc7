"""The figures of one playtest, from its games."""

from typing import Any

import numpy as np

from sparring.experiments.playtest.budget import STAGES
from sparring.experiments.playtest.estimates import DOUBT, Estimate, ratio, share, within
from sparring.experiments.playtest.probes import Probe
from sparring.experiments.playtest.self_play import SelfPlay
from sparring.play.matches.intervals import Repeats, mean_interval

_LENGTH_BINS = 24


def seats_of(played: SelfPlay) -> list[dict[str, Any]]:
    """`advantage` is 1 or -1 only if it holds up when all the seats are tested together."""
    games, seats = played.wins.shape
    rows = []
    for seat, (wins, worth) in enumerate(zip(played.wins.T, played.worth.T, strict=True)):
        estimate, even, sign = share(wins, played.repeats), float(played.worth.mean()), 0
        if strict := ratio(worth, np.ones(games), DOUBT / seats, span=1):
            low, high = mean_interval(worth, played.repeats) if played.stakes else estimate[1:]
            if low is not None and high is not None:
                sign = (min(strict.low, low) > even) - (max(strict.high, high) < even)
        rows.append({"seat": seat + 1, **estimate.to_json("win_share"), "advantage": sign})
        rows[-1] |= outcomes_of(wins, played.are_draws)
        if played.stakes:
            rows[-1]["score"] = mean_score(played.scores[:, seat], played.repeats)
    return rows


def outcomes_of(shares: np.ndarray, are_draws: np.ndarray) -> dict[str, float]:
    """A win that is shared with some of the others is a win, and one shared with all is a draw."""
    wins, losses = (shares > 0) & ~are_draws, (shares == 0) & ~are_draws
    return {
        "wins": float(wins.mean()),
        "draws": float(are_draws.mean()),
        "losses": float(losses.mean()),
    }


def mean_score(scores: np.ndarray, repeats: Repeats | None = None) -> dict[str, Any]:
    low, high = mean_interval(scores, repeats)
    return {"mean": float(scores.mean()), "low": low, "high": high, "is_score": True}


def draws_of(played: SelfPlay) -> dict[str, Any]:
    return share(played.are_draws, played.repeats).to_json("share") | {
        "cut": int(played.is_cut.sum())
    }


def length_of(played: SelfPlay) -> dict[str, Any]:
    lengths = np.array(list(map(len, played.turns)))
    (low, high), (p10, p90) = (
        mean_interval(lengths, played.repeats),
        np.percentile(lengths, [10, 90]),
    )
    width = int(np.ptp(lengths)) // _LENGTH_BINS + 1
    counts = np.bincount((lengths - lengths.min()) // width).tolist()
    histogram = {"first": int(lengths.min()), "width": width, "counts": counts}
    figures = {"mean": float(lengths.mean()), "low": low, "high": high}
    return figures | {"p10": float(p10), "p90": float(p90), "histogram": histogram}


def choices_of(played: SelfPlay) -> dict[str, Any]:
    """`real` is 1 over how often two answers agree: the number of moves that it wavers between."""
    sums = np.zeros((len(played.turns), 5))
    for own, decisions in zip(sums, played.turns, strict=True):
        for x in decisions:
            own += 1, len(x.legal), len(x.legal) == 1, x.agrees is not None, bool(x.agrees)
    turns, legal, forced, asked, agreed = sums.T
    widest = max(len(turn.legal) for own in played.turns for turn in own)
    agreement = within(ratio(agreed, asked, span=1), 1 / widest, 1)
    figures = {
        "legal": ratio(legal, turns),
        "forced": within(ratio(forced, turns, span=1), 0, 1),
        "real": agreement and Estimate(1 / agreement.mean, 1 / agreement.high, 1 / agreement.low),
    }
    return {name: estimate and estimate.to_json() for name, estimate in figures.items()}


def foresight_of(probes: list[Probe], played: SelfPlay) -> list[dict[str, Any]]:
    """Return how often the favourite in each stage went on to win, in games that had a winner."""
    are_draws = played.are_draws
    probes = [x for x in probes if not are_draws[x.game]]
    by_stage = ([x.favourite_won for x in probes if x.stage == stage] for stage in range(STAGES))
    return [
        {"until": stage / STAGES, **share(np.array(won)).to_json("win_share")}
        for stage, won in enumerate(by_stage, 1)
        if won
    ]
