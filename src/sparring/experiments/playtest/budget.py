"""How much to play, so that a playtest takes a few minutes. No clock is read, so it repeats.

Work is counted, and priced in seconds of a 2 GHz core. No stage has a floor that overrides its
budget: one that cannot afford enough games is left out.
"""

import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from sparring.games.protocol import LONGEST_PLAYOUT, Games, random_legal, restarts
from sparring.games.settings import simulations_of
from sparring.play.players.appraiser import Appraiser
from sparring.play.players.entrant import Entrant
from sparring.play.players.player import Player
from sparring.runtime.seeds import episode_seeds, stream

USUAL_GAMES, FEWEST_GAMES = 1000, 10
ENOUGH_GAMES = 30  # to probe, or to say that there is nothing to find
USUAL_SIMULATIONS, FEWEST_SIMULATIONS = 100, 10
STAGES, DEALS = 5, 32  # a position from each fifth of a game is played out, so often for each move
SHARE_ASKED_AGAIN = 0.1  # of the turns
MOST_JUDGED_MOVES = 2000

PLAYING_SECONDS, SKILL_SECONDS, PROBING_SECONDS = 90, 30, 30
_RANDOM_SAMPLE_SECONDS, _BOT_SAMPLE_SECONDS = 10, 3

_MOST_PROBED = 500
_SKILL_GAMES = 0.25  # against each weaker player, as a share of all
_COST_OF_A_SKILL_GAME = 0.6  # as a share of one in which the player has every seat
_MICROSECONDS_IN_A_TREE, _MICROSECONDS_OF_A_NETWORK = 3, 40
_MICROSECONDS_A_LINE, _MICROSECONDS_TO_RECORD_A_MOVE = 0.08, 8
_SAMPLE_GAMES, _SAMPLE_MOVES = 32, 8192
_BOT_SAMPLE_GAMES, _COUNTED_EVERY, _MOVES_TO_SHOW_LUCK = 5, 7, 60


class Probing(NamedTuple):
    games: int
    tries_every_move: bool  # and not only the one that was played


class Costs(NamedTuple):
    """The shape of a game, and the seconds that its parts take."""

    moves: float  # in a game
    decisions: float  # those of them where there is a choice
    branching: float
    hides: bool
    move: float  # in the real game
    step: float = 0  # in a simulated one
    playout: float = 0  # by `mcts`
    judged_playout: float = 0  # by the appraiser
    bot_move: float = 0
    is_sure: bool = False  # it has no luck, and hides nothing

    def simulations_for(self, games: int | None) -> int:
        """Return what `mcts` can afford."""
        each = (games or USUAL_GAMES) * self.decisions * (self.step + self.playout)
        return int(np.clip(PLAYING_SECONDS / each, FEWEST_SIMULATIONS, USUAL_SIMULATIONS))

    def seconds_a_game(self, player: Entrant, search: dict[str, float]) -> float:
        simulations, thought = search.get("simulations", 0), 0.0
        if player.is_mcts:
            thought = simulations_of(str(player.who)) * (self.step + self.playout)
        elif seconds := search.get("seconds"):
            thought = seconds
        elif simulations:
            tree = self.step + _MICROSECONDS_OF_A_NETWORK / 1e6
            thought = simulations * (self.judged_playout if self.hides else tree)
        elif player.has_levels:
            thought = _MICROSECONDS_OF_A_NETWORK / 1e6
        choosing = self.decisions * thought + self.moves * self.bot_move
        recording = self.branching * _MICROSECONDS_TO_RECORD_A_MOVE / 1e6
        return (1 + SHARE_ASKED_AGAIN) * choosing + self.moves * (self.move + recording)

    def probing(self, games: int, moves: float, branching: float) -> Probing:
        """Plan for games that have been played, with their mean length and legal moves."""
        for tries_every_move, width in (True, branching), (False, 1):
            each = STAGES * DEALS * width * (self.step + self.judged_playout) + moves * self.move
            if (count := min(int(PROBING_SECONDS / each), games, _MOST_PROBED)) >= ENOUGH_GAMES:
                return Probing(count, tries_every_move)
        return Probing(0, False)


