"""The latest moves of every game, over all its seats, and the returns that they lead to."""

from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import Bool, Float, Float32, Float64, Int64

from sparring.games.protocol import Actions, Indices, Masks, Turn
from sparring.games.spaces import Observations
from sparring.learning.experience.frames import empty_stacks
from sparring.learning.experience.streams import Experience, ExperienceLayout, Labels, Moves
from sparring.learning.margins import MarginScale, margins
from sparring.networks.padding import with_slots
from sparring.storage.archive import State

# A move has two values for each seat: the game's own return, and the one that play follows.
PAID, SHAPED = 0, 1
MOST_KEPT_MOVES = 128  # of a position with slots. Only the unlikeliest are left out.


class Choice(NamedTuple):
    """What the network thought of some moves that it chose."""

    policy: Float32[np.ndarray, "*any actions"]  # the improved one, which it drew from
    value: Float32[np.ndarray, "*any 2 seats"]
    advantage: Float32[np.ndarray, "*any"]  # of the move, over that policy's mean


class Record(NamedTuple):
    """Every array is [steps, games, ...], and values are by seat."""

    moves: Moves
    choice: Choice
    labels: dict[str, np.ndarray]
    player: Int64[np.ndarray, "steps games"]
    learner: Int64[np.ndarray, "steps games"]  # who chose the move, or -1
    reward: Float32[np.ndarray, "steps games 2 seats"]  # paid, and any margin
    is_last: Bool[np.ndarray, "steps games"]
    is_cut: Bool[np.ndarray, "steps games"]


class Samples(NamedTuple):
    """What to learn from some moves. Seats count from the mover's on."""

    moves: Moves
    policy: Float32[np.ndarray, "batch actions"]
    value: Float32[np.ndarray, "batch 2 seats"]
    advantage: Float32[np.ndarray, " batch"]
    labels: dict[str, np.ndarray]


