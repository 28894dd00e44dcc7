"""Going through a finished game again, to find the move that cost each person most."""

from collections.abc import Generator
from math import inf
from typing import Any, Literal

from sparring.play.players.appraiser import Opinion, as_score
from sparring.runtime.seeds import stream
from sparring.web.hints import basis_of, rated
from sparring.web.match import Match, deal, replay
from sparring.web.setup import Setup
from sparring.web.sight import Sight

MOST_MOVES = 100  # of each person: the last ones
_MISTAKE = 0.1  # a smaller loss of chances may be the appraisal's own noise
_HOPELESS = 0.25  # the chance below which a move is said to have lost the game

Result = Literal["won", "drawn", "lost", ""]
"""It is empty where nobody can win."""


class Review:
    """Each move is judged from what its seat could see then. `advance` judges one more."""

    def __init__(self, setup: Setup, match: Match) -> None:
        self._setup, self._match, self.is_done = setup, match, False
        self._wanted = {
            seat: [n for n, ply in enumerate(match.plies) if ply.seat == seat][-MOST_MOVES:]
            for seat in match.viewers
        }
        self._entries: dict[int, list[dict[str, Any]]] = {seat: [] for seat in match.viewers}
        self._steps = self._judged()

    def advance(self) -> None:
        self.is_done = True  # which stands if the game fails
        self.is_done = not next(self._steps, False)

    def close(self) -> None:
        self._steps.close()

    def shown_to(self, seat: int, result: Result) -> dict[str, Any]:
        entries = self._entries[seat]
        if not self.is_done:
            return {"verdict": f"Reviewing: {len(entries)} of {len(self._wanted[seat])} moves."}
        worst = _worst_move(entries, self._setup.stakes)
        verdict = _verdict(entries, worst, result, self._setup.stakes)
        return {"verdict": verdict, "moves": entries, "worst": worst}

    def _judged(self) -> Generator[bool, None, None]:
        match, rng = self._match, stream(self._match.seed, "review")
        with self._setup.open() as games:
            deal(appraiser := self._setup.appraiser_for(games), games, match.seed)
            for number, ply in enumerate(match.plies):
                if number in self._wanted.get(ply.seat, ()):
                    sight = Sight(games, ply.seat, self._setup.styles)
                    opinion = appraiser.opinion(0, rng)
                    marks = match.plies[number - 1].marks[ply.seat] if number else {}
                    entry = {"number": number + 1, "parts": sight.parts(marks)}
                    entry |= _compared(sight, opinion, ply.action)
                    self._entries[ply.seat].append(
                        entry | {"basis": basis_of(opinion, self._setup)}
                    )
                    yield True
                replay(appraiser, games, ply)


def _compared(sight: Sight, opinion: Opinion, action: int) -> dict[str, Any]:
    moves = rated(sight.moves, opinion)
    played = next(move for move in moves if move["action"] == action)
    best = max([played, *sorted(moves, key=lambda x: x["rank"])], key=lambda move: move["chance"])
    is_blunder = action in opinion.losing and len(opinion.losing) < len(moves)
    if is_blunder:  # any other is better, even if its chance rounds to 0
        best = min(moves, key=lambda move: move["rank"])
    compared = {"moves": moves, "played": played, "best": best}
    return compared | {"measure": opinion.measure, "isBlunder": is_blunder}


def _worst_move(entries: list[dict[str, Any]], stakes: float) -> int | None:
    """Return the move that threw away the most that never came back, if any stands out."""
    worst, most, later_best = None, 0.0, -inf
    for index, entry in reversed(list(enumerate(entries))):
        best, played = entry["best"]["chance"], entry["played"]["chance"]
        if (loss := best - max(played, later_best)) > most:
            worst, most = index, loss
        if entry["measure"] != "preference" and not stakes:  # chips that are lost stay lost
            later_best = max(later_best, best)
    return worst if most >= _MISTAKE else _last_blunder(entries)


def _last_blunder(entries: list[dict[str, Any]]) -> int | None:
    return max((n for n, entry in enumerate(entries) if entry["isBlunder"]), default=None)


def _verdict(
    entries: list[dict[str, Any]], worst: int | None, result: Result, stakes: float
) -> str:
    opening = {"won": "You won.", "drawn": "The game was a draw."}.get(result, "")
    opening = "" if stakes and result == "won" else opening
    if worst is None:
        return f"{opening} No single move of yours stands out as a mistake.".strip()
    sentences = [opening, _on_the_worst(entries[worst], result, stakes)]
    if (last := _last_blunder(entries)) not in (None, worst):
        sentences.append(_on_the_worst(entries[last], "", stakes, is_worst=False))
    return " ".join(filter(None, sentences))


def _on_the_worst(
    entry: dict[str, Any], result: Result, stakes: float, is_worst: bool = True
) -> str:
    number, played, best = entry["number"], entry["played"], entry["best"]
    if entry["measure"] == "preference":
        return f"The agent differs most at move {number}: {best['name']}, and not {played['name']}."
    opening = f"Your costliest move was move {number}."
    if stakes:
        ours, theirs = (as_score(move["chance"], stakes) for move in (played, best))
        return (
            f"{opening} Playing {played['name']} was worth about {ours:+.1f}, and {best['name']} "
            f"about {theirs:+.1f}."
        )
    if not is_worst:
        return f"At move {number}, {played['name']} also gave a rival a win at once."
    if result == "lost" and played["chance"] < _HOPELESS and best["chance"] >= _MISTAKE:
        opening = f"The game was lost at move {number}."
    cost = f"left you a chance of about {played['chance']:.0%}"
    cost = "gave a rival a win at once" if entry["isBlunder"] else cost
    return (
        f"{opening} Playing {played['name']} {cost}, and {best['name']} would have kept "
        f"about {best['chance']:.0%}."
    )
