"""A PettingZoo environment as a seated game. A parallel one's moves wait until all have chosen."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from copy import deepcopy
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Space, Tuple
from pettingzoo import ParallelEnv

from sparring.games.adapters import masks
from sparring.games.adapters.aec_rewards import RewardReader, Rewards
from sparring.games.adapters.copying import Copier, share_in_copies
from sparring.games.adapters.object_simulator import ObjectSimulator
from sparring.games.adapters.seated import Flags, Outcome, SeatedGame
from sparring.games.adapters.selection import ALL, Selection
from sparring.games.compound import MOST_COMBINATIONS, Compound, compound_of
from sparring.games.pictures import text_picture
from sparring.games.protocol import Picture, Simulator, Steps
from sparring.games.roles import Roles, joined
from sparring.games.scenes import Scene, grid_of_planes
from sparring.games.settings import why_hidden
from sparring.games.spaces import MASK_KEY, read_mask
from sparring.runtime.errors import GameError

_OPEN_CLASSICS = ("chess", "connect_four", "go", "tictactoe")

for space in (Box, Dict, Discrete, MultiBinary, MultiDiscrete, Tuple):
    share_in_copies(space)


def seated_game(env: Any, told: bool | None = None, selection: Selection = ALL) -> SeatedGame:
    """`told` is the user's word on whether it hides anything."""
    if isinstance(env, ParallelEnv):
        return ParallelGame(env, selection)
    game = TurnBasedGame(env, selection)
    game.why_no_search = why_hidden(hides(env, told))
    return game


def hides(env: Any, told: bool | None) -> bool | None:
    """Go by the user's word, or else by the game's own. Return None if there is neither."""
    own = env.unwrapped
    if isinstance(env, ParallelEnv) or told is not None:
        return isinstance(env, ParallelEnv) or told
    if (declared := getattr(own, "hidden_information", None)) is not None:
        return declared
    if (module := type(own).__module__).startswith("pettingzoo.classic."):
        return module.split(".")[2] not in _OPEN_CLASSICS
    return getattr(own, "metadata", {}).get("is_parallelizable") or None  # its players move at once


def _as_text(parts: dict[str, Any]) -> str:
    # Planes first, since boards keep theirs last.
    shown = {k: np.moveaxis(x, -1, 0) if np.ndim(x) == 3 else x for k, x in parts.items()}
    return "\n".join(f"{key}:\n{x}" for key, x in shown.items())


