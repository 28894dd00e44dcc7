"""The one loop: act, learn, step, record."""

from itertools import chain
from operator import itemgetter

import numpy as np
from jaxtyping import Bool

from sparring.base.archive import State
from sparring.base.seeds import episode_seeds, stream
from sparring.base.team import ALONE, Team
from sparring.games.protocol import Games, Indices
from sparring.learning.schedules import Clock
from sparring.matches.evaluation import reported
from sparring.methods.learner import Agent
from sparring.players.wrappers import overridden
from sparring.training.settings import RunSettings

_NO_RETURNS = np.zeros(0)
_STEPS_BETWEEN_MEETINGS = 16  # of the batch. Talking at every one would slow a team down.


class Loop:
    """Seat `s` of game `g` is stream `g * seats + s`."""

    def __init__(
        self,
        games: Games,
        agent: Agent,
        settings: RunSettings,
        counted: Bool[np.ndarray, " streams"] | None = None,
        team: Team = ALONE,
    ) -> None:
        """Only the episodes of streams that are `counted` at their end are logged."""
        self.games, self.agent, self.team = games, agent, team
        self.step = 0  # over all the processes of the team, as `episodes` is
        self._last_step = settings.steps
        self.episodes = 0
        self.latest_returns = _NO_RETURNS  # of the episodes that the last step ended
        self._horizon, self._episode_horizon = settings.horizon, settings.episode_horizon
        self._override = settings.override_function(evaluating=False)
        self._moves_overridden, self._reported_at = 0, 0
        # Only runs from format 1 learn from the move that action noise put in place of theirs.
        self._records_noise = False
        self._rng = stream(settings.seed, team.own("episodes"))
        self._streams = np.arange(games.count * games.spec.seats).reshape(games.count, -1)
        self._counted = np.ones(self._streams.size, bool) if counted is None else counted
        self._return_and_length = np.zeros((self._streams.size, 2))  # of the episodes under way
        self._result_names = ("return", "length", *games.spec.figures)
        self._results = [np.zeros((0, len(self._result_names)))]  # ended since the last report
        self.episode_columns = ("episode", "step", *self._result_names)
        self._unwritten: list[list[float]] = []  # rows of those columns
        self._untold: list[list[float]] = []  # the same without a number, until the team meets

    @property
    def now(self) -> Clock:
        """With a budget of episodes, the horizon is where the pace so far would spend it."""
        if not (self._episode_horizon and self.episodes):
            return Clock(self.step, self._horizon)
        at_this_pace = self.step * self._episode_horizon / self.episodes
        return Clock(self.step, min(self._horizon, at_this_pace))

    def begin(self) -> None:
        self._begin_episodes(self.games.everyone)

    def advance(self) -> None:
        """Play one move in every game."""
        turn, experience, now = self.games.turn, self.agent.experience, self.now
        movers = self._streams[:, 0] + turn.player
        actions = chosen = self.agent.act(movers, turn, now)
        # Before the games move, so that JAX computes on another core while they do.
        self.agent.learn(now)
        if self._override:
            actions = overridden(self._override, self.games, chosen)
            self._moves_overridden += int((actions != chosen).sum())
        recorded = self.games.as_played(actions) if self._records_noise else actions
        experience.record(movers, turn, recorded, now)
        self.games.step(actions)
        self.step += self._stride
        self.latest_returns = _NO_RETURNS

        rewards = turn.reward.reshape(self._streams.size, -1)
        experience.add_rewards(rewards)
        self._return_and_length[:, 0] += self.games.spec.paid(rewards)
        self._return_and_length[movers, 1] += 1
        if turn.terminated.any() or turn.truncated.any():
            self._end_episodes()
        if turn.over.any():
            self._note_results()
            self._begin_episodes(np.flatnonzero(turn.over))
        if self._is_meeting:
            self._count_episodes()

    def agree(self, *wishes: bool) -> list[bool]:
        """Whether any process has each wish, such as to stop. Between meetings, nobody has."""
        return self.team.any(*wishes) if self._is_meeting else [False] * len(wishes)

    @property
    def _stride(self) -> int:
        return self.games.count * self.team.size

    @property
    def _is_meeting(self) -> bool:
        if self.team.size == 1 or self.step >= self._last_step:
            return True
        return self.step // self._stride % _STEPS_BETWEEN_MEETINGS == 0

    def has_crossed(self, every: int) -> bool:
        """Whether the last step reached a multiple of this many steps."""
        return self.step % every < self._stride

    def change_games(self, games: Games) -> None:
        """Go on in another batch with the same spaces. The episodes under way are cut."""
        self._cut_episodes(self.games.everyone)
        self.games = games
        self.begin()

    def _cut_episodes(self, games: Indices) -> None:
        turn = self.games.turn
        last_seen = tuple(leaf[games] for leaf in turn.observation)
        movers = self._streams[games, turn.player[games]]
        self.agent.experience.truncate(movers, last_seen, turn.mask[games])
        # What the other seats would have seen is not known, so theirs simply end.
        self.agent.experience.terminate(np.setdiff1d(self._streams[games], movers))

    def _end_episodes(self) -> None:
        turn, experience = self.games.turn, self.agent.experience
        if (cut := turn.truncated).any() and self.games.spec.seats > 1:
            cut = cut & ~self._is_judged()
        experience.terminate(self._streams[(turn.terminated | turn.truncated) & ~cut])
        if cut.any():
            final = tuple(leaf[cut] for leaf in turn.final_observation)
            experience.truncate(self._streams[cut], final, turn.final_mask[cut])

    def _is_judged(self) -> Bool[np.ndarray, "games seats"]:
        """The seats with no move left in a game that cut itself short and paid out a result."""
        turn, moves = self.games.turn, self._return_and_length[self._streams, 1].sum(axis=1)
        has_result = (moves < self.games.time_limit) & turn.reward.any(axis=(1, 2))
        return has_result[:, None] & ~turn.final_mask.any(axis=-1)

    def _note_results(self) -> None:
        """Once a game is over, since a seat that leaves early may yet turn out to have won."""
        turn = self.games.turn
        ended = turn.over[:, None] & self._counted[self._streams]
        totals = self._return_and_length[self._streams[ended]]
        self.latest_returns = totals[:, 0]
        self._untold += [[self.step, *x] for x in np.hstack([totals, turn.figures[ended]]).tolist()]

    def _count_episodes(self) -> None:
        rows = sorted(chain.from_iterable(self.team.gather(self._untold)), key=itemgetter(0))
        self._untold = []
        if rows and self.team.leads:
            self._results.append(np.array(rows)[:, 1:])
            self._unwritten += [[n, *row] for n, row in enumerate(rows, self.episodes + 1)]
        self.episodes += len(rows)

    def _begin_episodes(self, games: Indices) -> None:
        streams = self._streams[games].ravel()
        self.games.reset(games, episode_seeds(self._rng, len(games)))
        self.agent.begin_episodes(streams)
        self._return_and_length[streams] = 0

    def take_metrics(self) -> dict[str, float]:
        """The means of the episodes that ended since the last call."""
        results = np.concatenate(self._results)
        self._results = [results[:0]]
        by_name = reported(dict(zip(self._result_names, results.T, strict=True)))
        metrics = {name: float(values.mean()) for name, values in by_name.items()}
        if self._override:
            moves = max(self.step - self._reported_at, 1) / self.team.size
            metrics["overridden"] = self._moves_overridden / moves
        self._moves_overridden, self._reported_at = 0, self.step
        return metrics

    def take_episodes(self) -> list[list[float]]:
        """Those that ended since the last call. They are no part of `state`: take them first."""
        rows, self._unwritten = self._unwritten, []
        return rows

    def state(self) -> State:
        return {
            "step": self.step,
            "episodes": self.episodes,
            "rng": self._rng.bit_generator.state,
            "return_and_length": self._return_and_length,
            "results": np.concatenate(self._results),
            "records_noise": self._records_noise,
            "overridden": [self._moves_overridden, self._reported_at],
            "games": self.games.state(),
            "agent": self.agent.state(),
        }

    def restore(self, state: State) -> int:
        """Returns how many games did not come back as saved. Their episodes are cut there."""
        self.step, self.episodes = state["step"], state["episodes"]
        self._rng.bit_generator.state = state["rng"]
        self._return_and_length[:] = state["return_and_length"]
        self._results = [state["results"]]
        self._moves_overridden, self._reported_at = state.get("overridden", (0, self.step))
        self._records_noise = state["records_noise"]
        self.agent.restore(state["agent"])
        if len(lost := self.games.restore(state["games"])):
            self._cut_episodes(lost)
            self._begin_episodes(lost)
        return len(lost)
