"""A position that a user's program holds, outside any batch."""

import json
import sys
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from sparring.games.adapters.group import spec_of
from sparring.games.adapters.open_spiel import OpenSpielGame, declared_cooperation, with_own_view
from sparring.games.adapters.sources import game_error
from sparring.games.plain import rules
from sparring.games.plain.encoding import encoding_from
from sparring.games.plain.reading import why_position_unfit
from sparring.games.plain.simulator import PlainSimulator
from sparring.games.plain.surveying import why_cannot_read
from sparring.games.protocol import GameSpec, Roots
from sparring.games.spaces import Observations
from sparring.runtime.errors import GameError, brief
from sparring.usercode.code import USER_FAULTS


class Position(NamedTuple):
    roots: Roots  # of one game
    observation: Observations
    moves: dict[int, Any]  # the game's own, by action
    why_no_search: str


def position_of(game: Any, spec: GameSpec, settings: dict[str, Any]) -> Position:
    """Read a plain game or an OpenSpiel state as the policy with this spec and game sees it."""
    spiel = sys.modules.get("pyspiel")  # only a program that has imported it can hold a state
    try:
        if spiel and isinstance(game, spiel.State):
            return _of_open_spiel(game, spec, settings)
        if spec.encoding and not isinstance(game, type):
            return _of_plain_game(game, spec, settings.get("options", {}))
    except USER_FAULTS as error:
        raise game_error(error, "when a move was to be chosen") from error
    raise GameError(
        f"This policy, for {settings.get('id')}, cannot choose in {brief(game)}. It takes a "
        "position of the plain or OpenSpiel game that it was trained on. For others, use act()."
    )


def _of_plain_game(game: Any, spec: GameSpec, options: dict[str, Any]) -> Position:
    rules.require_members(game)
    encoding = encoding_from(spec.encoding)
    if game.players != spec.seats:
        raise GameError(f"The policy is for {spec.seats} players, and the game has {game.players}.")
    if rules.scores_of(game, spec.seats) is not None:
        raise GameError("The game is over, so there is no move to choose.")
    player, moves = rules.mover_of(game, spec.seats), encoding.moves.number(rules.moves_of(game))
    observation, kind = game.observe(player), type(game)
    reason = why_position_unfit(encoding, observation)
    if reason := reason or _why_class_unfit(kind, json.dumps(options), spec.encoding):  # type: ignore[arg-type]
        raise GameError(
            f"The policy was made for another game, and cannot read this one: {reason}."
        )
    has_rivals = spec.seats > 1 and not rules.is_cooperative(game)
    pays_the_win = has_rivals and not rules.plays_for_score(game)
    simulator = PlainSimulator(encoding, has_rivals, pays_the_win, game.hidden_information)
    simulator.spec = spec
    seen, mask = encoding.alone(observation, player, moves)
    roots = Roots(simulator, [(game, moves)], np.array([player]), mask)
    return Position(roots, seen, moves, rules.why_no_search(game))


@cache
def _why_class_unfit(kind: type, options: str, encoding: str) -> str:
    """Go by random games of its class, if that can be made as the policy's own game was."""
    try:
        made = rules.Rules(kind, json.loads(options))
        is_alike = made.seats == encoding_from(encoding).seats
        return why_cannot_read(made, encoding_from(encoding)) if is_alike else ""
    except GameError:
        return ""


def _of_open_spiel(state: Any, spec: GameSpec, settings: dict[str, Any]) -> Position:
    if state.current_player() < 0:
        raise GameError("It is no one player's turn in this state, so there is no move to choose.")
    # The policy may have been trained on another view of the board than this state gives.
    game = with_own_view(state.get_game(), settings.get("id", ""))
    if str(game) != str(state.get_game()):
        history, state = state.history(), game.new_initial_state()
        for action in history:
            state.apply_action(action)
    seated, player = OpenSpielGame(game), state.current_player()
    spec.require_spaces_of(spec_of(seated.observation_space, seated.action_space), "The policy")
    observation, mask = seated.seen_in(state, player)
    simulator, is_cooperative = seated.simulator(), declared_cooperation(game)
    simulator.spec = spec
    simulator.has_rivals = spec.seats > 1 and not settings.get("cooperative", is_cooperative)
    seen = tuple(leaf.take_from(observation).astype(leaf.dtype)[None] for leaf in spec.leaves)
    roots = Roots(simulator, [state], np.array([player]), mask[None])
    return Position(roots, seen, {a: a for a in state.legal_actions()}, seated.why_no_search)
