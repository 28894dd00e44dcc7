"""A playtest's figures as plain sentences."""

from math import isclose
from typing import Any

from sparring.experiments.playtest.budget import ENOUGH_GAMES, FEWEST_GAMES
from sparring.experiments.playtest.moves import OVERPOWERED, USELESS

Result = dict[str, Any]

_MOST_NAMED, _ENOUGH_CHANCES, _CLEAR_LIFT = 5, 30, 0.02
_FOREGONE, _MOSTLY_SKILL, _SOME_SKILL = 0.9, 0.7, 0.3
_TOO_FEW = "Too few games to tell"
_STAGES = ("first", "second", "third", "fourth", "last")


QUESTIONS = {
    "seat": "Does a seat have an advantage?",
    "draws": "How often is it a draw?",
    "length": "How long is a game?",
    "skill": "How much does skill matter against luck?",
    "choices": "How many real choices has a turn?",
    "poor moves": "Which moves are never chosen?",
    "strong moves": "Which moves go with winning?",
    "foresight": "How early is the winner known?",
}


def answers_to(result: Result) -> dict[str, str]:
    answers = {
        "seat": _on_seats(result),
        "draws": _on_draws(result["draws"]),
        "length": _on_length(result["length"]),
        "skill": _on_skill(result),
        "choices": _on_choices(result["choices"]),
        "poor moves": _on_poor_moves(result),
        "strong moves": _on_strong_moves(result),
        "foresight": _on_foresight(result),
    }
    return {QUESTIONS[topic]: answer for topic, answer in answers.items()}


def mean_of(figure: Result) -> float:
    return next(figure[key] for key in ("mean", "win_share", "share") if key in figure)


def percent(figure: Result | None, style: str = ".1%") -> str:
    """Write a figure with its interval."""
    if not figure or figure["low"] is None:
        return "unknown"
    return f"{mean_of(figure):{style}} ({figure['low']:{style}} to {figure['high']:{style}})"


def number(figure: Result | None) -> str:
    return percent(figure, ",.1f")


def points(figure: Result | None) -> str:
    """Write a difference: in score, or in points of a percentage."""
    return percent(figure, "+.2f" if figure and "is_score" in figure else "+.1%").replace("%", "")


def _outcome(row: Result) -> str:
    if "score" in row:
        return f"scores {points(row['score'])} a game"
    if isclose(row["wins"], row["win_share"]):
        return f"wins {percent(row)}"
    drawn = f", draws {row['draws']:.1%}" if row["draws"] else ""
    return (
        f"wins {row['wins']:.1%}{drawn} and loses {row['losses']:.1%}, or with ties split a share "
        f"of {percent(row)}"
    )


def _on_seats(result: Result) -> str:
    seats = result["seats"]
    uneven = [x for x in seats if x["advantage"] > 0] or [x for x in seats if x["advantage"]]
    # Best play gives such a game one result, so mixed results show only the player's mistakes.
    is_too_weak = result["is_sure"] and result["draws"]["share"] < _FOREGONE
    if uneven:
        sentence = "Yes: " + "; ".join(f"seat {x['seat']} {_outcome(x)}" for x in uneven)
    else:
        best = max(seats, key=lambda x: x["score"]["mean"] if "score" in x else x["win_share"])
        verdict = "This player is too weak to tell" if is_too_weak else "None that these games show"
        if any(_leans(seat, len(seats)) for seat in seats):
            verdict = "Perhaps, but it takes more games to be sure"
        verdict = _TOO_FEW if "seats" in result["too_few"] else verdict
        sentence = f"{verdict}. Seat {best['seat']} does best, and {_outcome(best)}"
    is_for_wins = result["plays_for"] == "win"
    sentence += f", where an even share is {1 / len(seats):.1%}." if is_for_wins else "."
    if is_too_weak and not uneven:
        sentence += (
            " With no luck and nothing hidden, best play would give the same result every time."
        )
    if 2 * result["distinct_games"] < result["games"]:
        sentence += f" Only {result['distinct_games']:,} of the games differ from each other."
    return sentence


def _leans(seat: Result, seats: int) -> bool:
    """Return whether its own interval leaves out an even result, as one may by chance."""
    figure, even = (seat["score"], 0) if "score" in seat else (seat, 1 / seats)
    return figure["low"] is not None and not figure["low"] <= even <= figure["high"]


def _on_draws(draws: Result) -> str:
    cut = f" The time limit cut {draws['cut']:,} short." if draws["cut"] else ""
    return f"In {percent(draws)} of the games.{cut}"


def _on_length(length: Result) -> str:
    if length["low"] == length["high"]:
        return f"Every game took {length['mean']:,.0f} moves, counting every seat's."
    usual = "Eight games in ten take {p10:,.0f} to {p90:,.0f}.".format(**length)
    return f"It takes {number(length)} moves on average, counting every seat's. {usual}"