def affordable_games(seconds_a_game: float) -> int:
    """Round down to one figure, so that a small change of cost seldom changes the games."""
    count = min(int(PLAYING_SECONDS / seconds_a_game), USUAL_GAMES)
    return count - count % 10 ** (len(str(count)) - 1)


def skill_games(games: int, seconds_a_game: float, rivals: int) -> int:
    """Return the games against each rival. The budget grows if self-play was told to exceed its."""
    seconds = SKILL_SECONDS * max(1, games * seconds_a_game / PLAYING_SECONDS)
    affordable = int(seconds / (max(rivals, 1) * _COST_OF_A_SKILL_GAME * seconds_a_game))
    count = min(max(int(_SKILL_GAMES * games), FEWEST_GAMES), affordable)
    return count if count >= FEWEST_GAMES else 0


def costs_of(games: Games, appraiser: Appraiser) -> Costs:
    """Estimate from random play."""
    rng, turn, ended, choices = stream(0, "traits"), games.turn, 0, []
    move = games.move_microseconds() / 1e6
    most_moves = min(_SAMPLE_MOVES, int(_RANDOM_SAMPLE_SECONDS / move))
    for _ in restarts(games, rng, max(most_moves // games.count, 1)):
        choices.append(turn.mask.sum(axis=-1))
        games.step(random_legal(rng, turn.mask))
        if (ended := ended + int(turn.over.sum())) >= _SAMPLE_GAMES:
            break
    length, counts = np.size(choices) / max(ended, 1), np.ravel(choices)
    decisions = max(length * float((counts > 1).mean()), 1)
    costs = Costs(length, decisions, float(counts.mean()), games.hides, move)
    if games.why_no_search:
        return costs
    simulator = games.roots(games.everyone[:1])[0].simulator
    step, playout = simulator.microseconds, simulator.playout_microseconds or simulator.microseconds
    moves_left = min(length / 2, LONGEST_PLAYOUT)
    return costs._replace(
        is_sure=not games.hides and not _has_luck(games),
        step=(step + _MICROSECONDS_IN_A_TREE) / 1e6,
        playout=moves_left * playout / 1e6,
        judged_playout=moves_left * appraiser.microseconds_a_step() / 1e6,
    )


def _has_luck(games: Games) -> bool:
    """Return whether the same moves go otherwise with other seeds."""
    rng, turn = stream(0, "traits"), games.turn
    games.reset(games.everyone, episode_seeds(rng, games.count))
    for _ in range(_MOVES_TO_SHOW_LUCK):
        if any((array != array[:1]).any() for array in turn.next_move()):
            return True
        games.step(random_legal(rng, turn.mask[:1]).repeat(games.count))
        if turn.over.any():
            return not turn.over.all() or bool((turn.reward != turn.reward[:1]).any())
    return False


def with_bot(costs: Costs, games: Games, bot: Player) -> Costs:
    """Correct the costs by a few of a bot's own games, in a batch of one.

    They may be far longer or shorter than random ones, and nothing else says what the bot costs.
    """
    rng, turn, one = stream(0, "traits"), games.turn, games.everyone
    ended = moves = legal = counted = lines = 0
    games.reset(one, episode_seeds(rng, 1))
    while ended < _BOT_SAMPLE_GAMES and moves * (costs.move + costs.bot_move) < _BOT_SAMPLE_SECONDS:
        actions = bot.choose(games, one)
        if moves % _COUNTED_EVERY == 0:  # on a second asking, when whatever it caches is there
            counted, lines = counted + 1, lines + _lines_run(lambda: bot.choose(games, one))
            costs = costs._replace(bot_move=lines / counted * _MICROSECONDS_A_LINE / 1e6)
        moves, legal = moves + 1, legal + int(turn.mask.sum())
        games.step(actions)
        if turn.over[0]:
            ended += 1
            games.reset(one, episode_seeds(rng, 1))
    length = moves / ended if ended else max(moves, costs.moves)
    return costs._replace(moves=length, branching=legal / moves)


def _lines_run(call: Callable[[], object]) -> int:
    lines, earlier = 0, sys.gettrace()

    def count(*_: Any) -> Callable[..., Any]:
        nonlocal lines
        lines += 1
        return count

    sys.settrace(count)
    try:
        call()
    finally:
        sys.settrace(earlier)
    return lines
