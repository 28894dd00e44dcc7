"""Testing what a plain game claims, in random games. A fault comes with the moves to it."""

import random
from typing import Any

from sparring.base.errors import GameError, brief
from sparring.base.watchdog import Watchdog
from sparring.games.adapters.copying import Copier
from sparring.games.adapters.plain.probing import RandomGame
from sparring.games.adapters.plain.rules import Rules
from sparring.games.adapters.plain.values import form_of, text_of

_FEWEST_GAMES, _LOOKAHEAD, _LONG_GAME = 4, 12, 2000


def check_rules(rules: Rules, moves: int, time_limit: int, watchdog: Watchdog) -> list[str]:
    """Check about this many positions closely. Raise at a fault, and return any doubts."""
    checked, seed, ended, winners = 0, 0, 0, set()
    # Random play may take far longer than good play, for which a short limit is meant.
    time_limit = max(time_limit, _LONG_GAME)
    while checked < moves or seed < _FEWEST_GAMES:
        played = RandomGame(rules, seed)
        with played.blamed():
            with watchdog:
                twin = rules.new_game(seed)
            while len(played.played) < time_limit and (legal := played.legal()):
                with watchdog:
                    _check_move(played, twin, legal, is_close=len(played.played) < moves)
            if (scores := played.game.scores()) is not None:
                ended += 1
                winners.add(text_of(scores))
        checked, seed = checked + len(played.played), seed + 1
    if not ended:
        raise GameError(
            f"None of {seed} random games ended within {time_limit:,} moves. scores() should give "
            "a number for each player once the game is over, and a draw if it may go on for ever."
        )
    if not rules.hides:
        with watchdog:
            _require_no_stored_luck(rules)
    doubts = [f"{seed - ended} of {seed} random games went on for {time_limit:,} moves."]
    doubts *= ended < seed
    if ended >= 10 and len(winners) == 1:
        doubts.append(f"All {ended} random games ended with the scores {winners.pop()}.")
    return doubts


def _check_move(played: RandomGame, twin: Any, legal: dict[str, Any], is_close: bool) -> None:
    """Play a move in the game, and in a twin with the same seed."""
    game, move = played.game, played.pick(legal)
    if is_close:
        _require_no_effects(game)
        if hasattr(game, "resample"):
            _require_fair_resampling(game)
        if hasattr(game, "all_moves") and text_of(move) not in map(text_of, game.all_moves()):
            raise GameError(f"The legal move {brief(move)} is not among the game's all_moves().")
    played.played.append(move)  # already, as a copy plays it first
    if not is_close:
        game.play(move)
        return
    _require_true_copies(game, move)
    untouched = _state(twin)
    game.play(move)
    if name := _first_change(untouched, _state(twin)):
        raise GameError(
            f"Two games share `{name}`: a move in one changed it in the other. Make it anew in "
            "__init__, and not in the class or as a default argument."
        )
    twin.play(move)
    if _shown(game) != _shown(twin):
        raise GameError(
            "The same seed and moves gave another game. Draw all luck from the `rng` that "
            "__init__ is given, and not from the `random` module, the time or a set's order."
        )


def _require_no_effects(game: Any) -> None:
    calls = {"legal_moves": lambda: list(game.legal_moves()), "scores": game.scores}
    calls["observe"] = lambda: [game.observe(seat) for seat in range(game.players)]
    for name, call in calls.items():
        before = _state(game)
        call()
        if changed := _first_change(before, _state(game)):
            what = "draws luck from" if "rng" in changed else "changes"
            raise GameError(
                f"The game's {name}() {what} `{changed}`. Only play() may do that, unless it is an "
                "attribute with `cache` in its name."
            )


