"""From random games of a plain game to the encoding that suits it."""

import json
import zlib
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from sparring.games.plain.card_survey import beside_the_cards, cards_schema, find_deck
from sparring.games.plain.copies import copier_for
from sparring.games.plain.encoding import Encoding, encoding_from
from sparring.games.plain.inference import Where, schema_of
from sparring.games.plain.layout import Grid
from sparring.games.plain.move_survey import MoveSurvey
from sparring.games.plain.parts import Parts
from sparring.games.plain.probing import RandomGame, require_readable
from sparring.games.plain.reading import why_unfit
from sparring.games.plain.roles import parts_schema
from sparring.games.plain.rules import Rules
from sparring.games.plain.sheet import Sheet
from sparring.games.plain.sides import sides_of
from sparring.games.plain.values import exact_text, name_of, text_of
from sparring.games.plain.writers import MAX_INPUTS, Inputs, Writer, writer_for
from sparring.games.spaces import MAX_ACTIONS
from sparring.runtime.errors import GameError, brief
from sparring.runtime.memory import collector_paused

_GAMES, _MOVES, _LONGEST_GAME = 200, 4000, 500
_MOST_LISTED = 400_000  # legal moves in all, which bounds the time that a wide game takes
_LETTERS_A_MOVE = 24  # one with a longer text counts as several
_MOVES_AT_A_GLANCE, _PROLONGED_GAMES, _PROLONGED_MOVES = 200, 4, 100
# Moves that are watched from every seat: the first of many games, in which most things happen.
_WATCHED_VIEWS, _WATCHED_IN_A_GAME, _MOST_WATCHED_INPUTS = 1200, 60, 4_000_000
_FEWEST_SLOTS, _SLOTS_A_MOVE_MET = 256, 4
_MOST_SURVEYED_MOVES, _EXAMPLES, _FIRST_POSITIONS = 6000, 3, 4
_SMALLEST_UNNAMED_GRID = 36  # cells. A smaller one that no move names is only a table.


@dataclass
class _Sample:
    seen: list[Any] = field(default_factory=list)  # by the mover
    met: dict[str, Any] = field(default_factory=dict)  # the legal moves, by their texts
    widest: int = 0
    listed: int = 0  # legal moves, over all the positions
    scores: list[Any] = field(default_factory=list)
    # For each watched move: who made it, what it was, and each seat's view before and after.
    movers: list[int] = field(default_factory=list)
    played: list[Any] = field(default_factory=list)
    before: list[list[Any]] = field(default_factory=list)
    after: list[list[Any]] = field(default_factory=list)


def encoding_for(rules: Rules, stored: str = "") -> Encoding:
    """Return a policy's `stored` encoding if it can read the game, or without one infer it."""
    if not stored and "encoding" not in rules.findings:
        require_few_enough_inputs(rules)
        with rules.watched(), collector_paused():
            rules.findings["encoding"] = json.dumps(_infer(rules, _sample(rules, _MOVES)))
    encoding = encoding_from(stored or rules.findings["encoding"])
    if encoding.text != rules.findings.get("encoding") and (
        reason := why_cannot_read(rules, encoding)
    ):
        raise GameError(
            f"The policy was made for another game, and cannot read this one: {reason}."
        )
    return encoding


def require_few_enough_inputs(rules: Rules) -> None:
    """Refuse a huge observation from its first moves, before any long work on the game."""
    played, seen = RandomGame(rules, 0), list[Any]()
    with rules.watched(), played.blamed():
        while len(seen) < _FIRST_POSITIONS and (legal := played.legal()):
            require_readable(view := played.game.observe(played.game.player), "observe()")
            if not seen and len(text_of(view)) < MAX_INPUTS // 2:
                return
            seen.append(copier_for(played.game, 0).copy_again(view))
            played.play(played.pick(legal))
    if seen:
        writer_for(schema_of(seen, Where(MoveSurvey([]), rules.seats)), Inputs())


def why_cannot_read(rules: Rules, encoding: Encoding) -> str:
    if encoding.seats != rules.seats:
        return f"it has {rules.seats} players, and not {encoding.seats}"
    if encoding.text not in (reasons := rules.findings.setdefault("reasons", {})):
        glance = _glance(rules)
        reasons[encoding.text] = why_unfit(encoding, glance.seen, list(glance.met.values()))
    return reasons[encoding.text]


def version_of(rules: Rules) -> int:
    """Return a checksum of some random games, which an edit to the rules is likely to change."""
    if "version" not in rules.findings:
        glance = _glance(rules)
        text = text_of([glance.seen, sorted(glance.met), glance.scores])
        rules.findings["version"] = zlib.crc32(text.encode(errors="replace"))
    return rules.findings["version"]


def _glance(rules: Rules) -> _Sample:
    """Return the first of the games that its encoding would be inferred from."""
    if "glance" not in rules.findings:
        with rules.watched():
            rules.findings["glance"] = _sample(rules, _MOVES_AT_A_GLANCE, watches=False)
    return rules.findings["glance"]


