"""The one protocol that every game follows: a batch steps at once, over preallocated arrays."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import asdict, dataclass
from math import inf
from typing import Any, NamedTuple, Self

import numpy as np
from gymnasium import Space
from jaxtyping import Bool, Float32, Float64, Int64, UInt8

from sparring.games.compound import Compound, compound_from
from sparring.games.scenes import Narrator, Scene
from sparring.games.spaces import Leaf, Observations, read_mask, with_tuples
from sparring.runtime.errors import GameError, SparringError
from sparring.runtime.seeds import episode_seeds
from sparring.storage.archive import State

MAX_SEATS = 64
LONGEST_PLAYOUT = 1000
MOVES_A_BOT_MOVE = 6  # the usual cost of a bot that looks one move ahead
_USUAL_MICROSECONDS = 300.0
_LOWEST_SCORE = np.finfo(np.float32).min
IDLE = -1
"""The action that leaves a game as it is."""

Indices = Int64[np.ndarray, " some"]
Seeds = Int64[np.ndarray, " some"]
Actions = Int64[np.ndarray, " games"]
Mask = Bool[np.ndarray, " actions"]
Masks = Bool[np.ndarray, "games actions"]
Picture = UInt8[np.ndarray, "height width 3"]

Bot = Callable[[Indices], Actions]
"""A scripted player bound to a batch: it reads the games' own state, and moves in those named."""


@dataclass(frozen=True)
class GameSpec:
    """What an agent needs to know about a game. Inside Sparring, actions count from 0."""

    leaves: tuple[Leaf, ...]
    actions: int
    first_action: int = 0  # the game's own number for action 0
    mask_in_observation: bool = False
    seats: int = 1  # at the largest table
    reward_components: tuple[str, ...] = ("reward",)
    unpaid_components: int = 0  # the last few only serve objectives, and are no part of a return
    figures: tuple[str, ...] = ()  # what it may report when an episode ends
    rules_version: int = 0  # changes with what the game does or shows. 0 where that is not known
    encoding: str = ""  # of a game in plain Python: how its observations and moves become numbers
    roles: str = ""  # where the seats' own spaces differ: how they lie within these
    parts: str = ""  # where the game's own actions have several: how they become these

    @property
    def compound(self) -> Compound | None:
        return compound_from(self.parts)

    @property
    def has_slots(self) -> bool:
        """Whether its last leaf describes the move that each action stands for."""
        return self.leaves[-1].is_slots

    @property
    def choices(self) -> int:
        """How many actions in a row make one move of the game's own."""
        return len(self.compound.sizes) if self.compound and self.compound.in_turn else 1

    def own_action(self, action: int) -> Any:
        """Return an action in the game's own form. A part that is chosen alone is a number."""
        if (compound := self.compound) and not compound.in_turn:
            return compound.own_form(compound.parts_of(action))
        return action + self.first_action

    def masks(self, given: Any) -> list[Mask]:
        """Return the mask of each choice in one move, from the game's own or None."""
        if compound := self.compound:
            return compound.masks(given)
        return [np.ones(self.actions, bool) if given is None else read_mask(given, self.actions)]

    def empty_observations(self, *batch: int) -> Observations:
        return tuple(np.zeros((*batch, *leaf.shape), leaf.dtype) for leaf in self.leaves)

    def paid(self, rewards: Float64[np.ndarray, "*any components"]) -> np.ndarray:
        """Return the game's own reward."""
        return rewards[..., : len(self.reward_components) - self.unpaid_components].sum(axis=-1)

    def describe(self) -> str:
        leaves = ", ".join(leaf.describe() for leaf in self.leaves)
        first = f" from {self.first_action}" if self.first_action else ""
        parts = f" ({self.compound.describe()})" if self.compound else ""
        return f"{leaves} and {self.actions} actions{first}{parts}"

    def require_spaces_of(self, game: "GameSpec", what: str) -> None:
        """Refuse to carry `what`, made for these spaces, over to a game with others."""
        if self.describe() != game.describe():
            raise SparringError(
                f"{what} was made for {self.describe()}, but the game has {game.describe()}."
            )
        if (self.encoding, self.roles, self.parts) != (game.encoding, game.roles, game.parts):
            raise SparringError(
                f"{what} was made for another version of the game, or another game."
            )

    def to_state(self) -> State:
        return {key: item for key, item in asdict(self).items() if item != ""}

    @classmethod
    def from_state(cls, state: State) -> Self:
        leaves = list(map(Leaf.from_state, state["leaves"]))
        return cls(**with_tuples(state | {"leaves": leaves}))