def _require_true_copies(game: Any, move: Any) -> None:
    before, copier = _state(game), Copier(0)
    (ours := copier.copy(game)).play(move)
    if name := _first_change(before, _state(game)):
        raise GameError(
            f"A move in a copy of the game changed `{name}` in the game itself. Keep its state in "
            "attributes that __init__ sets, and not in the class or in a closure."
        )
    if not hasattr(game, "copy"):
        return
    original = Copier(0).copy(game)
    before, own = _state(original), original.copy()
    if type(own) is not type(game) or own is original:
        raise GameError(f"The game's copy() should return a new game, but gave {brief(own)}.")
    for name in _attributes(original):
        if isinstance(getattr(original, name), random.Random):
            setattr(own, name, Copier(0).luck)
    if _shown(own) != _shown(original):
        raise GameError("The game's copy() gives a game that differs from the one copied.")
    own.play(move)
    if name := _first_change(before, _state(original)):
        raise GameError(f"The game's copy() shares `{name}`: a move in the copy changed it.")
    if _shown(own) != _shown(ours):
        raise GameError(f"The move {brief(move)} turns out otherwise after the game's copy().")


def _require_fair_resampling(game: Any) -> None:
    player, copy = game.player, Copier(0).copy(game)
    copy.resample(player)
    if text_of(copy.observe(player)) != text_of(game.observe(player)):
        raise GameError(f"The game's resample({player}) changes what that player observes.")
    if _legal(copy) != _legal(game):
        raise GameError(f"The game's resample({player}) changes that player's legal moves.")


def _require_no_stored_luck(rules: Rules, games: int = 3) -> None:
    """Refuse a game that claims to hide nothing, but whose future is drawn before it is shown.

    Two games that look alike so far are played on with the same moves and the same fresh luck.
    """
    for seed in range(games):
        played = RandomGame(rules, seed)
        with played.blamed():
            for _ in range(_LOOKAHEAD):
                if not (legal := played.legal()):
                    break
                played.play(played.pick(legal))
            # With other luck in one step, and the same in all the others.
            for step in range(-1, len(played.played)):
                _compare_futures(rules, seed, played.played[: step + 1])


def _compare_futures(rules: Rules, seed: int, moves: list[Any]) -> None:
    """Draw the last move, or else the set-up, in several ways, and follow those that look alike."""
    alike: dict[str, Any] = {}
    base = rules.new_game(seed)
    for move in moves[:-1]:
        base.play(move)
    for luck in range(12):
        game = Copier(luck).copy(base) if moves else rules.new_game(1000 + luck)
        if moves:
            game.play(moves[-1])
        other = alike.setdefault(_shown(game), game)
        name = _first_change(_state(other, luck=False), _state(game, luck=False))
        if name and _part_ways(other, game):
            raise GameError(
                f"The game says hidden_information = False, but `{name}` holds luck that observe() "
                "does not show, and a search would know it. Draw it only when it is needed, or "
                "show it, or set hidden_information = True."
            )


def _part_ways(one: Any, other: Any) -> bool:
    one, other, chooser = Copier(0).copy(one), Copier(0).copy(other), random.Random(0)
    for _ in range(20 * _LOOKAHEAD):
        if _shown(one) != _shown(other) or one.scores() is not None:
            break
        move = chooser.choice(sorted(one.legal_moves(), key=text_of))
        one.play(move)
        other.play(move)
    return _shown(one) != _shown(other)


def _shown(game: Any) -> str:
    """Return all that its players can tell of a position."""
    if (scores := game.scores()) is not None:
        return text_of(scores)
    views = [game.observe(seat) for seat in range(game.players)]
    return text_of([game.player, views, _legal(game)])


def _legal(game: Any) -> list[str]:
    return sorted(map(text_of, game.legal_moves()))


def _attributes(thing: Any) -> list[str]:
    """List its data: its own, and what it takes from its class."""
    names = (name for name in dir(thing) if not name.startswith("__"))
    own = (name for name in names if not hasattr(getattr(type(thing), name, None), "fget"))
    return [name for name in own if not callable(getattr(thing, name, len))]


def _state(game: Any, luck: bool = True) -> dict[str, str]:
    """Return the text of each attribute. Those named as caches are left out."""

    def text(item: Any, depth: int) -> str:
        if isinstance(item, random.Random):
            return str(hash(item.getstate()[1])) if luck else ""
        if form_of(item) is None and depth < 3 and hasattr(item, "__dict__"):
            return str([text(part, depth + 1) for part in vars(item).values()])
        return text_of(item)

    names = (name for name in _attributes(game) if "cache" not in name)
    return {name: text(getattr(game, name), 0) for name in names}


def _first_change(before: dict[str, str], after: dict[str, str]) -> str:
    return next((name for name in before if before[name] != after.get(name)), "")
