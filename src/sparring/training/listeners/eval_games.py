"""Testing a run's policies as it trains, on games of their own so that training stays as it was."""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any

from sparring.config.evaluation import EvalSettings
from sparring.games.settings import GameSettings
from sparring.play.levels import Effort
from sparring.play.matches.comparison import compare
from sparring.play.matches.cutoff import Cutoff
from sparring.play.matches.evaluation import PlayOptions
from sparring.play.matches.lookup import opponents_for
from sparring.play.matches.seating import one_against_the_rest
from sparring.play.players.entrant import Entrant
from sparring.play.players.wrappers import Override
from sparring.play.policy import Policy
from sparring.runtime.errors import error_context
from sparring.runtime.seeds import episode_seeds, stream
from sparring.training.listeners.allowance import EvalMatch

OPENING = 2  # random moves, or two policies would play one game over and over


class EvalGames:
    """Holds evaluation's games and opponents, and arranges matches in them."""

    def __init__(
        self,
        settings: EvalSettings,
        games: Sequence[GameSettings],
        batch_size: int,
        seed: int,
        network: str,
        override: Override | None,
        resources: ExitStack,
    ) -> None:
        self.settings, self._seed = settings, seed
        self._override = override if settings.override else None
        self._simulations = settings.simulations or 0
        self._batches = [
            resources.enter_context(settings.version_of(game).open(batch_size)) for game in games
        ]
        seats, against = self._batches[0].spec.seats, settings.against or ()
        self.has_rivals = seats > 1 and not games[0].is_cooperative
        with error_context(lambda: "This is about the setting eval.against."):
            self._opponents = [opponents_for(game, seats, against, network) for game in games]

    def matches(
        self, policy: Policy, episodes: int, purpose: str = "evaluation"
    ) -> list[EvalMatch]:
        """Return one in each of the run's games. The same `purpose` gives the same episodes."""
        seeds = episode_seeds(stream(self._seed, purpose), episodes)
        # Only a Q-network can use Numba, and its replay has loaded that anyway.
        policy = Policy(policy.model, policy.arrays, policy.game, policy.step, allows_numba=True)

        def entrants(opponents: list[Entrant], simulations: int) -> list[Entrant]:
            return [Entrant("", policy, effort=Effort(sims=simulations)), *opponents]

        matches = []
        for number, games in enumerate(self._batches):
            seating = partial(
                one_against_the_rest,
                games=games,
                rng=stream(self._seed, f"{purpose} moves"),
                sample=self.settings.sample,
                override=self._override,
            )
            players, kind = partial(entrants, self._opponents[number]), f"game {number + 1}"
            matches.append(EvalMatch(kind, games, players, seating, seeds, self._simulations))
        return matches

    def duel(self, policy: Policy, earlier: Policy, episodes: int, purpose: str) -> EvalMatch:
        """Return a match in the first game, with `earlier` in the other seats."""
        games, rng = self._batches[0], stream(self._seed, f"{purpose} at {policy.step}")
        # The same opening from each seat.
        seeds = episode_seeds(rng, episodes).repeat(games.spec.seats)[:episodes]

        def entrants(simulations: int) -> list[Entrant]:
            return [Entrant("", x, effort=Effort(sims=simulations)) for x in (policy, earlier)]

        seating = partial(one_against_the_rest, games=games, rng=rng)
        return EvalMatch("duel", games, entrants, seating, seeds, self._simulations, OPENING)

    def compare(self, policies: dict[str, Policy], limit: int | None) -> list[dict[str, Any]]:
        """Play fresh episodes of the first game with each policy, of at most `limit` moves."""
        seeds = PlayOptions(episodes=self.settings.episodes, seed=0).seeds()
        games, metric = self._batches[0], self.settings.played_metric
        how = self._override, Effort(sims=self._simulations), Cutoff(limit)
        return compare(policies, games, seeds, metric, self._opponents[0], *how)
