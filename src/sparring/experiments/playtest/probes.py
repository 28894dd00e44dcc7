"""Going back to positions of the games played, and playing every move out from each."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float64

from sparring.base.errors import GameError
from sparring.experiments.playtest.budget import DEALS, STAGES
from sparring.experiments.playtest.self_play import SelfPlay
from sparring.games.protocol import Games
from sparring.players.appraiser import Appraiser


class Probe(NamedTuple):
    game: int
    stage: int
    legal: np.ndarray  # as in its `Decision`
    chances: Float64[np.ndarray, "2 legal"]  # the mover's, from two separate halves of the playouts
    favourite_won: float  # the share of the win that went to the seat that was then ahead


def probe(
    games: Games, appraiser: Appraiser, played: SelfPlay, count: int, rng: np.random.Generator
) -> list[Probe]:
    """Probe one position in each stage of the first `count` games. `games` is a batch of one."""
    probes = []
    for game, turns in enumerate(played.turns[:count]):
        games.reset(games.everyone, played.seeds[game : game + 1])
        appraiser.begin_episodes(games.everyone)
        places = ((np.arange(STAGES) + rng.random(STAGES)) / STAGES * len(turns)).astype(int)
        for number, turn in enumerate(turns):
            actions = np.flatnonzero(games.turn.mask[0]).tolist()
            if len(actions) != len(turn.legal) or turn.action not in actions:
                raise GameError(
                    "The game does not repeat itself given a seed. Try `sparring check`."
                )
            for stage in np.flatnonzero(places == number).tolist():
                wins = appraiser.wins(0, DEALS, rng)
                halves = wins[..., turn.seat].reshape(len(actions), 2, -1).mean(axis=-1).T
                chances = wins[actions.index(turn.action)].mean(axis=0)
                won = played.wins[game, chances == chances.max()].mean()
                probes.append(Probe(game, stage, turn.legal, halves, float(won)))
            appraiser.play(np.array([turn.action]))
    return probes