class SelfPlay(Experience):
    """Holds `steps` moves of each game, and one more for the values that follow them."""

    def __init__(self, layout: ExperienceLayout, steps: int) -> None:
        super().__init__(layout)
        spec, shape = layout.spec, (steps + 1, layout.games)
        self._width = min(spec.actions, MOST_KEPT_MOVES) if spec.has_slots else spec.actions
        by_action, by_seat = (*shape, self._width), (*shape, 2, spec.seats)
        empty = self._narrowed(
            empty_stacks(spec, layout.frames, 0, 1), np.zeros((1, self._width), int)
        )
        stacks = tuple(np.zeros(shape + leaf.shape[1:], leaf.dtype) for leaf in empty)
        self._record = Record(
            Moves(stacks, np.zeros(by_action, bool), np.zeros(shape, np.int32)),
            Choice(*(np.zeros(own, np.float32) for own in (by_action, by_seat, shape))),
            {name: np.zeros(by_action, kind.base) for name, kind in self._label_types.items()},
            player=np.zeros(shape, np.int64),
            learner=np.full(shape, -1),
            reward=np.zeros(by_seat, np.float32),
            is_last=np.zeros(shape, bool),
            is_cut=np.zeros(shape, bool),
        )
        self._length, self._noted = 0, list[tuple[Indices, Choice]]()
        self._scale = MarginScale()

    @property
    def is_ready(self) -> bool:
        """Whether it has `samples` to give, which the next move begins to write over."""
        return self._length == len(self._record.player)

    def note(self, games: Indices, choice: Choice) -> None:
        """Keep the thought behind moves that `record` will be told of."""
        self._noted.append((games, choice))

    def record(self, turn: Turn, actions: Actions, labels: Labels) -> None:
        if self.is_ready:
            for array in jax.tree.leaves(self._record):
                array[0] = array[-1]
            self._length = 1
        self._turn, self._length = turn, self._length + 1
        now: Record = jax.tree.map(lambda array: array[self._length - 1], self._record)
        policy = np.zeros(turn.mask.shape, np.float32)
        now.player[:], now.learner[:], now.reward[:] = turn.player, -1, 0
        now.is_last[:] = now.is_cut[:] = now.choice.value[:] = now.choice.advantage[:] = 0
        while self._noted:
            games, choice = self._noted.pop()
            now.learner[games] = self.owners[self.decisions.streams[games]]
            policy[games], now.choice.value[games], now.choice.advantage[games] = choice
        columns = self._columns_kept(turn.mask, policy, actions)
        stacks = self._narrowed(self.decisions.stacks, columns)
        for kept, stack in zip(now.moves.observation, stacks, strict=True):
            kept[:] = stack
        by_action = [(now.moves.mask, turn.mask), (now.choice.policy, policy)]
        by_action += [(kept, labels.get(name, 0 * policy)) for name, kept in now.labels.items()]
        for kept, whole in by_action:
            kept[:] = np.take_along_axis(whole, columns, axis=1)
        now.choice.policy[:] /= now.choice.policy.sum(axis=-1, keepdims=True).clip(1e-30)
        now.moves.action[:] = (columns == actions[:, None]).argmax(axis=-1)

    def _columns_kept(
        self, mask: Masks, policy: Float32[np.ndarray, "games actions"], actions: Actions
    ) -> Int64[np.ndarray, "games width"]:
        """Return the legal actions first. A slot's score does not depend on where it lies."""
        if not self.layout.spec.has_slots:
            return np.arange(self._width)[None]
        used = max(int(np.flatnonzero(mask.any(axis=0))[-1]) + 1, self._width)
        columns = np.argsort(~mask[:, :used], axis=-1, kind="stable")[:, : self._width]
        for game in np.flatnonzero(mask.sum(axis=-1) > self._width):
            claims = policy[game] + mask[game] + (np.arange(mask.shape[1]) == actions[game])
            columns[game] = np.argsort(-claims, kind="stable")[: self._width]
        return columns

    def _narrowed(self, stacks: Observations, columns: np.ndarray) -> Observations:
        if not self.layout.spec.has_slots:
            return stacks
        return with_slots(stacks, columns)

    def add_rewards(self, rewards: Float[np.ndarray, "streams components"]) -> None:
        spec, rule, turn, now = self.layout.spec, self.layout.rules[0], self._turn, self._length - 1
        paid = spec.paid(rewards).clip(rule.low, rule.high).reshape(self.layout.games, -1)
        self._record.reward[now] = rule.scale * paid[:, None]
        self._record.is_last[now] = turn.over
        self._record.is_cut[now] = turn.over & turn.truncated.any(axis=-1) & ~paid.any(axis=-1)
        if self.layout.has_rivals and "score" in spec.figures:
            ended = turn.over & ~self._record.is_cut[now]
            scores = turn.figures[ended, :, spec.figures.index("score")]
            self._record.reward[now, ended, SHAPED] = np.tanh(self._scale.scaled(margins(scores)))

    def terminate(self, streams: Indices) -> None:
        pass  # a seat that has left is paid nothing more, and its game goes on

    def truncate(self, streams: Indices, observations: Observations, masks: Masks) -> None:
        if self._length:
            place = self._length - 1, streams // self.layout.spec.seats
            self._record.is_cut[place] |= ~self._record.is_last[place]

    def samples(self, learner: int, margin: float, td_lambda: float) -> Samples:
        """Return copies of a learner's moves. `margin` is its share of the shaped reward."""
        record, seats = self._record, self.layout.spec.seats
        reward = record.reward.copy()
        reward[:, :, SHAPED] += (1 - margin) * (reward[:, :, PAID] - reward[:, :, SHAPED])
        others = -1 / (seats - 1) if self.layout.has_rivals else 1
        shares = np.where(record.player[..., None] == np.arange(seats), 1, others)
        gains = (record.choice.advantage[..., None] * shares)[:, :, None]
        returns = lambda_returns(
            record._replace(reward=reward), gains, self.layout.rules[0].gamma, td_lambda
        )
        rows = np.nonzero((record.learner == learner)[:-1] & ~record.is_cut[:-1])
        order = (record.player[rows][:, None, None] + np.arange(seats)) % seats
        returns, value, gains = (
            np.take_along_axis(x[rows], order, axis=-1)
            for x in (returns, record.choice.value, gains)
        )
        moves, policy, labels = jax.tree.map(
            lambda array: array[rows], (record.moves, record.choice.policy, record.labels)
        )
        advantage = (returns - value)[:, SHAPED, 0]
        return Samples(moves, policy, (returns - gains).astype("f"), advantage.astype("f"), labels)

    def state(self) -> State:
        played = [array[: self._length] for array in jax.tree.leaves(self._record)]
        return super().state() | {"played": played, "squared_margins": self._scale.squares}

    def restore(self, state: State) -> None:
        super().restore(state)
        self._length = len(state["played"][0])
        self._scale.squares[:] = state["squared_margins"]
        for array, saved in zip(jax.tree.leaves(self._record), state["played"], strict=True):
            array[: self._length] = saved


def lambda_returns(
    record: Record, gains: Float[np.ndarray, "steps games 1 seats"], gamma: float, td_lambda: float
) -> Float64[np.ndarray, "steps-1 games 2 seats"]:
    """Return what each move but the last is worth, as in Q(λ) (Harutyunyan et al. 2016).

    What a later move was expected to gain is taken off again, so exploring adds little noise.
    """
    value, returns = record.choice.value, np.zeros(record.reward.shape)
    # Another player's move has no values, so what follows it is passed on whole, if it is known.
    has_values = (record.learner >= 0)[..., None, None]
    trust, later, is_known = np.where(has_values, td_lambda, 1), value[-1], has_values[-1]
    for step in range(len(returns) - 2, -1, -1):
        is_last, is_cut = (x[step, :, None, None] for x in (record.is_last, record.is_cut))
        followed = record.reward[step] + gamma * later * ~is_last
        expected, is_known = value[step] + gains[step], (is_known | is_last) & ~is_cut
        returns[step] = np.where(is_known, followed, expected)
        later = value[step] + trust[step] * (returns[step] - expected)
        is_known = is_known | has_values[step]
    return returns[:-1]
