"""All that a person's browser is ever sent of a table.

While a game that hides something is live, this is built from that seat's own sight, moves and
announcements. Even whose turn it is, and how many moves the others have made, stay out of it.
"""

from math import isfinite
from typing import Any

from sparring.play.players.entrant import Entrant
from sparring.play.policy import Policy
from sparring.web.match import Match
from sparring.web.table import Table

LONGEST_LOG = 300
FAILED = "The game has failed. The terminal that serves it says why."


def state_of(table: Table, person: int) -> dict[str, Any]:
    match, setup, seat = table.match, table.setup, table.seats[person]
    if table.has_failed:
        return _outline(table, person) | {"status": FAILED, "isOver": True}
    sight, is_over, is_playing = match.sights[seat], match.mover is None, setup.people > 0
    moves, hint = sight.moves * is_playing, table.hints.get(person)
    if hint:
        moves = [move | {"chance": round(hint.by_action[move["action"]], 3)} for move in moves]
    has_won = _figure(match, seat, "win") == 1
    return _outline(table, person) | {
        "status": _ending(match, seat, is_playing)
        if is_over
        else _waiting(match, seat, is_playing),
        "isOver": is_over,
        "mover": match.mover if match.is_open or match.mover == seat else None,
        "scores": _scores(match),
        "piece": sight.own_piece(),
        "parts": sight.parts(match.marks_of(seat)),
        "text": sight.text,
        "moves": moves,
        "measure": hint and hint.measure,
        "log": _log(match, seat),
        "canJudge": is_playing and match.appraiser.has_opinions,
        "whyNoUndo": match.why_no_undo(seat),
        "review": table.review and table.review.shown_to(seat, has_won),
    }


def _outline(table: Table, person: int) -> dict[str, Any]:
    match, setup, seat = table.match, table.setup, table.seats[person]
    return {
        "title": setup.title,
        "ticket": table.tickets[person],
        "seat": seat,
        "people": setup.people,
        "players": [_name(entrant, n == seat) for n, entrant in enumerate(match.lineup)],
        "level": table.level,
        "stakes": setup.stakes if match.appraiser.knows_chances else 0,
        "movesPerSecond": match.games.frames_per_second if len(match.lineup) == 1 else 2,
        "rematch": sorted("you" if x == person else "other" for x in table.wanting_rematch),
    }


def _name(entrant: Entrant | None, is_own: bool) -> str:
    if not entrant:
        return "You" if is_own else "Person"
    name = "Computer" if isinstance(entrant.who, Policy) else entrant.name.rpartition(":")[2]
    return f"{name.partition('@')[0]}, level {entrant.level}" if entrant.has_levels else name


def _log(match: Match, seat: int) -> list[dict[str, Any]]:
    is_over = match.mover is None
    known = [(ply.seat, ply.name if is_over else ply.told[seat]) for ply in match.plies]
    numbered = list(enumerate((entry for entry in known if entry[1]), 1))
    return [{"number": n, "seat": by, "name": name} for n, (by, name) in numbered[-LONGEST_LOG:]]


def _waiting(match: Match, seat: int, is_playing: bool) -> str:
    if not is_playing:
        return "Watching"
    if match.mover == seat:
        return "Your move"
    if not match.is_open or match.mover is None:
        return "Waiting for the others"
    return f"Seat {match.mover + 1} is {'thinking' if match.lineup[match.mover] else 'to move'}"


def _ending(match: Match, seat: int, is_playing: bool) -> str:
    seats = range(len(match.lineup))
    winners = [n for n in seats if _figure(match, n, "win")]
    if len(seats) == 1 and winners:
        return "You win" if is_playing else "It wins"
    if not winners:
        return "The game is over"
    if len(winners) == len(seats):
        return "A draw"
    if is_playing and seat in winners:
        return "You win" if len(winners) == 1 else "You share the win"
    if is_playing and len(seats) == 2 and match.lineup[winners[0]]:
        return "The computer wins"
    names = " and ".join(str(n + 1) for n in winners)
    return f"Seat {names} wins" if len(winners) == 1 else f"Seats {names} win"


def _scores(match: Match) -> list[float | None]:
    """Return the game's own, at the end. Failing that, a lone player is shown its return."""
    scores = [_figure(match, seat, "score") for seat in range(len(match.lineup))]
    is_paid_openly = len(scores) == 1 and not match.games.hides
    return [float(match.appraiser.returns[0, 0])] if is_paid_openly and scores == [None] else scores


def _figure(match: Match, seat: int, name: str) -> float | None:
    """Return what the game reported at its end, if anything."""
    names = match.games.spec.figures
    if match.mover is not None or name not in names:
        return None
    value = float(match.games.turn.figures[0, seat, names.index(name)])
    return value if isfinite(value) else None