class PettingZooGame(SeatedGame):
    """What its two forms have in common."""

    def __init__(self, env: Any, selection: Selection) -> None:
        self._env, self._own = env, env.unwrapped
        self._agents = list(env.possible_agents)
        self._seat_of = {agent: seat for seat, agent in enumerate(self._agents)}
        self.seats = len(self._agents)
        cycles = getattr(self._own, "max_cycles", 0)
        self.most_moves = cycles * self.seats if isinstance(cycles, int) else 0
        seen = {agent: env.observation_space(agent) for agent in self._agents}
        selection.require_parts_of(*seen.values())
        self._notices = [notice for own in seen.values() for notice in selection.notices(own)]
        by_agent = {a: (selection.narrowed(own), env.action_space(a)) for a, own in seen.items()}
        self._compound = self._shared_compound(list(by_agent.values()))
        if self._compound:
            self.parts, flat = self._compound.text, Discrete(self._compound.actions)
            by_agent = {agent: (own, flat) for agent, (own, _) in by_agent.items()}
        self.observation_space, self.action_space = usual = by_agent[self._agents[0]]
        self._roles: Roles | None = None
        if any(own != usual for own in by_agent.values()):
            self._roles, self.observation_space = joined(by_agent)
            self.roles, self.action_space = self._roles.text, Discrete(self._roles.actions)

    @staticmethod
    def _shared_compound(spaces: list[tuple[Space, Space]]) -> Compound | None:
        compound = next(filter(None, (compound_of(actions) for _, actions in spaces)), None)
        if compound and (compound.in_turn or any(own != spaces[0] for own in spaces)):
            raise GameError(
                "In a game for several players, actions with parts need the same spaces for all of "
                f"them, and at most {MOST_COMBINATIONS:,} combinations."
            )
        return compound

    @abstractmethod
    def _shown_to(self, agent: Any) -> tuple[Any, Mapping[str, Any]]:
        """Return its observation and its info."""

    def observe(self, seat: int) -> tuple[Any, Any]:
        agent = self._agents[seat]
        observation, info = self._shown_to(agent)
        if (mask := masks.mask_given_with(observation, info)) is None:
            mask = masks.mask_held_by(self._mask_holder, agent)
        self._has_masks |= mask is not None
        if self._compound:
            (mask,) = self._compound.masks(mask)
        if self._roles:
            return self._roles.observation(seat, observation), self._roles.mask(seat, mask)
        return observation, mask

    def doubts(self) -> list[str]:
        shown = self._shown_to(self._agents[self.player])
        return self._notices + ([] if self._has_masks else masks.misplaced_masks(self._own, *shown))

    def describe(self, seat: int) -> str:
        """Return the game's own text where nothing is hidden, and else what the seat observes."""
        if self.why_no_search:
            return _as_text(self._parts_seen_by(seat))
        return self._onlookers_text(seat)

    def _onlookers_text(self, seat: int) -> str:
        text = self._rendered("ansi")
        return _as_text(self._parts_seen_by(seat)) if text is None else str(text)

    def scene(self, seat: int) -> Scene:
        parts = self._parts_seen_by(seat)
        planes = grid_of_planes(np.asarray(parts.get("observation", 0)))
        text = None if self.why_no_search else self._rendered("ansi")
        return (
            Scene(deepcopy(parts), planes=planes)
            if text is None
            else Scene(text=str(text), planes=planes)
        )

    def _parts_seen_by(self, seat: int) -> dict[str, Any]:
        observation = self._shown_to(self._agents[seat])[0]
        parts = observation if isinstance(observation, Mapping) else {"observation": observation}
        return {key: part for key, part in parts.items() if key != MASK_KEY}

    def move_name(self, action: int) -> str:
        return str(getattr(self._own, "action_name", str)(self._own_action(action)))

    def draw(self) -> Picture:
        if (picture := self._rendered("rgb_array")) is None:
            return text_picture(self._onlookers_text(self.player))
        return np.array(picture)

    def _rendered(self, mode: str) -> Any:
        if mode not in getattr(self._own, "metadata", {}).get("render_modes", ()):
            return None
        # Only for this call, as many games draw at every step once they have a mode.
        usual, self._own.render_mode = getattr(self._own, "render_mode", None), mode
        try:
            return self._own.render()
        finally:
            self._own.render_mode = usual

    def _begin(self) -> None:
        if not self._env.agents:
            raise GameError("The game's `agents` is empty after reset().")
        self._joined = set(self._env.agents)
        self._mask_holder, self._has_masks = masks.mask_holder((self._env, self._own)), False

    def _own_action(self, action: int) -> Any:
        """Return what the mover's own space calls an action."""
        if self._compound:
            return self._compound.own_form(self._compound.parts_of(action))
        return action + (self._roles.by_seat[self.player].first_action if self._roles else 0)

    def _unknown_mask(self, seat: int) -> Any:
        if self._has_masks:
            return np.zeros(self.action_space.n, bool)
        return self._roles and self._roles.mask(seat, None)

    def _outcome(
        self, rewards: Rewards, terminated: Flags, truncated: Flags, is_over: bool
    ) -> Outcome:
        """A seat that has not joined waits until the end of the game."""
        absent = np.array([agent not in self._joined for agent in self._agents])
        return Outcome(rewards, terminated | (absent & is_over), truncated, None, absent)

    def _by_seat(self, by_agent: Mapping[Any, Any], dtype: type) -> np.ndarray:
        return np.array([by_agent.get(agent, 0) for agent in self._agents], dtype)


class TurnBasedGame(PettingZooGame):
    @property
    def player(self) -> int:
        return self._seat_of[self._env.agent_selection]

    def reset(self, seed: int) -> None:
        self._env.reset(seed=seed)
        self._begin()
        self._rewards = RewardReader(self._env, self._agents)
        self._last_seen: dict[int, tuple[Any, Any]] = {}

    def step(self, action: int) -> Outcome:
        env = self._env
        rewards = self._rewards.of_step(self.player, self._own_action(action))
        self._joined.update(env.agents)
        terminated = self._by_seat(env.terminations, bool)
        truncated = self._by_seat(env.truncations, bool)
        self._last_seen = {}
        self._last_seen = {seat: self.observe(seat) for seat in np.flatnonzero(truncated).tolist()}
        # Agents that have ended each take one empty step, unless that would clear the table.
        while self._has_ended(env.agent_selection) and not self.is_over:
            env.step(None)
        return self._outcome(rewards, terminated, truncated, self.is_over)

    def observe(self, seat: int) -> tuple[Any, Any]:
        if seat in self._last_seen:
            return self._last_seen[seat]
        observation, mask = super().observe(seat)
        # Anywhere but in its observation, a waiting seat's mask may be old, or the mover's.
        own = observation[self._roles.by_seat[seat].part] if self._roles else observation
        if seat != self.player and masks.mask_given_with(own, {}) is None:
            mask = self._unknown_mask(seat)
        return observation, mask

    def doubts(self) -> list[str]:
        return super().doubts() + self._rewards.doubts()

    @property
    def is_over(self) -> bool:
        return all(map(self._has_ended, self._env.agents))

    def simulator(self) -> Simulator:
        return TurnBasedSimulator()

    def _shown_to(self, agent: Any) -> tuple[Any, Mapping[str, Any]]:
        return self._env.observe(agent), getattr(self._env, "infos", {}).get(agent, {})

    def _has_ended(self, agent: Any) -> bool:
        return bool(self._env.terminations[agent] or self._env.truncations[agent])