def _on_skill(result: Result) -> str:
    even, (over_random, *others) = 1 / len(result["seats"]), result["skill"] or [None]
    if "skill" in result["too_few"]:
        return f"{_TOO_FEW}: the budget does not cover {FEWEST_GAMES} against weaker players."
    if not over_random:
        return "Random play cannot tell. Name a player that thinks."
    if score := over_random.get("score"):
        verdict = "Skill pays" if (score["low"] or 0) > 0 else "No skill shows"
        weaker = "".join(
            f", and {points(x['score'])} against itself at level {x['level']}" for x in others
        )
        return f"{verdict}: the player {_outcome(over_random)} against random play{weaker}."
    gain = (over_random["win_share"] - even) / (1 - even)
    verdict = "Skill matters more than luck" if gain > _MOSTLY_SKILL else "Both matter"
    verdict = "Luck matters more than skill" if gain < _SOME_SKILL else verdict
    verdict = "No skill shows" if over_random["low"] <= even else verdict
    doubt = " A stronger player may show more skill." if gain <= _MOSTLY_SKILL else ""
    weaker = "".join(f" Against itself at level {x['level']}, it {_outcome(x)}." for x in others)
    return f"{verdict}: against random play, the player {_outcome(over_random)}.{weaker}{doubt}"


def _on_choices(choices: Result) -> str:
    return (
        f"The player wavers between {number(choices['real'])} moves, of {number(choices['legal'])} "
        f"that are legal. In {percent(choices['forced'])} of the turns there is only one."
    )


def _on_poor_moves(result: Result) -> str:
    moves = result["moves"]
    never = [x for x in moves if not x["chosen"] and x["legal"] >= _ENOUGH_CHANCES]
    sentence = f"Never chosen: {_listed(never)}." if never else "None that was often legal."
    if useless := [x for x in reversed(moves) if x["verdict"] == USELESS]:
        sentence += f" Useless, since another move always does better: {_listed(useless)}."
    elif "moves" in result["too_few"]:
        return _too_few_played(result)
    else:
        sentence += " No move is shown to be useless."
    return sentence + _limits_on_moves(result)


def _on_strong_moves(result: Result) -> str:
    moves = result["moves"]
    lifting = [x for x in moves if x["lift"] and x["lift"]["low"] > _CLEAR_LIFT]
    sentence = "None clearly does, in the first half of a game."
    if lifting:
        top = max(lifting, key=lambda move: move["lift"]["low"])
        gain = "scores {} more" if "is_score" in top["lift"] else "takes {} points more of the wins"
        sentence = (
            f"Most clearly {top['move']}: whoever plays it in the first half "
            f"{gain.format(points(top['lift']))} than their seat does."
        )
    if overpowered := [x for x in moves if x["verdict"] == OVERPOWERED]:
        sentence += f" Overpowered: {_listed(overpowered)}."
    elif "moves" in result["too_few"]:
        return _too_few_played(result)
    else:
        sentence += " No move is shown to be overpowered."
    return sentence + _limits_on_moves(result)


def _too_few_played(result: Result) -> str:
    return f"{_TOO_FEW}: it takes {ENOUGH_GAMES}, and there were {result['games']}."


def _limits_on_moves(result: Result) -> str:
    limits = ""
    if "lead" in result["too_few"]:
        limits += " Too few games could be probed to compare moves by playing each out."
    if (judged := len(result["moves"])) < result["distinct_moves"]:
        limits += (
            f" Only the commonest {judged:,} of {result['distinct_moves']:,} moves are judged."
        )
    return limits


def _on_foresight(result: Result) -> str:
    if "foresight" in result["too_few"]:
        if result["games"] < ENOUGH_GAMES:
            return _too_few_played(result)
        return f"{_TOO_FEW}: the budget does not cover playing on from {ENOUGH_GAMES} of them."
    if not (stages := result["foresight"]):
        is_drawn = result["probed_games"]
        return (
            "No game that was probed had a winner."
            if is_drawn
            else "That needs a game that can be searched."
        )
    known = next((n for n, x in enumerate(stages) if x["win_share"] >= _FOREGONE), None)
    shown = len(stages) - 1 if known is None else known
    is_unsure = stages[-1]["high"] >= _FOREGONE
    opening = "In" if known is not None or is_unsure else "Not before the end. Even in"
    among = " Draws are left out." if result["draws"]["share"] else ""
    first = f", against {percent(stages[0])} in the first" if shown else ""
    return (
        f"{opening} the {_STAGES[shown]} fifth of a game, whoever is ahead goes on to win "
        f"{percent(stages[shown])}{first}.{among}"
    )


def _listed(moves: list[Result]) -> str:
    named = (
        f"{x['move']}, chosen in {percent(x['share'])} of its turns" for x in moves[:_MOST_NAMED]
    )
    more = f"; and {len(moves) - _MOST_NAMED:,} more" if len(moves) > _MOST_NAMED else ""
    return "; ".join(named) + more
