"""The one loop: act, learn, step, record."""

import numpy as np

from sparring.agents.protocol import Agent
from sparring.base.archive import State
from sparring.base.seeds import episode_seeds, stream
from sparring.games.protocol import Games, Indices
from sparring.matches.evaluation import reported


class Loop:
    """Seat `s` of game `g` is stream `g * seats + s`."""

    def __init__(self, games: Games, agent: Agent, seed: int) -> None:
        self.games, self.agent = games, agent
        self.step = 0
        self.episodes = 0
        self._rng = stream(seed, "episodes")
        self._streams = np.arange(games.count * games.spec.seats).reshape(games.count, -1)
        self._return_and_length = np.zeros((self._streams.size, 2))  # of the episodes under way
        self._result_names = ("return", "length", *games.spec.figures)
        self._results = [np.zeros((0, len(self._result_names)))]  # ended since the last report

    def begin(self) -> None:
        self._begin_episodes(self.games.everyone)

    def advance(self) -> None:
        """Play one move in every game."""
        turn, replay = self.games.turn, self.agent.replay
        movers = self._streams[:, 0] + turn.player
        actions = self.agent.act(movers, turn, self.step)
        # Before the games move, so that JAX computes on another core while they do.
        self.agent.learn(self.step)
        self.agent.record(movers, turn, actions, self.step)
        self.games.step(actions)
        self.step += self.games.count

        rewards = turn.reward.reshape(self._streams.size, -1)
        replay.add_rewards(rewards)
        self._return_and_length[:, 0] += rewards.sum(axis=-1)
        self._return_and_length[movers, 1] += 1
        if turn.terminated.any() or turn.truncated.any():
            self._end_episodes()
            self._begin_episodes(np.flatnonzero(turn.over))

    def _end_episodes(self) -> None:
        turn, replay = self.games.turn, self.agent.replay
        replay.terminate(self._streams[turn.terminated])
        if (cut := turn.truncated).any():
            final = tuple(leaf[cut] for leaf in turn.final_observation)
            replay.truncate(self._streams[cut], final, turn.final_mask[cut])
        ended = turn.terminated | turn.truncated
        totals = self._return_and_length[self._streams[ended]]
        self._results.append(np.hstack([totals, turn.figures[ended]]))
        self.episodes += len(totals)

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
        return {name: float(values.mean()) for name, values in by_name.items()}

    def state(self) -> State:
        return {
            "step": self.step,
            "episodes": self.episodes,
            "rng": self._rng.bit_generator.state,
            "return_and_length": self._return_and_length,
            "results": np.concatenate(self._results),
            "games": self.games.state(),
            "agent": self.agent.state(),
        }

    def restore(self, state: State) -> int:
        """Returns how many games did not come back as saved. Their episodes are cut there."""
        self.step, self.episodes = state["step"], state["episodes"]
        self._rng.bit_generator.state = state["rng"]
        self._return_and_length[:] = state["return_and_length"]
        self._results = [state["results"]]
        self.agent.restore(state["agent"])
        lost, turn = self.games.restore(state["games"]), self.games.turn
        if len(lost):
            movers = self._streams[lost, turn.player[lost]]
            last_seen = tuple(leaf[lost] for leaf in turn.observation)
            self.agent.replay.truncate(movers, last_seen, turn.mask[lost])
            self._begin_episodes(lost)
        return len(lost)
