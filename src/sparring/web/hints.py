"""An opinion as a page shows it: the moves with their chances, and what those rest on."""

from sparring.play.players.appraiser import Opinion
from sparring.web.panels import Part
from sparring.web.setup import Setup

_BASES = {
    "search": "by the agent's search",
    "random search": "by a search with random playouts, as no trained agent is here",
    "playouts": "in {playouts} games played on by the agent in every seat",
    "bot playouts": "in {playouts} games played on by {bot} in every seat",
    "random playouts": "in {playouts} games played on at random, unlike real ones",
}


def rated(moves: list[Part], opinion: Opinion) -> list[Part]:
    """Give each move its `chance`, and its `rank` from 0 for the best."""
    ranks = {action: rank for rank, action in enumerate(opinion.by_action)}
    return [
        move
        | {"chance": round(opinion.by_action[move["action"]], 3), "rank": ranks[move["action"]]}
        for move in moves
    ]


def basis_of(opinion: Opinion, setup: Setup) -> str:
    if opinion.measure == "preference":
        return "How likely the agent is to play each move. It is no chance to win."
    bot = setup.bot.rpartition(":")[2]
    basis = _BASES[opinion.measure].format(playouts=opinion.playouts, bot=bot)
    if setup.stakes:
        return f"Your mean score after each move, {basis}."
    return f"Your chance to win after each move, {basis}. A draw counts as a share of the win."
