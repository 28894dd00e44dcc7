"""Try each of the peers' settings on a seed that does not race. The quickest go into `race.py`.

python -m benchmarks.peers.tuning [GAME ...]
"""

import sys

from benchmarks.peers.entrants.peer_settings import PLANS
from benchmarks.peers.libraries import entered

TUNED, SEED = ("SB3", "SBX"), 20
LONGEST_TRIAL = 240  # seconds, while no setting has met the target


def tune(game: str) -> None:
    """A trial is stopped once it can no longer be its library's quickest."""
    for name in TUNED:
        best = LONGEST_TRIAL
        for method in PLANS[game]:
            run = entered(name, method, game, SEED, best)
            best = min(best, run["seconds"]) if run["met"] else best
            print(game, name, method, run, flush=True)


if __name__ == "__main__":
    for game in sys.argv[1:] or PLANS:
        tune(game)
