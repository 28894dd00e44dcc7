"""7 Wonders: the engine's speed, the bots, and for a league's run its styles and generations.

python -m benchmarks.strength.wonders [RUN]
"""

import sys
import time
from pathlib import Path

import numpy as np

import sparring
from benchmarks.measure import TEST_SEED
from benchmarks.strength.league import share
from sparring.games.catalog import game_settings
from sparring.games.protocol import random_legal
from sparring.play.matches.evaluation import moves_of_episodes
from sparring.play.matches.lookup import entrant_for
from sparring.play.matches.seating import one_against_the_rest
from sparring.runtime.seeds import episode_seeds, stream

GAMES = 2000


def moves_per_cpu_second() -> float:
    """With observations, masks and new deals, at all table sizes. Choosing is not timed."""
    rng, spent, steps = stream(0, "speed"), [], 1000
    with game_settings({"id": "wonders"}).open(256) as games:
        games.reset(games.everyone, games.everyone)
        for _ in range(1 + steps):  # the first loads the compiled code
            actions, start = random_legal(rng, games.turn.mask), time.thread_time()
            games.step(actions)
            over = np.flatnonzero(games.turn.over)
            games.reset(over, episode_seeds(rng, len(over)))
            spent.append(time.thread_time() - start)
    return steps * games.count / sum(spent[1:])


def style_of(player: str) -> str:
    """Its mean of each reward component, against three `rules`."""
    game, rng = game_settings({"id": "wonders", "players": 4}), stream(TEST_SEED, "test")
    with game.open(128) as games:
        entrants = [entrant_for(name, game, None) for name in (player, "rules")]
        table, total = one_against_the_rest(entrants, games, rng), 0
        for playing, _ in moves_of_episodes(table, episode_seeds(rng, GAMES)):
            total += table.first_players_mean(playing, games.turn.reward).sum(axis=0)
    means = zip(games.spec.reward_components, total / GAMES, strict=True)
    return "  ".join(f"{name} {mean:.3g}" for name, mean in means)


def show_arena(players: list, games: int, **settings: object) -> None:
    result = sparring.arena("wonders", players, games=games, seed=TEST_SEED, **settings)
    for row in result["players"]:
        name = Path(row["name"]).name
        print(f"  {name}: {share(row)}, score {row['score']:.1f}, rating {row['rating']:.1f}")
    print()


def main(run: str = "") -> None:
    print(f"{moves_per_cpu_second():,.0f} moves per CPU-second")
    show_arena(["rules", *["builder"] * 3], GAMES)
    if run:
        learners = sorted(Path(run, "learners").iterdir())
        for player in ("rules", *(f"{path}@sims=0" for path in learners)):
            print(Path(player).name, style_of(player))
        generations = sorted(Path(run, "generations").glob(f"{learners[0].stem}-*"))
        versions = [f"{path}@sims=0" for path in (*generations[::4], learners[0])]
        show_arena(versions, 3 * GAMES, game={"players": 4})
        show_arena([f"{run}@sims=0@{strength}" for strength in (0, 0.25, 0.5, 0.75, 0.9, 1)], GAMES)


if __name__ == "__main__":
    main(*sys.argv[1:])
