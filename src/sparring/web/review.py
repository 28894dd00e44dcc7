"""Going through a finished game again, to find where each person lost it."""

from collections.abc import Generator
from math import inf
from typing import Any

from sparring.play.players.appraiser import Opinion, as_score
from sparring.runtime.seeds import stream
from sparring.web.match import Match, deal, replay
from sparring.web.setup import Setup
from sparring.web.sight import Sight

MOST_MOVES = 100  # of each person: the last ones
_MISTAKE = 0.1  # a smaller loss of chances may be the appraisal's own noise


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

    def shown_to(self, seat: int, has_won: bool) -> dict[str, Any]:
        entries = self._entries[seat]
        if not self.is_done:
            return {"verdict": f"Reviewing: {len(entries)} of {len(self._wanted[seat])} moves."}
        worst = _worst_move(entries, self._setup.stakes)
        verdict = _verdict(entries, worst, has_won, self._setup.stakes)
        return {"verdict": verdict, "moves": entries, "worst": worst}

    def _judged(self) -> Generator[bool, None, None]:
        match, rng = self._match, stream(self._match.seed, "review")
        with self._setup.open() as games:
            deal(appraiser := self._setup.appraiser_for(games), games, match.seed)
            for number, ply in enumerate(match.plies):
                if number in self._wanted.get(ply.seat, ()):
                    sight, opinion = (
                        Sight(games, ply.seat, self._setup.styles),
                        appraiser.opinion(0, rng),
                    )
                    marks = match.plies[number - 1].marks[ply.seat] if number else {}
                    entry = {"number": number + 1, "parts": sight.parts(marks)}
                    self._entries[ply.seat].append(entry | _compared(sight, opinion, ply.action))
                    yield True
                replay(appraiser, games, ply)


def _compared(sight: Sight, opinion: Opinion, action: int) -> dict[str, Any]:
    moves = [move | {"chance": round(opinion.by_action[move["action"]], 3)} for move in sight.moves]
    played = next(move for move in moves if move["action"] == action)
    best = max([played, *moves], key=lambda move: move["chance"])
    return {"moves": moves, "played": played, "best": best, "measure": opinion.measure}


def _worst_move(entries: list[dict[str, Any]], stakes: float) -> int | None:
    """Return the move that threw away the most that never came back, if any stands out."""
    worst, most, later_best = None, 0.0, -inf
    for index, entry in reversed(list(enumerate(entries))):
        best, played = entry["best"]["chance"], entry["played"]["chance"]
        if (loss := best - max(played, later_best)) > most:
            worst, most = index, loss
        if entry["measure"] != "preference" and not stakes:  # chips that are lost stay lost
            later_best = max(later_best, best)
    return worst if most >= _MISTAKE else None


def _verdict(entries: list[dict[str, Any]], worst: int | None, has_won: bool, stakes: float) -> str:
    if worst is None:
        return "You made no lasting mistake." if has_won else "No single move stands out."
    number, played, best, measure = map(entries[worst].get, ("number", "played", "best", "measure"))
    assert played and best
    if measure == "preference":
        return f"The agent differs most at move {number}: {best['name']}, and not {played['name']}."
    if stakes:
        ours, theirs = (as_score(move["chance"], stakes) for move in (played, best))
        return (
            f"Your costliest move was move {number}. Playing {played['name']} was worth about "
            f"{ours:+.1f}, and {best['name']} about {theirs:+.1f}."
        )
    opening = "Your costliest move was" if has_won else "The game was lost at"
    return (
        f"{opening} move {number}. Playing {played['name']} left you a chance of about "
        f"{played['chance']:.0%}, and {best['name']} would have kept {best['chance']:.0%}."
    )
