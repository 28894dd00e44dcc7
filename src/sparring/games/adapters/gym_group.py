"""A group of Gymnasium environments."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from dataclasses import replace
from numbers import Real
from typing import Any

import gymnasium
import numpy as np
from gymnasium.wrappers import TimeLimit

from sparring.games.adapters import masks
from sparring.games.adapters.group import DEFAULT_TIME_LIMIT, Description, Group, spec_of
from sparring.games.adapters.selection import ALL, Selection
from sparring.games.adapters.sources import NEW_GYM_API, game_error
from sparring.games.protocol import Mask, Picture
from sparring.games.scenes import Scene
from sparring.games.settings import MAX_TIME_LIMIT
from sparring.games.spaces import MASK_KEY, Observations, games_own_form
from sparring.runtime.errors import GameError, brief
from sparring.usercode.code import USER_FAULTS

Info = Mapping[str, Any]

_FIGURE_KEYS = {"win": ("win", "is_success"), "score": ("score",)}
# Where games that reset themselves within a step leave the true last observation.
_FINAL_OBSERVATION_KEYS = ("final_obs", "final_observation", "terminal_observation")


class GymGroup(Group):
    def __init__(
        self,
        envs: list[gymnasium.Env],
        time_limit: int | None,
        made: ExitStack,
        selection: Selection = ALL,
        figures: tuple[str, ...] = (),
    ) -> None:
        self._envs, self._notices = envs, selection.notices(envs[0].observation_space)
        self._figure_keys = _FIGURE_KEYS | {k: (k,) for k in figures if k not in _FIGURE_KEYS}
        self._layers = [list(_layers(env)) for env in envs]
        self._mask_holders: list[Any] = [None] * len(envs)
        # The latest observation and info of each game that gave no mask with them.
        self._unmasked: list[Any] = [None] * len(envs)
        self._mask_in_info = [False] * len(envs)
        description = _describe(envs[0], time_limit, selection, tuple(self._figure_keys))
        super().__init__(description, len(envs), made)
        self._compound, (leaf, *others) = self._spec.compound, self._spec.leaves
        # The shape and type of an observation that can be copied as it comes, with no other check.
        is_plain = not (others or leaf.path or leaf.categories)
        self._plain_form = (leaf.shape, np.dtype(leaf.dtype)) if is_plain else None
        # Where a move is made a part at a time: those chosen so far, and the mask of each.
        self._chosen: list[list[int]] = [[] for _ in envs]
        self._all_legal = self._spec.masks(None)
        self._part_masks: list[list[Mask]] = [self._all_legal] * len(envs)

    def draw(self, game: int) -> Picture:
        if (picture := self._rendered(game)) is None:
            raise GameError("The game cannot be watched: its render() gives no RGB array.")
        return picture

    def show_a_seat(self, game: int, seat: int) -> Scene:
        if (picture := self._rendered(game)) is not None:
            return Scene(picture=picture)
        turn = self.turn
        seen = [x[:, 0] for x in turn.final_observation] if turn.over[game] else turn.observation
        return Scene({"observation": games_own_form(self._spec.leaves, [x[game] for x in seen])})

    def name_a_move(self, game: int, action: int) -> str:
        if compound := self._spec.compound:
            return str(action if compound.in_turn else self._spec.own_action(action))
        meanings: Any = getattr(self._envs[game].unwrapped, "get_action_meanings", list)()
        is_named = len(meanings) == self._spec.actions  # a wrapper may have changed the actions
        return str(meanings[action] if is_named else action + self._spec.first_action).lower()

    def _rendered(self, game: int) -> Picture | None:
        try:
            picture: Any = self._envs[game].render()
        except NotImplementedError:
            picture = None
        except USER_FAULTS as error:
            raise game_error(error, "in render()") from error
        return np.array(picture, np.uint8) if np.shape(picture)[2:] == (3,) else None

    def doubts(self, game: int) -> list[str]:
        shown = self._unmasked[game]
        misplaced = masks.misplaced_masks(self._envs[game].unwrapped, *shown) if shown else []
        return self._notices + misplaced

    def _reset_one(self, i: int, seed: int) -> None:
        result = self._envs[i].reset(seed=seed)
        if not (isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], Mapping)):
            raise GameError(
                f"The game's reset() returns no info, as in the old gym API. {NEW_GYM_API}"
            )
        self._mask_holders[i] = masks.mask_holder(self._layers[i])
        self._moves[i], self._mask_in_info[i] = 0, False
        self._show(i, *result)

    def _step_one(self, i: int, action: int) -> None:
        if not (compound := self._compound):
            self._play(i, action + self._spec.first_action)
        elif compound.in_turn:
            (chosen := self._chosen[i]).append(action)
            if len(chosen) < len(compound.sizes):
                self.turn.observation[0][i, len(chosen) - 1] = action + 1  # the leaf of `CHOSEN`
                self.turn.mask[i] = self._part_masks[i][len(chosen)]
                return
            self._play(i, compound.own_form(chosen))
        else:
            self._play(i, self._spec.own_action(action))

    def _play(self, i: int, action: Any) -> None:
        result = self._envs[i].step(action)
        if not isinstance(result, tuple) or len(result) != 5:
            raise GameError(
                f"The game's step() returns four things, as in the old gym API. {NEW_GYM_API}"
                if isinstance(result, tuple) and len(result) == 4
                else "The game's step() must return (observation, reward, terminated, truncated, "
                "info)."
            )
        observation, reward, terminated, truncated, info = result
        try:
            self.turn.reward[i] = reward
        except (TypeError, ValueError):
            raise GameError(f"The game's reward should be a number: {brief(reward)}.") from None
        self._moves[i] += 1
        if terminated or truncated or self._moves[i] >= self.description.time_limit:
            self._show_ending(i, observation, info, bool(terminated))
        else:
            self._show(i, observation, info)

    def _show(self, i: int, observation: Any, info: Info) -> None:
        self._write(observation, self.turn.observation, i)
        given = self._find_mask(i, observation, info)
        if given is None and self._mask_in_info[i]:
            raise GameError(f"The game left {MASK_KEY!r} out of its info in mid-episode.")
        self._chosen[i].clear()
        self._part_masks[i] = self._all_legal if given is None else self._spec.masks(given)
        self.turn.mask[i] = mask = self._part_masks[i][0]
        if given is not None and not np.count_nonzero(mask):
            raise GameError("The game has no legal action, but its episode has not ended.")
        self._mask_in_info[i] = MASK_KEY in info
        self._unmasked[i] = (observation, info) if given is None else None

    def _write(self, observation: Any, into: Observations, place: int | tuple[int, int]) -> None:
        is_array = type(observation) is np.ndarray
        if is_array and (observation.shape, observation.dtype) == self._plain_form:
            into[0][place] = observation
            return
        if self._compound:
            observation = self._compound.observation(observation)
        for leaf, array in zip(self._spec.leaves, into, strict=True):
            array[place] = leaf.take_from(observation)

    def _show_ending(self, i: int, observation: Any, info: Info, terminated: bool) -> None:
        turn = self.turn
        turn.over[i], turn.terminated[i], turn.truncated[i] = True, terminated, not terminated
        turn.mask[i] = False
        key = next((key for key in _FINAL_OBSERVATION_KEYS if key in info), None)
        if key is not None:
            # Its own mask and action_masks() already belong to the next episode.
            observation, final_info = info[key], info.get("final_info", {})
            options = sum(self._spec.compound.sizes) if self._spec.compound else self._spec.actions
            unknown = np.full(options, self._unmasked[i] is not None)
            info = {**info, MASK_KEY: unknown, **final_info}
        self._write(observation, turn.final_observation, (i, 0))
        turn.final_mask[i, 0] = (
            False if terminated else self._spec.masks(self._find_mask(i, observation, info))[0]
        )
        turn.figures[i, 0] = [_figure(info, keys) for keys in self._figure_keys.values()]

    def _find_mask(self, i: int, observation: Any, info: Info) -> Any:
        if self._spec.mask_in_observation:
            return observation[MASK_KEY]
        if (mask := masks.mask_given_with(observation, info)) is None:
            mask = masks.mask_held_by(self._mask_holders[i])
        return mask


def _describe(
    env: gymnasium.Env, time_limit: int | None, selection: Selection, figures: tuple[str, ...]
) -> Description:
    selection.require_parts_of(env.observation_space)
    space = selection.narrowed(env.observation_space)
    spec = replace(spec_of(space, env.action_space), figures=figures)
    space = spec.compound.observation_space(space) if spec.compound else space
    limits = [x._max_episode_steps for x in _layers(env) if isinstance(x, TimeLimit)]
    own_limit = min(limits, default=env.spec.max_episode_steps if env.spec else None)
    time_limit = time_limit or min(own_limit or DEFAULT_TIME_LIMIT, MAX_TIME_LIMIT)
    return Description(spec, time_limit, env.metadata.get("render_fps") or 10, space)


def _layers(env: gymnasium.Env) -> Iterator[gymnasium.Env]:
    """Return its wrappers from the outside in, and then the game itself."""
    yield env
    if isinstance(env, gymnasium.Wrapper):
        yield from _layers(env.env)


def _figure(info: Info, keys: tuple[str, ...]) -> float:
    reported = (info[key] for key in keys if isinstance(info.get(key), Real | np.bool))
    return float(next(reported, np.nan))
