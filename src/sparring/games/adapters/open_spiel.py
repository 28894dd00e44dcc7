"""An OpenSpiel game (Lanctot et al. 2019) as a seated game. Its chance moves are played here."""

import random
from collections.abc import Callable, Sequence
from functools import cached_property
from math import prod
from typing import Any

import numpy as np
from gymnasium import spaces

from sparring.games.adapters.object_simulator import ObjectSimulator, mask_of
from sparring.games.adapters.open_spiel_views import pit_name, scene_of
from sparring.games.adapters.seated import Outcome, SeatedGame
from sparring.games.pictures import text_picture
from sparring.games.protocol import Indices, Past, Picture, Simulator, Steps
from sparring.games.scenes import Narrator, Scene, grid_of_planes
from sparring.games.settings import simulations_of, why_hidden
from sparring.runtime.errors import GameError, did_you_mean, require_extra

_SEARCH_MEGABYTES = 1000
_OWN_VIEW = "egocentric_obs_tensor"  # "mine" and "theirs", so that both seats learn one game
_OWN_SEED = "rng_seed"  # of the games that draw their own luck
_CHANCE = -1  # as the player to move
_EXPLORATION = 2.0  # of UCT, as in OpenSpiel's own examples
# The games whose redeals depend on nothing hidden. Those of Gin Rummy and Blackjack do.
REDEALING = ("kuhn_poker", "leduc_poker", "hearts", "euchre", "oh_hell", "bridge", "bargaining")
_OPENLY_PLAYED = ("kuhn_poker", "leduc_poker", "liars_dice")  # all see every move


def load_game(name: str) -> Any:
    require_extra("boards", "OpenSpiel", "pyspiel")
    import pyspiel

    short_name = name.partition("(")[0].strip()
    if short_name not in (known := pyspiel.registered_names()):
        raise GameError(f"OpenSpiel has no game {short_name!r}.{did_you_mean(short_name, known)}")
    try:
        game = with_own_view(pyspiel.load_game(name), name)
    except pyspiel.SpielError as error:
        raise GameError(f"OpenSpiel cannot load {name}: {str(error).splitlines()[0]}") from None
    if game.get_type().dynamics == pyspiel.GameType.Dynamics.MEAN_FIELD:
        raise GameError(f"{short_name} is a mean-field game, which Sparring does not play.")
    if game.get_type().dynamics == pyspiel.GameType.Dynamics.SIMULTANEOUS:
        return pyspiel.convert_to_turn_based(game)  # which hides each move until all have chosen
    return game


def with_own_view(game: Any, name: str) -> Any:
    """Return the game with its egocentric observations on, unless its `name` turns them off."""
    import pyspiel

    if _OWN_VIEW not in (parameters := game.get_parameters()):
        return game
    is_on = f"{_OWN_VIEW}=false" not in name.lower().replace(" ", "")
    return pyspiel.load_game(game.get_type().short_name, parameters | {_OWN_VIEW: is_on})


def has_mcts(game: Any) -> bool:
    """Return whether OpenSpiel's tree search can play it: all rewards must come at the end."""
    kind = game.get_type()
    return kind.reward_model == kind.RewardModel.TERMINAL


def why_no_search(game: Any) -> str:
    kind = game.get_type()
    if kind.chance_mode == kind.ChanceMode.SAMPLED_STOCHASTIC:
        return "it draws its own luck, which a copy would know beforehand"
    return why_hidden(hides(game) and kind.short_name not in REDEALING)


def hides(game: Any) -> bool:
    kind = game.get_type()
    is_open = kind.information == kind.Information.PERFECT_INFORMATION
    return not is_open or kind.short_name == "turn_based_simultaneous_game"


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
        self.why_no_search, self.hides = why_no_search(game), hides(game)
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
        _play_chance(self._state, self._rng)

    def step(self, action: int) -> Outcome:
        self._state.apply_action(action)
        _play_chance(self._state, self._rng)
        before, self._returns = self._returns, np.array(self._state.returns())
        terminated = self._everybody if self._state.is_terminal() else self._nobody
        return Outcome(self._returns - before, terminated, self._nobody)

    def observe(self, seat: int) -> tuple[Any, Any]:
        return self.seen_in(self._state, seat)

    def seen_in(self, state: Any, seat: int) -> tuple[Any, Any]:
        mask = np.zeros(self.action_space.n, bool)
        numbers = np.array(getattr(state, self._tensor)(seat), np.float32)
        mask[state.legal_actions(seat)] = True
        return {"observation": numbers.reshape(self._shape), "seat": seat}, mask

    def describe(self, seat: int) -> str:
        state, kind = self._state, self._game.get_type()
        if not self.hides or state.is_terminal():
            return str(state).rstrip()
        if kind.provides_observation_string:
            return state.observation_string(seat).rstrip()
        return state.information_state_string(seat).rstrip()

    def move_name(self, action: int) -> str:
        return self._state.action_to_string(self.player, action)

    def scene(self, seat: int) -> Scene:
        if scene := scene_of(self._state, seat):
            return scene
        planes = None
        if not self.hides and len(self._shape) == 3:
            numbers = np.reshape(getattr(self._state, self._tensor)(seat), self._shape)
            is_first = self._game.observation_tensor_layout().name == "CHW"
            planes = grid_of_planes(np.moveaxis(numbers, 0, -1) if is_first else numbers)
        return Scene(text=self.describe(seat), planes=planes)

    def announcement(self, action: int, seat: int) -> str:
        if (name := self._game.get_type().short_name) == "mancala":
            return pit_name(action)
        return self.move_name(action) if name in _OPENLY_PLAYED else ""

    def narrator(self, action: int) -> Narrator | None:
        """Where nothing is hidden, tell of the luck that follows the move."""
        kind = self._game.get_type()
        if self.hides or kind.chance_mode != kind.ChanceMode.EXPLICIT_STOCHASTIC:
            return None
        after = self._state.child(action)

        def narrate(seat: int) -> list[str]:
            state, told = after.clone(), []
            for outcome in self._state.history()[len(after.history()) :]:
                told.append(f"Luck: {state.action_to_string(_CHANCE, outcome)}.")
                state.apply_action(outcome)
            return told

        return narrate

    def draw(self) -> Picture:
        return text_picture(str(self._state))

    def position(self) -> Any:
        return self._state

    def microseconds(self) -> float:
        return 10 + prod(self._shape) / 100 + self.action_space.n / 100

    def simulator(self) -> Simulator:
        simulator = OpenSpielSimulator(self._game, self._tensor, self._shape)
        simulator.microseconds = self.microseconds()
        return simulator

    def bot_move(self, name: str, seed: int) -> int:
        """Choose by OpenSpiel's tree search with random playouts, which sees all that is hidden."""
        import pyspiel

        playouts = pyspiel.RandomRolloutEvaluator(1, seed)
        limits = simulations_of(name), _SEARCH_MEGABYTES
        bot = pyspiel.MCTSBot(self._game, playouts, _EXPLORATION, *limits, True, seed, False)
        return bot.step(self._state)