class Turn(NamedTuple):
    """What a batch shows. Every call overwrites these arrays: copy what must last."""

    seats: Int64[np.ndarray, " games"]  # how many are taken, from the first
    # Who moves next, and what that seat sees.
    player: Int64[np.ndarray, " games"]
    observation: Observations  # each [games, ...]
    mask: Masks
    stuck: Bool[np.ndarray, " games"]  # the game asks for more exploration in this move
    # What the last step brought.
    reward: Float64[np.ndarray, "games seats components"]
    terminated: Bool[np.ndarray, "games seats"]
    truncated: Bool[np.ndarray, "games seats"]  # never together with terminated
    over: Bool[np.ndarray, " games"]  # the game has no legal move until it is reset
    # Valid only for seats whose episode just ended.
    final_observation: Observations  # each [games, seats, ...]
    final_mask: Bool[np.ndarray, "games seats actions"]  # empty where it is not known
    figures: Float32[np.ndarray, "games seats figures"]  # NaN where not reported

    @classmethod
    def empty(cls, spec: GameSpec, count: int) -> Self:
        seats = (count, spec.seats)
        return cls(
            seats=np.full(count, spec.seats),
            player=np.zeros(count, np.int64),
            observation=spec.empty_observations(count),
            mask=np.zeros((count, spec.actions), bool),
            stuck=np.zeros(count, bool),
            reward=np.zeros((*seats, len(spec.reward_components))),
            terminated=np.zeros(seats, bool),
            truncated=np.zeros(seats, bool),
            over=np.zeros(count, bool),
            final_observation=spec.empty_observations(*seats),
            final_mask=np.zeros((*seats, spec.actions), bool),
            figures=np.zeros((*seats, len(spec.figures)), np.float32),
        )

    def arrays(self) -> list[np.ndarray]:
        return [a for field in self for a in (field if isinstance(field, tuple) else [field])]

    def next_move(self) -> list[np.ndarray]:
        """Return the arrays that the next move is chosen from."""
        return [self.player, self.mask, *self.observation]


class Steps(NamedTuple):
    """The positions that some simulated moves led to. The next call may overwrite the arrays."""

    player: Int64[np.ndarray, " some"]
    observation: Observations
    mask: Masks  # empty where the game is over
    reward: Float64[np.ndarray, "some seats"]
    is_chance: Bool[np.ndarray, " some"]  # the move drew luck, so it may turn out otherwise

    @classmethod
    def joined(cls, parts: Sequence["Steps"]) -> "Steps":
        player, seen, *rest = zip(*parts, strict=True)
        leaves = tuple(map(np.concatenate, zip(*seen, strict=True)))
        return cls(np.concatenate(player), leaves, *map(np.concatenate, rest))

    def of(self, rows: Indices) -> "Steps":
        player, seen, *rest = self
        return Steps(player[rows], tuple(x[rows] for x in seen), *(x[rows] for x in rest))


class Past(NamedTuple):
    """The moves that the other seats have made, as they would have seen them in some redeals."""

    redeal: Int64[np.ndarray, " moves"]
    observation: Observations
    mask: Masks
    action: Int64[np.ndarray, " moves"]


