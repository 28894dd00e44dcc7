"""Testing what a plain game claims, in random games. A fault comes with the moves to it."""

from itertools import count
from typing import Any

from sparring.games.adapters.sources import game_error
from sparring.games.plain.copies import copier_for
from sparring.games.plain.peeking import PeekingTest
from sparring.games.plain.probing import RandomGame, require_readable
from sparring.games.plain.quota import Quota
from sparring.games.plain.replays import recorded, require_same_play
from sparring.games.plain.rules import Rules, moves_by_text
from sparring.games.plain.surveying import require_few_enough_inputs
from sparring.games.plain.values import exact_text, is_record, parts_in, text_of
from sparring.runtime.errors import GameError, brief
from sparring.usercode.code import USER_FAULTS

BRIEF_CHECK = 32
"""The `moves` of the check that every run and every search begins with."""

_FEWEST_GAMES, _LONG_GAME, _CLOSE_LOOKS, _CLOSE_LOOKS_AT_CLAIMS = 4, 2000, 16, 40
# For each of its `moves`, a check plays this many again, and this many in search of secrets.
_REPLAYED, _VARIED = 2, 50
_SECONDS_A_MOVE, _FEWEST_SECONDS = 0.005, 1.0  # for each of those two


def check_rules(rules: Rules, moves: int, time_limit: int) -> list[str]:
    """Check it the longer, the more `moves` are asked for. Raise at a fault, and return doubts."""
    # Random play may take far longer than good play, for which a short limit is meant.
    time_limit = max(time_limit, _LONG_GAME)
    require_few_enough_inputs(rules)
    with rules.watched():
        scores = _replay_games(rules, moves, time_limit)
        if not (ended := [each for each in scores if each is not None]):
            raise GameError(
                f"None of {len(scores)} random games ended within {time_limit:,} moves. scores() "
                "should give a number for each player once the game is over, and a draw if it may "
                "go on for ever."
            )
        _look_for_secrets(rules, moves)
    rules.findings["has_fair_copies"] = True
    doubts = []
    if endless := len(scores) - len(ended):
        doubts.append(f"{endless} of {len(scores)} random games went on for {time_limit:,} moves.")
    if len(ended) >= 10 and len(set(ended)) == 1:
        doubts.append(f"All {len(ended)} random games ended with the scores {ended[0]}.")
    return doubts


def require_fair_copies(rules: Rules) -> None:
    """Refuse a game whose copies play differently, or give away its secrets."""
    if not rules.findings.get("has_fair_copies"):
        with rules.watched():
            _replay_games(rules, BRIEF_CHECK, _LONG_GAME)
            _look_for_secrets(rules, BRIEF_CHECK)
        rules.findings["has_fair_copies"] = True


def _quota(moves: int, factor: int) -> Quota:
    return Quota(factor * moves, max(_SECONDS_A_MOVE * moves, _FEWEST_SECONDS))


def _replay_games(rules: Rules, moves: int, time_limit: int) -> list[str | None]:
    """Return the text of each game's scores, or None if it did not end."""
    quota, scores = _quota(moves, _REPLAYED), list[str | None]()
    for seed in count():
        if seed >= _FEWEST_GAMES and quota.is_spent:
            break
        # Once the quota is spent, a game is played only to see whether any ends.
        if is_checked := not (seed and quota.is_spent):
            _require_true_claims(RandomGame(rules, seed))
        elif any(scores):
            break
        played = RandomGame(rules, seed)
        with played.blamed():
            recording = recorded(played, time_limit, _CLOSE_LOOKS)
            if not recording.moves:
                raise GameError("The game is over before its first move: scores() is not None.")
            if is_checked:
                require_same_play(recording)
            scores.append(None if (own := played.game.scores()) is None else text_of(own))
        quota.count_move(_CLOSE_LOOKS)
    return scores


def _look_for_secrets(rules: Rules, moves: int) -> None:
    test = PeekingTest(rules, quota := _quota(moves, _VARIED))
    try:
        for game in range(0 if rules.why_no_search else moves):
            test.run(prolongs=game % 2 == 1)
            if quota.is_spent:
                break
    except USER_FAULTS as error:
        raise game_error(error, "in a copy, as a search would play it") from error


def _require_true_claims(played: RandomGame) -> None:
    game = played.game
    with played.blamed():
        declared = set(map(exact_text, game.all_moves())) if hasattr(game, "all_moves") else None
        for _ in range(_CLOSE_LOOKS_AT_CLAIMS):
            if not (legal := played.legal()):
                return
            move = played.pick(legal)
            require_readable(move, "move")
            require_readable(game.observe(game.player), "observe()")
            if declared is not None and exact_text(move) not in declared:
                raise GameError(
                    f"The legal move {brief(move)} is not among the game's all_moves()."
                )
            if hasattr(game, "resample"):
                _require_harmless_resampling(game)
            elif played.rules.hides:
                _require_no_hands_in(move)
            played.play(move)


def _require_harmless_resampling(game: Any) -> None:
    player, copy = game.player, copier_for(game, 0).copy(game)
    copy.resample(player)
    if text_of(copy.observe(player)) != text_of(game.observe(player)):
        raise GameError(f"The game's resample({player}) changes what that player observes.")
    if moves_by_text(copy).keys() != moves_by_text(game).keys():
        raise GameError(f"The game's resample({player}) changes that player's legal moves.")


def _require_no_hands_in(move: Any) -> None:
    """A network is shown all that a move holds, and only `resample` could show what is secret."""
    for part in parts_in(move):
        if is_record(part) and any(isinstance(x, list | set | dict) for x in parts_in(part)):
            raise GameError(
                f"The move {brief(move)} holds a whole {type(part).__name__}, and its player would "
                "see all that is in it. In a game that hides something, name it by a number."
            )
        _require_no_hands_in(part)
