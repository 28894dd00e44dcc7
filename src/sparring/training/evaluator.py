"""Testing a run's policy as it trains, on games of its own so that training stays as it was."""

from contextlib import ExitStack
from statistics import fmean

from sparring.base.errors import situated
from sparring.base.seeds import episode_seeds, stream
from sparring.matches.evaluation import Results, play_episodes
from sparring.matches.lookup import opponents_for
from sparring.matches.seating import Entrant, seat
from sparring.models.policy import Policy
from sparring.training.settings import RunSettings


class Examiner:
    def __init__(self, settings: RunSettings, resources: ExitStack) -> None:
        self._settings = settings
        self._batches = [
            resources.enter_context(settings.open_eval_games(game)) for game in settings.games
        ]
        seats, network = self._batches[0].spec.seats, settings.agent.network.code
        with situated(lambda: "This is about the setting eval.against."):
            self._opponents = opponents_for(
                settings.games[0], seats, settings.eval.against or (), network
            )
        self._override = settings.override_function(evaluating=True)

    def results(self, policy: Policy, episodes: int, purpose: str = "evaluation") -> list[Results]:
        """In each of the run's games. The same `purpose` always gives the same episodes."""
        settings, found = self._settings, []
        entrants = [Entrant("", policy), *self._opponents]
        seeds = episode_seeds(stream(settings.seed, purpose), episodes)
        for games in self._batches:
            rng = stream(settings.seed, f"{purpose} moves")
            player = seat(entrants, games, rng, settings.eval.sample, self._override)
            found.append(play_episodes(games, player, seeds))
        return found


def mean_results(results: list[Results], by_task: bool) -> dict[str, float]:
    """Each figure's mean over the games, which count equally, and in each as `task-N/NAME`."""
    each = [{name: float(x.mean()) for name, x in result.items()} for result in results]
    names = dict.fromkeys(name for means in each for name in means)
    # A game that says `win` only on a win has won nothing where it never said so.
    found = {n: fmean(m.get(n, 0.0) for m in each if n in m or n == "win") for n in names}
    for number, means in enumerate(each if by_task else (), 1):
        found |= {f"task-{number}/{name}": mean for name, mean in means.items()}
    return found