class Simulator(ABC):
    """A game's second face, for search: copies of positions in numbered slots, to play on from.

    A copy draws its luck from the seed given to `load`, and never from the real game's. Where
    it `redeals`, `load` also deals afresh all that each position's mover cannot see.
    """

    spec: GameSpec
    has_rivals: bool
    redeals = False
    has_bots = False  # for `bot_moves`
    knows_the_past = False  # of a redeal: which cards the others held when they moved
    pays_as_in_training = True  # or else a policy's values are in other units than its rewards
    highest_return = inf  # known only if all rewards come at the end
    slot_bytes = 4096  # roughly
    microseconds = 1.0  # a step's cost, as estimated without a clock
    copy_microseconds = 0.0  # the part of that which is copying
    playout_microseconds: float | None = None  # the same within `play_out`, if that is less
    guard: AbstractContextManager[None] = nullcontext()  # goes around calls, against a stuck game

    @abstractmethod
    def load(self, positions: Sequence[Any], slots: Indices, capacity: int, seed: int) -> None:
        """Make room for `capacity` slots, and copy positions into some."""

    def unload(self) -> None:  # noqa: B027 (arrays cost nothing to keep)
        """Let go of the positions."""

    @abstractmethod
    def step(self, parents: Indices, actions: Actions, children: Indices) -> Steps:
        """Copy each parent slot to a child slot, and play a move there."""

    def bot_moves(self, name: str, slots: Indices, mask: Masks) -> Actions:
        """Return what a bot of the game's would play in some slots."""
        raise NotImplementedError

    def past(self, slots: Indices) -> Past | None:
        """Return the past of the redeals in some slots, if they have one."""
        return None

    def afterstates(self, positions: Any, actions: Actions, seeds: Seeds) -> Steps:
        """Play an action in a copy of each position, only to see what that is worth.

        So all that their masks and slots need tell is whether the game goes on.
        """
        slots = np.arange(count := len(positions))
        self.load(positions, slots, 2 * count, int(seeds[0]))
        steps = self.step(slots, actions, count + slots)
        self.unload()
        return steps

    def play_out(
        self, slots: Indices, mask: Masks, spare: Indices, rng: np.random.Generator
    ) -> Float64[np.ndarray, "some seats"]:
        """Return what random play from each slot pays. It may overwrite the `spare` ones."""
        returns, live = np.zeros((len(slots), self.spec.seats)), np.arange(len(slots))
        for _ in range(LONGEST_PLAYOUT):
            steps = self.step(slots, random_legal(rng, mask), spare[live])
            returns[live] += steps.reward
            not_done = steps.mask.any(axis=-1)
            live, mask = live[not_done], steps.mask[not_done]
            if not len(slots := spare[live]):
                break
        return returns


class Roots(NamedTuple):
    """Positions to search from, with the seat to move in each and its legal moves."""

    simulator: Simulator
    positions: Any  # a list or an array, of whatever the simulator loads
    player: Int64[np.ndarray, " some"]
    mask: Masks

    def of(self, rows: Indices) -> "Roots":
        held = self.positions
        positions = held[rows] if isinstance(held, np.ndarray) else [held[row] for row in rows]
        return Roots(self.simulator, positions, self.player[rows], self.mask[rows])


