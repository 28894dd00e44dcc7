"""The one loop: the seating acts, learners learn, experience records, and the games step."""

from collections import ChainMap

import numpy as np

from sparring.base.archive import State
from sparring.base.seeds import episode_seeds, stream
from sparring.base.settings import Table
from sparring.base.team import ALONE, Team
from sparring.games.protocol import Games, Indices
from sparring.learning.schedules import Clock
from sparring.matches.seating import Seating
from sparring.methods.learner import Learner
from sparring.models.policy import Policy
from sparring.players.player import Player
from sparring.players.wrappers import Overridden, Override
from sparring.training.budget import Budget
from sparring.training.dealer import Dealer
from sparring.training.tally import Tally

_STEPS_BETWEEN_MEETINGS = 16  # of the batch. Talking at every one would slow a team down.


class Loop:
    def __init__(
        self,
        games: Games,
        learners: dict[str, Learner],
        dealer: Dealer,
        budget: Budget,
        seed: int,
        override: Override | None = None,
        team: Team = ALONE,
    ) -> None:
        """The learners share one experience. That of a game with one seat has the name ""."""
        self.learners, self.dealer, self.budget, self.team = learners, dealer, budget, team
        self.experience = next(iter(learners.values())).experience
        self.explorers = [learner.explorer() for learner in learners.values()]
        self._overridden = [0, 0]  # moves replaced, and moves chosen, since the last report
        players: dict[int, Player] = {
            number: Overridden(explorer, override, self._overridden) if override else explorer
            for number, explorer in enumerate(self.explorers)
        }
        self.seating = Seating(games, ChainMap(players, dealer.opponents))
        self.tally = Tally(games, team)
        self.step = 0  # over all the processes of the team
        self.stride = games.count * team.size
        # Only runs from format 1 learn from the move that action noise put in place of theirs.
        self._records_noise = False
        self._rng = stream(seed, team.own("episodes"))

    @property
    def games(self) -> Games:
        return self.seating.games

    @property
    def now(self) -> Clock:
        return self.budget.clock(self.step, self.tally.episodes)

    @property
    def is_finished(self) -> bool:
        return self.budget.is_spent(self.step, self.tally.episodes)

    def begin(self) -> None:
        self._begin_episodes(self.games.everyone)

    def advance(self) -> None:
        """Play one move in every game."""
        games, experience, now = self.games, self.experience, self.now
        turn, movers = games.turn, games.movers()
        experience.observe(movers, turn, now)
        if experience.is_full:
            self._learn(now)
        actions = self.seating.choose()
        self._learn(now)  # before the games move, so that JAX computes on another core meanwhile
        recorded = games.as_played(actions) if self._records_noise else actions
        experience.record(turn, recorded, experience.labels(games, actions))
        games.step(actions)
        self.step += self.stride

        rewards = turn.reward.reshape(-1, turn.reward.shape[-1])
        experience.add_rewards(rewards)
        self.tally.add_move(movers, rewards)
        self.dealer.follow(self.seating, self.step)
        if turn.terminated.any() or turn.truncated.any():
            self._end_episodes()
        if turn.over.any():
            # Only now, since a seat that left early may yet turn out to have won.
            self.tally.add_results(turn.over[:, None] & self.dealer.hosts, turn, self.step)
            self._begin_episodes(np.flatnonzero(turn.over))
        if self._is_meeting:
            self.tally.count()

    def _learn(self, now: Clock) -> None:
        for learner in self.learners.values():
            learner.learn(now)

    def agree(self, *wishes: bool) -> list[bool]:
        """Return whether any process has each wish, such as to stop. Between meetings, none has."""
        return self.team.any(*wishes) if self._is_meeting else [False] * len(wishes)

    @property
    def _is_meeting(self) -> bool:
        if self.team.size == 1 or self.step >= self.budget.steps:
            return True
        return self.step // self.stride % _STEPS_BETWEEN_MEETINGS == 0

    def has_crossed(self, every: int) -> bool:
        """Return whether the last step reached a multiple of this many steps."""
        return self.step % every < self.stride

    def change_games(self, games: Games) -> None:
        """Go on in another batch with the same spaces. The episodes under way are cut."""
        self._cut_episodes(self.games.everyone)
        self.seating.games = games
        self.begin()

    def _begin_episodes(self, tables: Indices) -> None:
        self.games.reset(tables, episode_seeds(self._rng, len(tables)))
        lineups = self.dealer.deal(self.seating, tables, self.step)
        self.seating.begin_episodes(tables, lineups)
        self.experience.begin_episodes(self.games.streams(tables), lineups.ravel())
        self.tally.begin_episodes(tables)

    def _end_episodes(self) -> None:
        games, turn = self.games, self.games.turn
        if (cut := turn.truncated).any() and games.spec.seats > 1:
            # A game that cut itself short and paid a result is over for seats with no move left.
            has_result = (self.tally.moves() < games.time_limit) & turn.reward.any(axis=(1, 2))
            cut = cut & (turn.final_mask.any(axis=-1) | ~has_result[:, None])
        self.experience.terminate(np.flatnonzero((turn.terminated | turn.truncated) & ~cut))
        if cut.any():
            final = tuple(leaf[cut] for leaf in turn.final_observation)
            self.experience.truncate(np.flatnonzero(cut), final, turn.final_mask[cut])

    def _cut_episodes(self, tables: Indices) -> None:
        turn, movers = self.games.turn, self.games.movers()[tables]
        last_seen = tuple(leaf[tables] for leaf in turn.observation)
        self.experience.truncate(movers, last_seen, turn.mask[tables])
        # What the other seats would have seen is not known, so theirs simply end.
        self.experience.terminate(np.setdiff1d(self.games.streams(tables), movers))

    def policies(self, game: Table) -> dict[str, Policy]:
        """Return a snapshot of each learner, which remembers these game settings."""
        return {name: learner.policy(game, self.step) for name, learner in self.learners.items()}

    def policy(self, game: Table) -> Policy:
        """Return the same of the first learner alone."""
        return next(iter(self.learners.values())).policy(game, self.step)

    def take_metrics(self) -> dict[str, float]:
        """Return the rates now, and the means since the last call."""
        metrics = {f"train/{name}": mean for name, mean in self.tally.take_means().items()}
        if self._overridden[1]:
            metrics["train/overridden"] = self._overridden[0] / self._overridden[1]
            self._overridden[:] = 0, 0
        for (name, learner), explorer in zip(self.learners.items(), self.explorers, strict=True):
            own = explorer.metrics(self.now) | learner.take_metrics(self.now)
            metrics |= {f"league/{name}/{k}" if name else f"agent/{k}": x for k, x in own.items()}
        return metrics | self.dealer.take_metrics()

    def state(self) -> State:
        return self.tally.state() | {
            "step": self.step,
            "rng": self._rng.bit_generator.state,
            "records_noise": self._records_noise,
            "overridden": self._overridden,
            "games": self.games.state(),
            # The learners first: an update in flight may still change replay's priorities.
            "learners": [learner.state() for learner in self.learners.values()],
            "explorers": [explorer.state() for explorer in self.explorers],
            "experience": self.experience.state(),
            "dealer": self.dealer.state(),
        }

    def restore(self, state: State) -> int:
        """Return how many games did not come back as saved. Their episodes are cut there."""
        self.step, self._records_noise = state["step"], state["records_noise"]
        self._rng.bit_generator.state, self._overridden[:] = state["rng"], state["overridden"]
        self.tally.restore(state)
        parts = [*self.learners.values(), *self.explorers]
        for part, saved in zip(parts, state["learners"] + state["explorers"], strict=True):
            part.restore(saved)  # type: ignore[attr-defined]
        self.experience.restore(state["experience"])
        self.seating.who[:] = self.experience.owners.reshape(self.games.count, -1)
        self.dealer.restore(state["dealer"])
        if len(lost := self.games.restore(state["games"])):
            self._cut_episodes(lost)
            self._begin_episodes(lost)
        return len(lost)
