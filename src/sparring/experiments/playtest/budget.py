"""How much to play, so that a playtest takes a few minutes. No clock is read, so it repeats."""

from typing import NamedTuple

import numpy as np

from sparring.base.seeds import stream
from sparring.games.protocol import Games, random_legal, restarts
from sparring.games.settings import simulations_of
from sparring.players.appraiser import Appraiser
from sparring.players.entrant import Entrant

USUAL_GAMES, FEWEST_GAMES = 1000, 200
USUAL_SIMULATIONS, FEWEST_SIMULATIONS = 100, 10
STAGES, DEALS = 5, 32  # a position from each fifth of a game is played out, so often for each move

_PLAYING_SECONDS, _PROBING_SECONDS = 90, 30
_FEWEST_PROBED, _MOST_PROBED = 30, 500
_MICROSECONDS_IN_A_TREE, _MICROSECONDS_OF_A_NETWORK = 3, 40
_SAMPLE_GAMES, _SAMPLE_MOVES = 32, 8192


class Costs(NamedTuple):
    """Estimates from random play, in seconds of a 2 GHz core."""

    decisions: float  # in a game, where there is a choice
    branching: float
    hides: bool
    step: float
    playout: float  # by `mcts`
    judged_playout: float  # by the appraiser

    def simulations_for(self, games: int | None) -> int:
        """Return what `mcts` can afford."""
        each = (games or USUAL_GAMES) * self.decisions * (self.step + self.playout)
        return int(np.clip(_PLAYING_SECONDS / each, FEWEST_SIMULATIONS, USUAL_SIMULATIONS))

    def games_for(self, player: Entrant, search: dict[str, float]) -> int:
        simulations, each = search.get("simulations", 0), 0.0
        if player.is_mcts:
            each = simulations_of(str(player.who)) * (self.step + self.playout)
        elif seconds := search.get("seconds"):
            each = seconds
        elif simulations:
            tree = self.step + _MICROSECONDS_OF_A_NETWORK / 1e6
            each = simulations * (self.judged_playout if self.hides else tree)
        affordable = _PLAYING_SECONDS / max(each * self.decisions, 1e-9)
        return int(np.clip(round(affordable, -2), FEWEST_GAMES, USUAL_GAMES))

    def probed_games(self) -> int:
        each = STAGES * DEALS * self.branching * (self.step + self.judged_playout)
        return int(np.clip(_PROBING_SECONDS / max(each, 1e-9), _FEWEST_PROBED, _MOST_PROBED))


def costs_of(games: Games, appraiser: Appraiser) -> Costs:
    rng, turn, ended, choices = stream(0, "traits"), games.turn, 0, []
    for _ in restarts(games, rng, _SAMPLE_MOVES // games.count):
        choices.append(turn.mask.sum(axis=-1))
        games.step(random_legal(rng, turn.mask))
        if (ended := ended + int(turn.over.sum())) >= _SAMPLE_GAMES:
            break
    length, counts = np.size(choices) / max(ended, 1), np.ravel(choices)
    shape = max(length * float((counts > 1).mean()), 1), float(counts.mean())
    if games.why_no_search:
        return Costs(*shape, games.hides, 0, 0, 0)
    simulator = games.roots(games.everyone[:1])[0].simulator
    step, playout = simulator.microseconds, simulator.playout_microseconds or simulator.microseconds
    playouts = (length / 2 * x / 1e6 for x in (playout, appraiser.microseconds_a_step()))
    return Costs(*shape, games.hides, (step + _MICROSECONDS_IN_A_TREE) / 1e6, *playouts)
