"""The one loop: the seating acts, learners learn, experience records, and the games step."""

from collections import ChainMap

import numpy as np

from sparring.config.budget import Budget
from sparring.games.protocol import Games, Indices
from sparring.learning.schedules import Clock
from sparring.methods.learner import Learner
from sparring.play.matches.cutoff import end_as_draws
from sparring.play.matches.seating import Seating
from sparring.play.players.player import Player
from sparring.play.players.wrappers import Overridden, Override
from sparring.play.policy import Policy
from sparring.runtime.seeds import episode_seeds, stream
from sparring.runtime.team import ALONE, Team
from sparring.schema.settings import RawSettings
from sparring.storage.archive import State
from sparring.training.dealer import Dealer
from sparring.training.game_lengths import GameLengths
from sparring.training.monitors.monitor import Monitor
from sparring.training.tally import Tally
from sparring.training.timeline import Timeline

_STEPS_BETWEEN_MEETINGS = 16  # of the batch. Talking at every one would slow a team down.
_SLOW_STEP_SECONDS = 0.05  # of the batch. With such steps a team meets at each, to end on time.


class Loop:
    def __init__(
        self,
        games: Games,
        learners: dict[str, Learner],
        dealer: Dealer,
        timeline: Timeline,
        seed: int,
        override: Override | None = None,
        team: Team = ALONE,
        cut_aimless: float = 0,
        monitors: dict[str, Monitor] | None = None,
    ) -> None:
        """The learners share one experience. That of a game with one seat has the name ""."""
        self.learners, self.dealer, self.timeline, self.team = learners, dealer, timeline, team
        self.cut_aimless, self._lengths = cut_aimless, GameLengths(games.count)
        self._monitors = monitors or {}
        self._is_meeting = True  # as at every checkpoint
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
        self._sees_noise = next(iter(learners.values())).settings.sees_noise
        self._learns_first = next(iter(learners.values())).acts_beside_updates
        self._rng = stream(seed, team.own("episodes"))

    @property
    def games(self) -> Games:
        return self.seating.games

    @property
    def budget(self) -> Budget:
        return self.timeline.budget

    @property
    def now(self) -> Clock:
        return self.budget.clock(self.timeline.spent)

    @property
    def is_finished(self) -> bool:
        return self.timeline.share_spent >= 1

    @property
    def mean_length(self) -> float:
        """The moves of all seats in a recent game."""
        return self._lengths.mean(self.step // self.stride)

    def length_limit(self, factor: float) -> int:
        """Return the moves at which a game has gone on `factor` times as long as recent ones."""
        return self._lengths.limit(self.step // self.stride, factor)

    def begin(self) -> None:
        self._begin_episodes(self.games.everyone)

    def advance(self) -> None:
        """Play one move in every game."""
        games, experience, now = self.games, self.experience, self.now
        turn, movers = games.turn, games.movers()
        self.timeline.count_work(games, next(iter(self.learners.values())))
        experience.observe(movers, turn, now)
        # Updates start as early as they can, so that they compute on another core meanwhile.
        if experience.is_full or self._learns_first:
            self._learn(now)
        actions = self.seating.choose()
        if not self._learns_first:
            self._learn(now)
        recorded = games.as_played(actions) if self._sees_noise else actions
        experience.record(turn, recorded, experience.labels(games, actions))
        games.step(actions)
        self.step += self.stride

        rewards = turn.reward.reshape(-1, turn.reward.shape[-1])
        experience.add_rewards(rewards)
        self.tally.add_move(movers, rewards)
        self.dealer.follow(self.seating, self.step)
        if turn.terminated.any() or turn.truncated.any():
            self._end_episodes()
        for monitor in self._monitors.values():
            monitor.after_step(games, actions, self.tally, self.step)
        if self.cut_aimless:
            self._cut_aimless_games()
        if turn.over.any():
            # Only now, since a seat that left early may yet turn out to have won.
            self.tally.add_results(turn.over[:, None] & self.dealer.hosts, turn, self.step)
            self._lengths.add(map(int, self.tally.moves()[turn.over]))
            self._begin_episodes(np.flatnonzero(turn.over))
        self._is_meeting = self._is_meeting_due()
        if self._is_meeting:
            self.tally.count()
        self.timeline.advance(self.step, self.tally.episodes, self._is_meeting)

    def _cut_aimless_games(self) -> None:
        is_long = self.tally.moves() >= self.length_limit(self.cut_aimless)
        if len(tables := np.flatnonzero(is_long & ~self.games.turn.over)):
            self._cut_episodes(tables)
            end_as_draws(self.games, tables)

    def _learn(self, now: Clock) -> None:
        for learner in self.learners.values():
            learner.learn(now)

    def agree(self, *wishes: bool) -> list[bool]:
        """Return whether any process has each wish, such as to stop. Between meetings, none has."""
        return self.team.any(*wishes) if self._is_meeting else [False] * len(wishes)

    def _is_meeting_due(self) -> bool:
        if self.team.size == 1 or self.step >= self.budget.steps:
            return True
        is_slow = self.timeline.seconds_a_step * self.stride >= _SLOW_STEP_SECONDS
        return is_slow or self.step // self.stride % _STEPS_BETWEEN_MEETINGS == 0

    def change_games(self, games: Games) -> None:
        """Go on in another batch with the same spaces. The episodes under way are cut."""
        self._cut_episodes(self.games.everyone)
        self.seating.games = games
        self.begin()

    def _begin_episodes(self, tables: Indices) -> None:
        self.games.reset(tables, episode_seeds(self._rng, len(tables)))
        lineups = self.dealer.deal(self.seating, tables, self.step, self.timeline.progress)
        self.seating.begin_episodes(tables, lineups)
        self.experience.begin_episodes(self.games.streams(tables), lineups.ravel())
        self.tally.begin_episodes(tables)
        for monitor in self._monitors.values():
            monitor.begin_episodes(self.games, tables)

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

    def policies(self, game: RawSettings) -> dict[str, Policy]:
        """Return a snapshot of each learner, which remembers these game settings."""
        return {name: learner.policy(game, self.step) for name, learner in self.learners.items()}

    def policy(self, game: RawSettings) -> Policy:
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
            "timeline": self.timeline.state(),
            "lengths": self._lengths.state(),
            "overridden": self._overridden,
            "games": self.games.state(),
            # The learners first: an update in flight may still change replay's priorities.
            "learners": [learner.state() for learner in self.learners.values()],
            "explorers": [explorer.state() for explorer in self.explorers],
            "experience": self.experience.state(),
            "dealer": self.dealer.state(),
            "monitors": {name: monitor.state() for name, monitor in self._monitors.items()},
        }

    def restore(self, state: State) -> int:
        """Return how many games did not come back as saved. Their episodes are cut there."""
        self.step = state["step"]
        self._rng.bit_generator.state, self._overridden[:] = state["rng"], state["overridden"]
        self.tally.restore(state)
        self.timeline.restore(state["timeline"])
        self._lengths.restore(state["lengths"])
        parts = [*self.learners.values(), *self.explorers]
        for part, saved in zip(parts, state["learners"] + state["explorers"], strict=True):
            part.restore(saved)  # type: ignore[attr-defined]
        self.experience.restore(state["experience"])
        self.seating.who[:] = self.experience.owners.reshape(self.games.count, -1)
        self.dealer.restore(state["dealer"])
        for name in self._monitors.keys() & state["monitors"]:
            self._monitors[name].restore(state["monitors"][name])
        if len(lost := self.games.restore(state["games"])):
            self._cut_episodes(lost)
            self._begin_episodes(lost)
        return len(lost)
