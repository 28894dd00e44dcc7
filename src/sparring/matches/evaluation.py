"""Playing whole episodes without learning, and summing them up."""

from collections.abc import Iterator, Sequence
from math import sqrt
from statistics import NormalDist
from typing import Any

import numpy as np
from jaxtyping import Float64, Int64
from pydantic import Field

from sparring.base.seeds import MAX_SEED, episode_seeds, stream
from sparring.base.settings import Settings
from sparring.games.protocol import IDLE, Games
from sparring.games.settings import GameSettings
from sparring.matches.lookup import PlayerName, arrange_match, opponents_for
from sparring.matches.players import Seating, seat
from sparring.policies.loading import Networks

MAX_EPISODES = 100_000  # as for `eval.episodes` in training

Results = dict[str, Float64[np.ndarray, " episodes"]]
"""`return`, `length` and each figure that the game reported, by episode."""


class PlayOptions(Settings):
    episodes: int = Field(ge=1, le=MAX_EPISODES)
    seed: int = Field(ge=0, le=MAX_SEED)

    def seeds(self) -> Int64[np.ndarray, " episodes"]:
        # A stream that neither trains a policy nor picks the best one, whatever the seed.
        return episode_seeds(stream(self.seed, "test"), self.episodes)


def evaluate(
    policy: PlayerName,
    *,
    episodes: int = 100,
    seed: int = 0,
    sample: bool = False,
    against: Sequence[PlayerName] = (),
    network: Networks = None,
    **settings: Any,
) -> dict[str, Any]:
    """Play fresh episodes, and return what `sparring eval --json` prints.

    `game` is a table of changes to the policy's own game, or another game's id or callable.
    `sample` draws its moves from the softmax of their ratings instead of taking the best. In a game
    for several players, it takes each seat in turn, and those named in `against` fill the rest.
    They sample only if named as "PLAYER@sample". With "self", its results are its seats' mean.
    """
    options = PlayOptions.parse({"episodes": episodes, "seed": seed})
    match = arrange_match(policy, settings, network)
    with match.game.open(batch_size(match.game, options.episodes)) as games:
        entrants = [match.player, *opponents_for(match.game, games.spec.seats, against, network)]
        player = seat(entrants, games, stream(options.seed, "moves"), sample)
        results = play_episodes(games, player, options.seeds())
    return {"episodes": options.episodes} | {name: summarise(x) for name, x in results.items()}


def batch_size(game: GameSettings, episodes: int) -> int:
    return min(episodes, 128 if game.compiled else 16)


def play_episodes(games: Games, player: Seating, seeds: Int64[np.ndarray, " episodes"]) -> Results:
    """One episode for each seed, each to its end, so that short ones are not favoured."""
    table = np.zeros((len(seeds), 2 + len(games.spec.figures)))
    turn = games.turn
    for playing, episodes in moves_of_episodes(games, player, seeds):
        table[episodes, 0] += games.spec.paid(player.first_players_mean(playing, turn.reward))
        table[episodes, 1] += 1
        # What an episode's last move writes stays.
        table[episodes, 2:] = player.first_players_mean(playing, turn.figures)
    names = ("return", "length", *games.spec.figures)
    return reported(dict(zip(names, table.T, strict=True)))


def moves_of_episodes(
    games: Games, player: Seating, seeds: Int64[np.ndarray, " episodes"]
) -> Iterator[tuple[Int64[np.ndarray, " some"], Int64[np.ndarray, " some"]]]:
    """After each step of the batch, yield the games that moved and their episodes' numbers."""
    episode = np.full(games.count, IDLE)
    free, started = games.everyone, 0
    while True:
        episode[free] = IDLE
        starting = free[: len(seeds) - started]
        if len(starting):
            episode[starting] = started + np.arange(len(starting))
            started += len(starting)
            games.reset(starting, seeds[episode[starting]])
            player.begin_episodes(starting, episode[starting])
        playing = np.flatnonzero(episode != IDLE)
        if not len(playing):
            return
        games.step(np.where(episode == IDLE, IDLE, player.choose()))
        yield playing, episode[playing]
        free = np.flatnonzero(games.turn.over)


def reported(results: Results) -> Results:
    """Without the figures never reported. A game that says `win` only on a win lost the rest."""
    kept = {name: x for name, x in results.items() if not np.isnan(x).all()}
    return {
        name: np.nan_to_num(x) if name == "win" else x[~np.isnan(x)] for name, x in kept.items()
    }


def summarise(values: Float64[np.ndarray, " episodes"]) -> dict[str, float | None]:
    low, high = mean_interval(values)
    p10, p90 = np.percentile(values, [10, 90]).tolist()
    std = float(values.std(ddof=1)) if len(values) > 1 else 0.0
    return {
        "mean": float(values.mean()),
        "std": std,
        "p10": p10,
        "p90": p90,
        "low": low,
        "high": high,
    }


def mean_interval(values: Float64[np.ndarray, " episodes"]) -> tuple[float | None, float | None]:
    """95% for the mean: Wilson's for results that are all 0 or 1, else Student's t."""
    from scipy.special import stdtrit  # slow to import, and training does not need it

    n, mean = len(values), float(values.mean())
    if np.isin(values, (0, 1)).all():
        return share_interval(mean, n)
    if n == 1:
        return None, None
    half = float(stdtrit(n - 1, 0.975) * values.std(ddof=1)) / sqrt(n)
    return mean - half, mean + half


def share_interval(share: float, games: int) -> tuple[float, float]:
    """Wilson's 95% interval. Where some wins are shared, it is a little wider than it need be."""
    z2 = NormalDist().inv_cdf(0.975) ** 2
    centre = (games * share + z2 / 2) / (games + z2)
    half = sqrt(z2 * (games * share * (1 - share) + z2 / 4)) / (games + z2)
    return min(max(centre - half, 0.0), share), max(min(centre + half, 1.0), share)