class OpenSpielSimulator(ObjectSimulator):
    def __init__(self, game: Any, tensor: str, shape: tuple[int, ...]) -> None:
        self._game, self._tensor, self._shape = game, tensor, shape
        self._pays_only_at_the_end, self.redeals = has_mcts(game), hides(game)
        self.knows_the_past = self.redeals
        if self._pays_only_at_the_end:
            self.highest_return = game.max_utility()
        self.slot_bytes = 500 + 4 * prod(shape)

    def _copies_of(self, positions: Sequence[Any], seed: int) -> list[Any]:
        self._rng = random.Random(seed)
        # A step makes a new state, and leaves these as they are.
        return list(map(self._redealt, positions) if self.redeals else positions)

    def _redealt(self, state: Any) -> Any:
        import pyspiel

        draw = pyspiel.UniformProbabilitySampler(self._rng.randrange(2**31), 0, 1)
        redealt = state.resample_from_infostate(state.current_player(), draw)
        if redealt.legal_actions() != state.legal_actions():
            raise GameError("OpenSpiel's redeal of this position changed the legal moves.")
        return redealt

    def past(self, slots: Indices) -> Past | None:
        (write, written), moves = self._observer, []
        for redeal, now in enumerate(self._slots[slot] for slot in slots.tolist()):
            state = self._game.new_initial_state()
            for action in now.history():
                player = state.current_player()
                is_others = player not in (_CHANCE, now.current_player())
                if is_others and len(legal := state.legal_actions()) > 1 and action in legal:
                    write(state, player)
                    moves.append((redeal, written.copy(), player, legal, action))
                state.apply_action(action)
        if not moves:
            return None
        redeals, seen, seats, legals, actions = zip(*moves, strict=True)
        leaves = np.reshape(seen, (len(moves), *self._shape)), np.array(seats, np.uint8)
        return Past(
            np.array(redeals), leaves, mask_of(legals, self.spec.actions), np.array(actions)
        )

    def _after(
        self, positions: list[Any], actions: list[int], in_place: bool
    ) -> tuple[list[Any], Steps]:
        count, spec = len(actions), self.spec
        states = [state.child(action) for state, action in zip(positions, actions, strict=True)]
        players = [state.current_player() for state in states]
        is_chance, reward = np.equal(players, _CHANCE), np.zeros((count, spec.seats))
        for i in np.flatnonzero(is_chance).tolist():
            _play_chance(states[i], self._rng)
            players[i] = states[i].current_player()
        seen, legal = np.zeros((count, prod(self._shape)), np.float32), []
        write, written = self._observer
        for i, (state, player) in enumerate(zip(states, players, strict=True)):
            if player < 0 or not self._pays_only_at_the_end:
                reward[i] = np.subtract(state.returns(), positions[i].returns())
            if player >= 0:
                write(state, player)
                seen[i] = written
            legal.append(state.legal_actions())
        seats, mask = np.maximum(players, 0), mask_of(legal, spec.actions)
        leaves = seen.reshape(count, *self._shape), seats.astype(np.uint8)
        return states, Steps(seats, leaves, mask, reward, is_chance)

    @cached_property
    def _observer(self) -> tuple[Callable[[Any, int], None], np.ndarray]:
        """A way to write an observation into one array, which is quicker than making a list."""
        from open_spiel.python.observation import INFO_STATE_OBS_TYPE, make_observation

        kind = None if self._tensor == "observation_tensor" else INFO_STATE_OBS_TYPE
        observer = make_observation(self._game, kind)
        return observer.set_from, observer.tensor


def _play_chance(state: Any, rng: random.Random) -> None:
    while state.is_chance_node():
        actions, probs = zip(*state.chance_outcomes(), strict=True)
        state.apply_action(rng.choices(actions, probs)[0])
