"""From random games of a plain game to the encoding that suits it."""

import json
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from sparring.base.errors import GameError, brief
from sparring.base.watchdog import Watchdog
from sparring.games.adapters.copying import Copier
from sparring.games.adapters.plain.encoding import Encoding, encoding_from
from sparring.games.adapters.plain.inference import Where, schema_of
from sparring.games.adapters.plain.layout import Grid
from sparring.games.adapters.plain.move_survey import MoveSurvey
from sparring.games.adapters.plain.probing import RandomGame
from sparring.games.adapters.plain.roles import parts_schema
from sparring.games.adapters.plain.rules import Rules
from sparring.games.adapters.plain.sheet import Sheet
from sparring.games.adapters.plain.sides import sides_of
from sparring.games.adapters.plain.values import text_of
from sparring.games.adapters.plain.writers import Inputs, Writer, writer_for
from sparring.games.spaces import MAX_ACTIONS

_GAMES, _MOVES, _LONGEST_GAME = 200, 4000, 500
# Moves that are watched from every seat: the first of many games, in which most things happen.
_WATCHED_VIEWS, _WATCHED_IN_A_GAME, _MOST_WATCHED_INPUTS = 1200, 60, 4_000_000
_FEWEST_SLOTS, _SLOTS_A_MOVE_MET = 256, 4
_MOST_SURVEYED_MOVES, _EXAMPLES = 6000, 3
_SMALLEST_UNNAMED_GRID = 36  # cells. A smaller one that no move names is only a table.

_inferred: WeakKeyDictionary[Any, dict[str, str]] = WeakKeyDictionary()  # by class and options


@dataclass
class _Sample:
    seen: list[Any] = field(default_factory=list)  # by the mover
    met: dict[str, Any] = field(default_factory=dict)  # the legal moves, by their texts
    widest: int = 0
    # For each watched move: who made it, what it was, and each seat's view before and after.
    movers: list[int] = field(default_factory=list)
    played: list[Any] = field(default_factory=list)
    before: list[list[Any]] = field(default_factory=list)
    after: list[list[Any]] = field(default_factory=list)


def encoding_for(rules: Rules, stored: str, timeout: float | None) -> Encoding:
    """Return a policy's `stored` encoding if it fits the game, or without one infer it."""
    if stored:
        encoding, start = encoding_from(stored), RandomGame(rules, 0)
        with start.blamed():
            legal = start.legal().values()
        if encoding.seats != rules.seats or not any(map(encoding.knows, legal)):
            raise GameError(
                f"The policy was made for another game, with {encoding.seats} players and these "
                f"{encoding.in_words()[-1]}."
            )
        return encoding
    known = _inferred.setdefault(rules.make, {})
    if (options := repr(rules.options)) not in known:
        with closing(Watchdog(timeout)) as watchdog:
            known[options] = json.dumps(_infer(rules, _sample(rules, watchdog)))
    return encoding_from(known[options])


def _sample(rules: Rules, watchdog: Watchdog) -> _Sample:
    sample = _Sample()
    for seed in range(_GAMES):
        played = RandomGame(rules, seed)
        with played.blamed():
            for _ in range(_LONGEST_GAME):
                with watchdog:
                    if not _play_one(played, sample):
                        break
            if not played.played:
                raise GameError("The game is over before its first move: scores() is not None.")
        if len(sample.seen) >= _MOVES:
            break
    return sample


def _play_one(played: RandomGame, sample: _Sample) -> bool:
    if not (legal := played.legal()):
        return False
    game, seats, copier = played.game, played.rules.seats, Copier(0)

    def views() -> list[Any]:
        return [copier.copy(game.observe(seat)) for seat in range(seats)]

    mover, move = int(game.player), played.pick(legal)
    # Copies, as they may well be the game's own lists.
    sample.seen.append(copier.copy(game.observe(mover)))
    sample.met.update((text, legal[text]) for text in sorted(legal.keys() - sample.met.keys()))
    sample.widest = max(sample.widest, len(legal))
    has_room = len(sample.played) * seats < _WATCHED_VIEWS
    before = views() if has_room and len(played.played) < _WATCHED_IN_A_GAME else None
    played.play(move)
    if before and game.scores() is None:
        sample.movers.append(mover)
        sample.played.append(move)
        sample.before.append(before)
        sample.after.append(views())
    return True


def _infer(rules: Rules, sample: _Sample) -> dict[str, Any]:
    first = RandomGame(rules, 0)
    with first.blamed():
        declared = {text_of(x): x for x in getattr(first.game, "all_moves", list)()}
    met = sample.met | declared
    texts = sorted(met, key=lambda text: (len(text), text))
    moves = [met[text] for text in texts[:: len(texts) // _MOST_SURVEYED_MOVES + 1]]
    survey = MoveSurvey(moves)
    schema = schema_of(sample.seen, Where(survey, rules.seats))
    write = writer_for(schema, inputs := Inputs())

    count = min(len(sample.played), _MOST_WATCHED_INPUTS // (inputs.size + 1) // rules.seats)
    shape = count, rules.seats, inputs.size + 1  # with one more input, which is blank
    before, after = (_encoded(x[:count], write, shape) for x in (sample.before, sample.after))
    movers, grid = np.array(sample.movers[:count], np.int64), Grid.among(inputs.boards)
    played = []
    if grid:
        has_changed = (before != after)[np.arange(count), movers]
        cells = has_changed[:, grid.planes(inputs.size)].any(axis=-1)
        played = list(zip(sample.played, cells, strict=False))
    parts = parts_schema(survey, moves, inputs, grid, played)
    is_named = any(role["type"] in ("cell", "line") for role in parts["roles"])
    if grid and not is_named and grid.box.rows * grid.box.columns < _SMALLEST_UNNAMED_GRID:
        grid = None
    read = {place for role in parts["roles"] for own in role.get("reads", ()) for place in own}

    slots = _slots(first.game, sample.widest, len(met), bool(declared))
    return {
        "seats": rules.seats,
        "observation": schema,
        "moves": texts if len(texts) <= min(slots, _FEWEST_SLOTS) else [],
        "actions": slots,
        "examples": [str(met[text]) for text in texts[:: -(-len(texts) // _EXAMPLES)]],
        "parts": parts,
        "has_grid": bool(grid),
        "sides": sides_of(inputs, grid, read, before, after, movers),
        "widest": sample.widest,
    }


def _encoded(views: list[list[Any]], write: Writer, shape: tuple[int, int, int]) -> np.ndarray:
    sheet = Sheet()
    for view in (view for by_seat in views for view in by_seat):
        write(view, sheet)
        sheet.end_row()
    return sheet.rows(shape[-1]).reshape(shape)


def _slots(game: Any, widest: int, different: int, are_all_known: bool) -> int:
    """Choose how many legal moves a position may have. An empty slot costs next to nothing."""
    if (most := getattr(game, "most_moves", None)) is not None:
        if most not in range(widest, MAX_ACTIONS + 1):
            raise GameError(
                f"The game's `most_moves` is {brief(most)}. It should be from {widest:,}, which "
                f"random games showed, to {MAX_ACTIONS:,}."
            )
        return int(most)
    # Where the same moves keep coming up, few others are left to be legal beside them.
    needed = min(_SLOTS_A_MOVE_MET * widest, widest + different // 2 + different // 4)
    roomy = min(-(-needed // _FEWEST_SLOTS) * _FEWEST_SLOTS, MAX_ACTIONS)
    return min(roomy, different) if are_all_known else roomy
