"""All that a person's browser is ever sent of a table.

While a game that hides something is live, this is built from that seat's own sight, moves and
announcements. Even whose turn it is, and how many moves the others have made, stay out of it.
"""

from math import isfinite
from typing import Any

from sparring.play.players.entrant import Entrant
from sparring.play.policy import Policy
from sparring.web.hints import basis_of, rated
from sparring.web.match import Match
from sparring.web.panels import Part
from sparring.web.review import Result
from sparring.web.sight import Sight
from sparring.web.table import Table
from sparring.web.words import LONGEST_TEXT, label_of

LONGEST_LOG = 300
FAILED = "The game has failed. The terminal that serves it says why."
_NOT_SAVED = "The game could not be saved. The terminal says why."
_NOT_KEPT = "The game cannot be kept on disk, so a restart would lose it."


def state_of(table: Table, person: int, is_kept: bool) -> dict[str, Any]:
    match, setup, seat = table.match, table.setup, table.seats[person]
    if table.has_failed:
        return _outline(table, person) | {"status": FAILED, "isOver": True}
    sight, is_over, is_playing = match.sights[seat], match.mover is None, setup.people > 0
    may_move, hint = match.may_move(seat), table.hints.get(person)
    moves = sight.moves * (is_playing and may_move)
    troubles = [_NOT_SAVED] * match.is_unsaved + [_NOT_KEPT] * (not is_kept)
    return _outline(table, person) | {
        "status": (_ending if is_over else _waiting)(match, seat, is_playing),
        "trouble": " ".join(troubles),
        "isOver": is_over,
        "mover": seat if may_move else match.mover if match.is_open else None,
        "scores": _scores(match),
        "pieces": [sight.piece_of(n) for n in range(len(match.lineup))],
        "parts": [*_reward(match, sight), *sight.parts(match.marks_of(seat))],
        "text": sight.layout.text,
        "moves": rated(moves, hint) if hint else moves,
        "measure": hint and hint.measure,
        "basis": hint and basis_of(hint, setup),
        "log": _log(match, seat),
        "canJudge": is_playing and match.appraiser.has_opinions,
        "whyNoUndo": match.why_no_undo(seat),
        "review": table.review and table.review.shown_to(seat, _result(match, seat)),
    }


def _outline(table: Table, person: int) -> dict[str, Any]:
    match, setup, seat = table.match, table.setup, table.seats[person]
    return {
        "title": setup.title,
        "rules": setup.rules[:LONGEST_TEXT],
        "ticket": table.tickets[person],
        "seat": seat,
        "people": setup.people,
        "players": [_who(entrant) for entrant in match.lineup],
        "level": table.level,
        "stakes": setup.stakes if match.appraiser.knows_chances else 0,
        "buttons": setup.buttons.fixed,
        "hasButtons": setup.buttons.has_any,
        "movesPerSecond": match.games.frames_per_second if len(match.lineup) == 1 else 1,
        "rematch": sorted("you" if x == person else "other" for x in table.wanting_rematch),
    }


def _who(entrant: Entrant | None) -> str:
    """Say who has a seat. Its name is its number."""
    if not entrant:
        return "a person"
    name = "the agent" if isinstance(entrant.who, Policy) else entrant.name.rpartition(":")[2]
    return f"{name.partition('@')[0]}, level {entrant.level}" if entrant.has_levels else name


def _log(match: Match, seat: int) -> list[dict[str, Any]]:
    """A secret move has only what the seat saw come of it, with no number and no mover."""
    log, number = list[dict[str, Any]](), 0
    for ply in match.plies:
        if name := ply.told[seat] or ply.name * (match.mover is None):
            log.append({"number": (number := number + 1), "seat": ply.seat, "name": name})
        elif ply.events[seat]:
            log.append({})
        if name or ply.events[seat]:
            log[-1]["events"] = ply.events[seat]
    if early := match.early.get(seat):
        log.append({"number": number + 1, "seat": seat, "name": early["name"], "events": []})
    return log[-LONGEST_LOG:]


def _waiting(match: Match, seat: int, is_playing: bool) -> str:
    if not is_playing:
        return "Watching"
    if match.may_move(seat):
        return "Your move"
    if not match.is_open or match.mover is None:
        return "Waiting for the others"
    return f"Seat {match.mover + 1} is {'thinking' if match.lineup[match.mover] else 'to move'}"


def _result(match: Match, seat: int) -> Result:
    shares = [_figure(match, n, "win") for n in range(len(match.lineup))]
    if len(shares) > 1 and all(shares):
        return "drawn"
    return "" if shares[seat] is None else "won" if shares[seat] else "lost"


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
    names = " and ".join(str(n + 1) for n in winners)
    return f"Seat {names} wins" if len(winners) == 1 else f"Seats {names} win"


def _scores(match: Match) -> list[float | None]:
    """Return the game's own at its end, unless they only say who won, or a counter shows them."""
    seats = range(len(match.lineup))
    scores, wins = ([_figure(match, n, name) for n in seats] for name in ("score", "win"))
    is_shown = len(seats) == 1 and not match.games.spec.encoding
    return [] if is_shown or scores == wins or set(scores) == {0} else scores


def _reward(match: Match, sight: Sight) -> list[Part]:
    """A lone player whose game shows no figure of its own is told what it has been paid."""
    games, kinds = match.games, [part["kind"] for part in sight.layout.parts]
    has_own_figures = games.spec.encoding or ("picture" in kinds and "counters" in kinds)
    if len(match.lineup) > 1 or games.hides or has_own_figures:
        return []
    paid = label_of(round(float(match.appraiser.returns[0, 0]), 2))
    return [{"kind": "counters", "counters": [["total reward", paid]]}]


def _figure(match: Match, seat: int, name: str) -> float | None:
    """Return what the game reported at its end, if anything."""
    names = match.games.spec.figures
    if match.mover is not None or name not in names:
        return None
    value = float(match.games.turn.figures[0, seat, names.index(name)])
    return value if isfinite(value) else None