def _sample(rules: Rules, moves: int, watches: bool = True) -> _Sample:
    """Play whole games, until there have been about this many moves."""
    sample, most_listed = _Sample(), _MOST_LISTED * moves // _MOVES
    for seed in range(_GAMES):
        played = RandomGame(rules, seed)
        with played.blamed():
            for _ in range(_LONGEST_GAME):
                if sample.listed > 2 * most_listed or not _play_one(played, sample, watches):
                    break
            if not played.played:
                raise GameError("The game is over before its first move: scores() is not None.")
            sample.scores.append(text_of(played.game.scores()))
        if len(sample.seen) >= moves or sample.listed > most_listed:
            break
    return sample


def _play_one(played: RandomGame, sample: _Sample, watches: bool) -> bool:
    if not (legal := played.legal()):
        return False
    game, seats = played.game, played.rules.seats
    copier = copier_for(game, 0)

    def kept(value: Any) -> Any:
        """Return a copy, as it may well be the game's own list, or hold one of its pieces."""
        return copier.copy_again(value)

    def views() -> list[Any]:
        return [kept(game.observe(seat)) for seat in range(seats)]

    mover, move = int(game.player), played.pick(legal)
    require_readable(seen := game.observe(mover), "observe()")
    sample.seen.append(kept(seen))
    for text in sorted(text for text in legal if text not in sample.met):
        require_readable(legal[text], "move")
        sample.met[text] = kept(legal[text])
    sample.widest = max(sample.widest, len(legal))
    sample.listed += sum(1 + len(text) // _LETTERS_A_MOVE for text in legal)
    has_room = watches and len(sample.played) * seats < _WATCHED_VIEWS
    before = None
    if has_room and len(played.played) < _WATCHED_IN_A_GAME:
        before = sample.after[-1] if played.played else views()
    as_it_was = kept(move)
    played.play(move)
    if before and game.scores() is None:
        sample.movers.append(mover)
        sample.played.append(as_it_was)
        sample.before.append(before)
        sample.after.append(views())
    return True


def _widest_when_prolonged(rules: Rules) -> int:
    """Return the most legal moves in games that avoid an early end."""
    widest = 0
    for seed in range(_PROLONGED_GAMES):
        played = RandomGame(rules, seed, prolongs=True)
        with played.blamed():
            while len(played.played) < _PROLONGED_MOVES and (legal := played.legal()):
                widest = max(widest, len(legal))
                played.play(played.pick(legal))
    return widest


def _has_lookalikes(moves: list[Any]) -> bool:
    """Return whether any two of these different moves compare as equal."""
    return len(set(map(text_of, moves))) < len(moves)


def _infer(rules: Rules, sample: _Sample) -> dict[str, Any]:
    first = RandomGame(rules, 0)
    with first.blamed():
        declared = {exact_text(x): x for x in getattr(first.game, "all_moves", list)()}
    met = sample.met | declared
    texts = sorted(met, key=lambda text: (len(text), text))
    moves = [met[text] for text in texts[:: len(texts) // _MOST_SURVEYED_MOVES + 1]]
    survey = MoveSurvey(moves)
    views = [seen[mover] for seen, mover in zip(sample.before, sample.movers, strict=True)]
    deck = find_deck(moves, list(zip(sample.played, views, strict=True))) if rules.hides else None
    where = Where(survey, rules.seats)
    where = where._replace(as_cards=partial(cards_schema, deck)) if deck else where
    schema = schema_of(sample.seen, where)
    write = writer_for(schema, inputs := Inputs())
    deck = deck if inputs.cards else None

    count = min(len(sample.played), _MOST_WATCHED_INPUTS // (inputs.size + 1) // rules.seats)
    shape = count, rules.seats, inputs.size + 1  # with one more input, which is blank
    before, after = (_encoded(x[:count], write, shape) for x in (sample.before, sample.after))
    movers, grid = np.array(sample.movers[:count], np.int64), Grid.among(inputs.boards)
    played = []
    if grid:
        has_changed = (before != after)[np.arange(count), movers]
        cells = has_changed[:, grid.planes(inputs.size)].any(axis=-1)
        played = list(zip(sample.played, cells, strict=False))
    parts = parts_schema(survey, moves, inputs, grid, played, deck)
    is_named = any(role["type"] in ("cell", "line") for role in parts["roles"])
    if grid and not is_named and grid.box.rows * grid.box.columns < _SMALLEST_UNNAMED_GRID:
        grid = None
    read = {place for role in parts["roles"] for own in role.get("reads", ()) for place in own}

    slots = _slots(first.game, sample.widest, len(met), bool(declared))
    # Where random games are short, careful ones may get much further.
    is_short = len(sample.seen) < _MOVES and sample.listed <= _MOST_LISTED
    if is_short and (widest := _widest_when_prolonged(rules)) > slots:
        slots = _slots(first.game, widest, len(met) + widest, bool(declared))
    return {
        "seats": rules.seats,
        "observation": schema,
        "moves": texts if len(texts) <= min(slots, _FEWEST_SLOTS) else [],
        "actions": slots,
        "examples": [name_of(met[text]) for text in texts[:: -(-len(texts) // _EXAMPLES)]],
        "parts": parts,
        "has_grid": bool(grid),
        "sides": sides_of(inputs, grid, read, before, after, movers),
        "widest": sample.widest,
        "has_lookalikes": _has_lookalikes(moves),
    } | (beside_the_cards(deck, inputs, Parts(parts), moves) if deck else {})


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