class TurnBasedSimulator(ObjectSimulator):
    microseconds, slot_bytes = 400, 20_000

    def _copies_of(self, positions: Sequence[Any], seed: int) -> list[Any]:
        self._copier = Copier(seed)
        return list(map(self._copier.copy, positions))

    def _after(
        self, positions: list[Any], actions: list[int], in_place: bool
    ) -> tuple[list[Any], Steps]:
        spec, count = self.spec, len(actions)
        games = positions if in_place else list(map(self._copier.copy, positions))
        seen, mask = spec.empty_observations(count), np.zeros((count, spec.actions), bool)
        player, is_chance = np.zeros(count, np.int64), np.zeros(count, bool)
        reward = np.zeros((count, spec.seats))
        for i, (game, action) in enumerate(zip(games, actions, strict=True)):
            reward[i] = game.step(action + spec.first_action).rewards
            is_chance[i] = self._copier.was_drawn_from()
            if not game.is_over:
                player[i] = game.player
                observation, legal = game.observe(game.player)
                mask[i] = True if legal is None else read_mask(legal, spec.actions)
                for leaf, array in zip(spec.leaves, seen, strict=True):
                    array[i] = leaf.take_from(observation)
        return games, Steps(player, seen, mask, reward, is_chance)


class ParallelGame(PettingZooGame):
    """An agent joins when it first appears in `agents`, and is out once it is dropped from them."""

    why_no_search = "its players move at once, and a search would see the moves already chosen"

    @property
    def player(self) -> int:
        return self._seat_of[self._playing[len(self._chosen)]]

    def reset(self, seed: int) -> None:
        result = self._env.reset(seed=seed)
        if not (isinstance(result, tuple) and len(result) == 2):
            raise GameError("The game's reset() must return (observations, infos), each by agent.")
        self._begin()
        self._playing, self._unseen = list(self._env.agents), set[Any]()
        self._observations = dict(result[0])
        self._infos: Any = result[1] or {}
        self._chosen: dict[Any, Any] = {}

    def step(self, action: int) -> Outcome:
        self._chosen[self._playing[len(self._chosen)]] = self._own_action(action)
        if len(self._chosen) < len(self._playing):
            nobody = np.zeros(self.seats, bool)
            return self._outcome(np.zeros(self.seats), nobody, nobody, is_over=False)
        result, self._chosen = self._env.step(self._chosen), {}
        if not (isinstance(result, tuple) and len(result) == 5):
            raise GameError(
                "The game's step() must return (observations, rewards, terminations, truncations, "
                "infos), each by agent."
            )
        observations, rewards, terminations, truncations, infos = result
        self._observations |= observations
        self._unseen, self._infos = {*self._playing} - observations.keys(), infos or {}
        return self._outcome(self._by_seat(rewards, float), *self._leave(terminations, truncations))

    def observe(self, seat: int) -> tuple[Any, Any]:
        observation, mask = super().observe(seat)
        return observation, self._unknown_mask(seat) if self._agents[seat] in self._unseen else mask

    def _leave(self, terminations: Any, truncations: Any) -> tuple[Flags, Flags, bool]:
        """Return who is terminated and who is truncated, and whether the game is over."""
        joining = set(self._env.agents) - self._joined
        self._joined |= joining
        self._unseen |= joining - self._observations.keys()
        present = {*self._playing, *joining}
        ended = {a for a in present if terminations.get(a) or truncations.get(a)}
        staying = [a for a in self._env.agents if a in present and a not in ended]
        for agent in self._unseen.intersection(staying):
            raise GameError(f"The game's step() gave no observation for {agent}, who plays on.")
        dropped = dict.fromkeys(present - ended - {*staying}, True)
        self._playing = staying or self._playing  # at the end, `player` still names a seat
        # Some games report on every possible agent, also on those that are yet to join.
        terminated, truncated = (
            self._by_seat({a: flag for a, flag in flags.items() if a in self._joined}, bool)
            for flags in ({**terminations, **dropped}, truncations)
        )
        return terminated, truncated, not staying

    def _shown_to(self, agent: Any) -> tuple[Any, Mapping[str, Any]]:
        # Some games give one info for all.
        return self._observations[agent], self._infos.get(agent, self._infos)
