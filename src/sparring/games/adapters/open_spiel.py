"""An OpenSpiel game (Lanctot et al. 2019) as a seated game. Its chance moves are played here."""

import random
from typing import Any

import numpy as np
from gymnasium import spaces

from sparring.base.errors import GameError, did_you_mean, require_extra
from sparring.games.adapters.seated import Outcome, SeatedGame
from sparring.games.pictures import text_picture
from sparring.games.protocol import Picture

_SIMULATIONS, _SEARCH_MEGABYTES = 100, 1000
_OWN_VIEW = "egocentric_obs_tensor"  # "mine" and "theirs", so that both seats learn one game
_OWN_SEED = "rng_seed"  # of the games that draw their own luck
_EXPLORATION = 2.0  # of UCT, as in OpenSpiel's own examples


def load_game(name: str) -> Any:
    require_extra("boards", "OpenSpiel", "pyspiel")
    import pyspiel

    short_name = name.partition("(")[0].strip()
    if short_name not in (known := pyspiel.registered_names()):
        raise GameError(f"OpenSpiel has no game {short_name!r}.{did_you_mean(short_name, known)}")
    try:
        game = pyspiel.load_game(name)
        if _OWN_VIEW in game.get_parameters() and _OWN_VIEW not in name:
            game = pyspiel.load_game(short_name, game.get_parameters() | {_OWN_VIEW: True})
    except pyspiel.SpielError as error:
        raise GameError(f"OpenSpiel cannot load {name}: {str(error).splitlines()[0]}") from None
    if game.get_type().dynamics == pyspiel.GameType.Dynamics.MEAN_FIELD:
        raise GameError(f"{short_name} is a mean-field game, which Sparring does not play.")
    if game.get_type().dynamics == pyspiel.GameType.Dynamics.SIMULTANEOUS:
        return pyspiel.convert_to_turn_based(game)  # which hides each move until all have chosen
    return game


def can_be_searched(game: Any) -> bool:
    """Return whether OpenSpiel's tree search can play it: all rewards must come at the end."""
    kind = game.get_type()
    return kind.reward_model == kind.RewardModel.TERMINAL


def declared_cooperation(game: Any) -> bool | None:
    kind = game.get_type()
    if kind.utility == kind.Utility.GENERAL_SUM:
        return None
    return kind.utility == kind.Utility.IDENTICAL and game.num_players() > 1


class OpenSpielGame(SeatedGame):
    def __init__(self, game: Any) -> None:
        self._game, kind = game, game.get_type()
        self._is_open = kind.information == kind.Information.PERFECT_INFORMATION
        # Where something is hidden, a seat needs all that it has seen and not only what it sees.
        remembers = kind.provides_information_state_tensor and not (
            self._is_open and kind.provides_observation_tensor
        )
        if not (remembers or kind.provides_observation_tensor):
            raise GameError(f"OpenSpiel's {kind.short_name} gives no observation as numbers.")
        self._tensor = "information_state_tensor" if remembers else "observation_tensor"
        self._shape = tuple(getattr(game, f"{self._tensor}_shape")())
        self.seats, self.most_moves = game.num_players(), game.max_game_length()
        self._draws_own_luck = _OWN_SEED in game.get_parameters()
        # Most of its games show the board alike to all, so a seat is also told which one it is.
        board = spaces.Box(-np.inf, np.inf, self._shape)
        self.observation_space = spaces.Dict(observation=board, seat=spaces.Discrete(self.seats))
        self.action_space: Any = spaces.Discrete(game.num_distinct_actions())
        self._nobody, self._everybody = np.zeros(self.seats, bool), np.ones(self.seats, bool)

    @property
    def player(self) -> int:
        return self._state.current_player()

    def reset(self, seed: int) -> None:
        if self._draws_own_luck:
            import pyspiel

            parameters = self._game.get_parameters() | {_OWN_SEED: seed % 2**31}
            self._game = pyspiel.load_game(self._game.get_type().short_name, parameters)
        self._state, self._rng = self._game.new_initial_state(), random.Random(seed)
        self._returns = np.zeros(self.seats)
        self._play_chance()

    def step(self, action: int) -> Outcome:
        self._state.apply_action(action)
        self._play_chance()
        before, self._returns = self._returns, np.array(self._state.returns())
        terminated = self._everybody if self._state.is_terminal() else self._nobody
        return Outcome(self._returns - before, terminated, self._nobody)

    def observe(self, seat: int) -> tuple[Any, Any]:
        state, mask = self._state, np.zeros(self.action_space.n, bool)
        numbers = np.array(getattr(state, self._tensor)(seat), np.float32)
        mask[state.legal_actions(seat)] = True
        return {"observation": numbers.reshape(self._shape), "seat": seat}, mask

    def describe(self, seat: int) -> str:
        state, kind = self._state, self._game.get_type()
        if self._is_open or state.is_terminal():
            return str(state).rstrip()
        if kind.provides_observation_string:
            return state.observation_string(seat).rstrip()
        return state.information_state_string(seat).rstrip()

    def move_name(self, action: int) -> str:
        return self._state.action_to_string(self.player, action)

    def draw(self) -> Picture:
        return text_picture(str(self._state))

    def bot_move(self, name: str, seed: int) -> int:
        """Choose by OpenSpiel's tree search with random playouts, which sees all that is hidden."""
        import pyspiel

        playouts = pyspiel.RandomRolloutEvaluator(1, seed)
        limits = int(name.partition("-")[2] or _SIMULATIONS), _SEARCH_MEGABYTES
        bot = pyspiel.MCTSBot(self._game, playouts, _EXPLORATION, *limits, True, seed, False)
        return bot.step(self._state)

    def _play_chance(self) -> None:
        while self._state.is_chance_node():
            actions, probs = zip(*self._state.chance_outcomes(), strict=True)
            self._state.apply_action(self._rng.choices(actions, probs)[0])
