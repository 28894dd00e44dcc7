"""A league, which the loop takes for one agent. It decides who acts in each seat."""

from collections.abc import Sequence
from math import isnan

import numpy as np
from jaxtyping import Bool, Float

from sparring.base.archive import State
from sparring.base.seeds import stream
from sparring.base.settings import Table
from sparring.base.team import Team
from sparring.games.protocol import Actions, Games, Indices, Masks, Turn
from sparring.games.spaces import Observations
from sparring.learning.schedules import Clock, Timetable
from sparring.matches.ratings import Ratings
from sparring.methods.terms.protocol import LossTerm
from sparring.models.encoders import Scaling
from sparring.models.policy import Policy
from sparring.training.league.learners import learners_for
from sparring.training.league.pool import Opponents
from sparring.training.runs.folder import RunFolder
from sparring.training.settings import RunSettings
from sparring.training.setup.league import objective_of

_EMPTY = -1
_DEALS_PER_GENERATION = 8
_STEPS_PER_RATED_GAME = 256  # rating every game would take longer than playing it


class League:
    """Players are numbered: the learners first, then bots, then frozen policies as they come."""

    def __init__(
        self,
        settings: RunSettings,
        games: Games,
        scaling: Scaling,
        terms: Sequence[LossTerm],
        folder: RunFolder,
        team: Team,
    ) -> None:
        self._run, self._settings = settings, settings.league
        self._games, self._folder, self._team = games, folder, team
        self.learning_rate: Timetable = settings.agent.learning_rate
        self.names = [learner.name for learner in settings.league.roster]
        spec, self._rng = games.spec, stream(settings.seed, team.own("league"))
        self._who = np.full((games.count, spec.seats), _EMPTY)
        # The stream of each game's first learner, by which the loop counts episodes.
        self.hosts: Bool[np.ndarray, " streams"] = np.zeros(self._who.size, bool)
        objectives = np.stack([objective_of(learner, spec) for learner in settings.league.roster])
        self._learners = learners_for(
            settings.agent, spec, scaling, self._who.ravel(), objectives, settings.seed, terms, team
        )
        self.opponents = Opponents(settings.league, games, self._rng)
        self._ratings = Ratings(players_change=True)
        self._generations, self._deals, self._rated_at, self._step = 0, -1, 0, 0
        self._gained = np.zeros((*self._who.shape, len(spec.reward_components)))  # in this game
        # For each learner since the last report: its seats, and their wins and components.
        self._totals = np.zeros((len(self.names), 2 + len(spec.reward_components)))

    @property
    def experience(self) -> "League":
        return self

    # Who plays.

    def begin_episodes(self, streams: Indices) -> None:
        seats, rng, learners = self._who.shape[1], self._rng, len(self.names)
        tables = streams[::seats] // seats
        self._freeze_and_deal()
        players, odds = self._candidates()
        who = rng.choice(players, (len(tables), seats), p=odds)
        sizes = self._games.turn.seats[tables]
        host_seats = rng.integers(sizes)
        who[np.arange(len(tables)), host_seats] = rng.integers(learners, size=len(tables))
        self._who[tables] = np.where(np.arange(seats) < sizes[:, None], who, _EMPTY)
        self.hosts[streams] = (np.arange(seats) == host_seats[:, None]).ravel()
        self._gained[tables] = 0
        self._learners.begin_episodes(streams)
        for number in set(self.opponents.dealt):
            self.opponents.player(number).begin_episodes(tables)

    def _candidates(self) -> tuple[list[int], np.ndarray]:
        settings, dealt, learners = self._settings, self.opponents.dealt, len(self.names)
        live = settings.live + (0 if dealt else settings.frozen)  # until there is a generation
        odds = [live / learners] * learners + list(settings.bots.values())
        odds += [settings.frozen / len(dealt) for _ in dealt]
        return [*range(learners), *self.opponents.bots, *dealt], np.array(odds) / sum(odds)

    def _freeze_and_deal(self) -> None:
        every = self._settings.freeze_every
        if self._step // every > self._generations:
            self._generations = self._step // every
            policies = self.policies(self._run.game.remembered(), self._step)
            for learner, (name, policy) in enumerate(policies.items()):
                title = f"{name}-{self._generations:03d}"
                if self._team.leads:
                    policy.save(self._folder.generation(title))
                self._ratings.copy(learner, self.opponents.add(title, policy))
        if (deals := self._step * _DEALS_PER_GENERATION // every) > self._deals:
            self._deals = deals
            self.opponents.deal_anew(np.unique(self._who).tolist())

    def act(self, streams: Indices, turn: Turn, now: Clock) -> Actions:
        movers, actions = self._who.ravel()[streams], np.zeros(len(streams), np.int64)
        stacks = self._learners.experience.memory.push(streams, turn.observation)
        for number in np.unique(movers).tolist():
            which = np.flatnonzero(movers == number)
            if number >= len(self.names):
                actions[which] = self.opponents.player(number).choose(which)
                continue
            own, seen = streams[which], tuple(stack[which] for stack in stacks)
            greedy = self.hosts[own] & self._settings.greedy
            actions[which] = self._learners.choose(number, own, seen, turn.mask[which], greedy, now)
        return actions

    def learn(self, now: Clock) -> None:
        self._learners.learn(now)

    # What happened.

    def record(self, streams: Indices, turn: Turn, actions: Actions, now: Clock) -> None:
        self._learners.experience.record(streams, turn, actions, now)
        self._step = now.step + len(streams) * self._team.size

    def add_rewards(self, rewards: Float[np.ndarray, "streams components"]) -> None:
        self._learners.experience.add_rewards(rewards)
        self._gained += rewards.reshape(self._gained.shape)
        if len(over := np.flatnonzero(self._games.turn.over)):
            self._take_results(over)

    def terminate(self, streams: Indices) -> None:
        self._learners.experience.terminate(streams)

    def truncate(self, streams: Indices, observations: Observations, masks: Masks) -> None:
        self._learners.experience.truncate(streams, observations, masks)

    def _take_results(self, tables: Indices) -> None:
        who, figures = self._who[tables], self._games.turn.figures[tables]
        learning = (who != _EMPTY) & (who < len(self.names))
        seats = np.ones((learning.sum(), 1))
        rows = np.hstack([seats, figures[learning][:, :1], self._gained[tables][learning]])
        np.add.at(self._totals, who[learning], rows)
        if self._run.game.is_cooperative:  # nobody outranks a partner
            return
        due = (self._step - self._rated_at) // _STEPS_PER_RATED_GAME
        for table in tables[:due]:
            self._rated_at = self._step
            self._rate(table)

    def _rate(self, table: int) -> None:
        turn, seats = self._games.turn, self._games.turn.seats[table]
        players, results = self._who[table, :seats].tolist(), turn.figures[table, :seats].tolist()
        self._ratings.add_game(players, results)
        hosts = results[self.hosts.reshape(self._who.shape)[table].argmax()]
        for number, result in zip(players, results, strict=True):
            self.opponents.note_result(number, (result > hosts) + (result == hosts) / 2)

    # What it leaves.

    def take_metrics(self, now: Clock) -> dict[str, float]:
        metrics: dict[str, float] = {"generations": self._generations}
        components = (f"components/{name}" for name in self._games.spec.reward_components)
        figures = ("win", *components)
        for number, (name, agent) in enumerate(zip(self.names, self._learners.agents, strict=True)):
            own, (seats, *totals) = agent.take_metrics(now), self._totals[number].tolist()
            own |= {
                figure: total / seats
                for figure, total in zip(figures, totals, strict=True)
                if seats and not isnan(total)
            }
            metrics |= {f"{name}/{key}": value for key, value in own.items()}
        self._totals[:] = 0
        if self._run.game.is_cooperative:
            return metrics
        return metrics | {f"rating/{name}": rating for name, rating in self.ratings().items()}

    def ratings(self) -> dict[str, float]:
        names = dict(enumerate([*self.names, *self._settings.bots]))
        names |= {number: self.opponents.frozen[number].name for number in self.opponents.pool}
        return {name: self._ratings[number] for number, name in names.items()}

    def histograms(self) -> dict[str, np.ndarray]:
        return self._learners.agents[0].histograms()

    def policy(self, game: Table, step: int) -> Policy:
        return self._learners.agents[0].policy(game, step)

    def policies(self, game: Table, step: int) -> dict[str, Policy]:
        agents = zip(self.names, self._learners.agents, strict=True)
        return {name: agent.policy(game, step) for name, agent in agents}

    def start_from(self, policy: Policy, earlier: State | None) -> None:
        for learner in range(len(self.names)):
            self.start_learner_from(learner, policy)

    def start_learner_from(self, learner: int, policy: Policy) -> None:
        self._learners.agents[learner].start_from(policy, None)

    def state(self) -> State:
        return {
            "learners": [agent.state() for agent in self._learners.agents],
            "experience": self._learners.experience.state(),
            "opponents": self.opponents.state(),
            "ratings": self._ratings.state(),
            "rng": self._rng.bit_generator.state,
            "counts": [self._generations, self._deals, self._rated_at, self._step],
            "tables": [self._who, self.hosts, self._gained, self._totals],
        }

    def restore(self, state: State) -> None:
        for agent, saved in zip(self._learners.agents, state["learners"], strict=True):
            agent.restore(saved)
        self._learners.experience.restore(state["experience"])
        self.opponents.restore(state["opponents"], self._run.agent.network.code)
        self._ratings.restore(state["ratings"])
        self._rng.bit_generator.state = state["rng"]
        self._generations, self._deals, self._rated_at, self._step = state["counts"]
        self._who[:], self.hosts[:], self._gained[:], self._totals[:] = state["tables"]