class Games(ABC):
    """A batch of games. None resets itself: the caller starts each episode, with a seed."""

    frames_per_second = 10.0
    is_compiled = False  # so that its moves cost next to nothing
    why_no_search = "its positions cannot be copied"  # empty if it has a simulator
    hides = False  # as far as is known. If it does and has a simulator, that one redeals.
    move_names: Sequence[str] = ()  # of each action, if they never change

    def __init__(self, spec: GameSpec, count: int, time_limit: int, space: Space) -> None:
        self.spec, self.observation_space = spec, space
        self.count, self.time_limit = count, time_limit
        self.turn = Turn.empty(spec, count)
        self.everyone: Indices = np.arange(count)
        self._streams = np.arange(count * spec.seats).reshape(count, -1)

    @abstractmethod
    def reset(self, which: Indices, seeds: Seeds) -> None:
        """Start an episode in some games. The same seed and actions give the same episode."""

    def step(self, actions: Actions) -> None:
        """Play one move in each game whose action is not IDLE. An illegal move raises."""
        if (game := self._first_illegal(actions)) is not None:
            allowed = np.flatnonzero(self.turn.mask[game]) + self.spec.first_action
            raise GameError(
                f"Action {actions[game] + self.spec.first_action} is illegal here. "
                f"The legal actions are {allowed.tolist()}."
            )
        self._step(actions)

    def _first_illegal(self, actions: Actions) -> int | None:
        nearest = np.minimum(np.maximum(actions, 0), self.spec.actions - 1)
        legal = (self.turn.mask[self.everyone, nearest] & (nearest == actions)) | (actions == IDLE)
        return None if legal.all() else int(legal.argmin())

    def streams(self, which: Indices) -> Indices:
        """Return the streams of all the seats in some games."""
        return self._streams[which].ravel()

    def movers(self) -> Indices:
        """Return the stream of the seat to move in each game."""
        return self._streams[:, 0] + self.turn.player

    def as_played(self, actions: Actions) -> Actions:
        """Return what `step` would really play now, given these actions or its own answer."""
        return actions

    @abstractmethod
    def _step(self, actions: Actions) -> None: ...

    @abstractmethod
    def draw(self, game: int) -> Picture: ...

    def bot(self, name: str, rng: np.random.Generator) -> Bot | None:
        """Make a bot of the game's own, if it has that one. It leaves the game's luck as it is."""
        return None

    def roots(self, which: Indices) -> list[Roots]:
        """Return some games' positions in order, in one part for each simulator that they need."""
        raise NotImplementedError(self.why_no_search)

    def afterstates(self, games: Indices, actions: Actions, seed: int) -> Steps:
        """Play each action in a copy of its game. `games` are in order, and may repeat.

        A game's moves all get the same seed, or the best would be the luckiest.
        """
        parts, rows = [], slice(0)
        for simulator, positions, *_ in self.roots(games):
            rows = slice(rows.stop, rows.stop + len(positions))
            parts.append(simulator.afterstates(positions, actions[rows], seed + games[rows]))
        return Steps.joined(parts)

    def move_microseconds(self, game: int | None = None) -> float:
        """Estimate what a move costs now, in one game or on average, without a clock."""
        return 2.0 if self.is_compiled else _USUAL_MICROSECONDS

    def bot_microseconds(self, name: str, game: int) -> float:
        """Estimate the same for a bot's choice of a move."""
        return MOVES_A_BOT_MOVE * self.move_microseconds(game)

    def copy_microseconds(self) -> float:
        """Estimate the same for a copy of a position, where that takes a time worth counting."""
        if self.why_no_search or self.is_compiled:
            return 0.0
        return self.roots(self.everyone[:1])[0].simulator.copy_microseconds

    def share_among(self, cores: int) -> None:  # noqa: B027
        """Let a batch that was opened for training use this many, if it can and that pays."""

    def require_readable_by(self, encoding: str) -> None:  # noqa: B027
        """Refuse a policy whose encoding cannot read this game, if it is a plain one."""

    def require_search(self, searcher: str) -> None:
        if self.why_no_search:
            raise SparringError(f"{searcher} cannot search this game: {self.why_no_search}.")

    def describe(self, game: int, seat: int) -> str:
        """Return what a person in that seat may see."""
        raise SparringError("This game cannot be shown as text. `sparring watch` draws it.")

    def move_name(self, game: int, action: int) -> str:
        """Return the display name of a legal move."""
        return self.move_names[action] if self.move_names else str(action + self.spec.first_action)

    def scene(self, game: int, seat: int) -> Scene:
        """Return what a person in that seat may see, for a page to lay out."""
        return Scene(picture=self.draw(game))

    def announcement(self, game: int, action: int, seat: int) -> str:
        """Return what a seat may be told of a legal move before it is played, if the game says."""
        return ""

    def narrator(self, game: int, action: int) -> Narrator | None:
        """Before a legal move is played, return what will tell of it, if the game can."""
        return None

    def choosers(self, game: int) -> list[int]:
        """Return the seat to move, and any whose coming move does not depend on that one's."""
        return [int(self.turn.player[game])] if self.turn.mask[game].any() else []

    def as_mover(self, game: int, seat: int) -> AbstractContextManager[None]:
        """Show the game for a while as if one of its `choosers` were the first to move."""
        return nullcontext()

    def doubts(self, game: int) -> list[str]:
        """List what looks like a slip of its author's in the game now, and breaks no rule."""
        return []

    def state(self) -> State:
        turn, next_move = self.turn, [array.copy() for array in self.turn.next_move()]
        return {"next_move": next_move, "stuck": turn.stuck.copy(), "seats": turn.seats.copy()}

    def restore(self, state: State) -> Indices:
        """Go back to a state. Returns the games that could not, which the caller must reset."""
        for array, saved in zip(self.turn.next_move(), state["next_move"], strict=True):
            array[...] = saved
        self.turn.stuck[:] = state["stuck"]
        self.turn.seats[:] = state["seats"]
        return self.everyone[:0]

    def close(self) -> None:  # noqa: B027 (most games hold nothing to release)
        pass

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def random_legal(rng: np.random.Generator, mask: Masks) -> Actions:
    """Choose uniformly among the legal actions of each row."""
    return np.where(mask, rng.random(mask.shape), -1).argmax(axis=-1)


def best_legal(scores: Float32[np.ndarray, "games actions"], mask: Masks) -> Actions:
    # The floor keeps a legal action ahead of the illegal ones even if its score is -inf or NaN.
    return np.where(mask, np.fmax(scores, _LOWEST_SCORE), -np.inf).argmax(axis=-1)


def restarts(games: Games, rng: np.random.Generator, moves: int) -> Iterator[Indices]:
    """Before each of the caller's moves, start the games that need it, and yield which they are."""
    for move in range(moves):
        starting = np.flatnonzero(games.turn.over) if move else games.everyone
        games.reset(starting, episode_seeds(rng, len(starting)))
        yield starting
