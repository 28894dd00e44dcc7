"""How far apart the ten levels of a player are.

    python -m benchmarks.strength.levels GAME PLAYER [--games 400] [--opening 0]

Each level plays the one two below it, and the lowest two play `random`. The game has two seats.
"""

import argparse
from math import log10

import sparring
from benchmarks.measure import TEST_SEED


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("game")
    parser.add_argument("player")
    parser.add_argument("--games", type=int, default=400)
    parser.add_argument("--opening", type=int, default=0)
    parser.add_argument("--seed", type=int, default=TEST_SEED)
    options = vars(parser.parse_args())
    game, player = options.pop("game"), options.pop("player")
    for level in range(1, 11):
        lower = f"@level={level - 2}" if level > 2 else ""
        pair = [f"{player}@level={level}", player + lower if lower else "random"]
        own = sparring.arena(game, pair, **options)["players"][0]
        share = min(max(own["win_share"], 0.001), 0.999)
        result = "{win_share:.1%} ({low:.1%} to {high:.1%})".format(**own)
        elo = 400 * log10(share / (1 - share))
        print(
            f"level {level} against {lower[1:] or 'random'}: {result}, {elo:+.0f} Elo", flush=True
        )


if __name__ == "__main__":
    main()
