"""Going back to positions of the games played, and playing moves out from each."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
from jaxtyping import Float64

from sparring.experiments.playtest.budget import DEALS, STAGES, Probing
from sparring.experiments.playtest.progress import PlaytestProgress
from sparring.experiments.playtest.self_play import SelfPlay
from sparring.games.protocol import Games
from sparring.play.players.appraiser import Appraiser
from sparring.runtime.errors import GameError


class Probe(NamedTuple):
    game: int
    stage: int
    tried: np.ndarray  # the `legal` moves of its `Decision`, or only the one `chosen`
    chances: Float64[np.ndarray, "2 tried"]  # the mover's, from two separate halves of the playouts
    favourite_won: float  # the share of the seats that were then ahead that went on to win


def probe(
    games: Games,
    appraiser: Appraiser,
    played: SelfPlay,
    plan: Probing,
    rng: np.random.Generator,
    progress: PlaytestProgress,
) -> list[Probe]:
    """Probe one position in each stage of the first games. `games` is a batch of one."""
    probes: list[Probe] = []
    for game, turns in enumerate(played.turns[: plan.games]):
        games.reset(games.everyone, played.seeds[game : game + 1])
        appraiser.begin_episodes(games.everyone)
        places = ((np.arange(STAGES) + rng.random(STAGES)) / STAGES * len(turns)).astype(int)
        for number, turn in enumerate(turns):
            legal = np.flatnonzero(games.turn.mask[0]).tolist()
            if len(legal) != len(turn.legal) or turn.action not in legal:
                raise GameError(
                    "The game does not repeat itself given a seed. Try `sparring check`."
                )
            actions = legal if plan.tries_every_move else [turn.action]
            tried = turn.legal if plan.tries_every_move else np.array([turn.chosen])
            for stage in np.flatnonzero(places == number).tolist():
                with _offering_only(actions, games):
                    wins = appraiser.wins(0, DEALS, rng)
                halves = wins[..., turn.seat].reshape(len(actions), 2, -1).mean(axis=-1).T
                chances = wins[actions.index(turn.action)].mean(axis=0)
                won = (played.wins[game, chances == chances.max()] > 0).mean()
                probes.append(Probe(game, stage, tried, halves, float(won)))
                progress.update(f"{len(probes):,} of {STAGES * plan.games:,} positions are done.")
            appraiser.play(np.array([turn.action]))
    return probes


@contextmanager
def _offering_only(actions: list[int], games: Games) -> Iterator[None]:
    """Hide the other legal moves for a while, since an appraiser plays out all that it sees."""
    mask, whole = games.turn.mask[0], games.turn.mask[0].copy()
    mask[:] = False
    mask[actions] = True
    try:
        yield
    finally:
        mask[:] = whole
