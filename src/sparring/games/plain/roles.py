"""Working out what each part of a move refers to: a cell of the board, or a key into what is seen.

No game declares it. Random games show it: the right reading of a move names cells that change.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, combinations, product
from typing import Any

import numpy as np
from jaxtyping import Bool

from sparring.games.plain.cards import Deck
from sparring.games.plain.layout import Box, Grid
from sparring.games.plain.move_survey import MoveSurvey, are_keys, span_of, texts_in
from sparring.games.plain.parts import LETTERS, Parts, Role, place_named, size_of
from sparring.games.plain.records import CLASS, Record, kind_of, records_in
from sparring.games.plain.values import is_number, text_of
from sparring.games.plain.writers import Container, Inputs

NOTHING = -1  # in place of an input that a part does not read

_MOST_VALUES, _MOST_PAIRS, _MOST_PAIRED_FIELDS = 256, 256, 4
_MOST_PARTS, _MOST_CELLS, _MOST_READ, _WIDEST = 4096, 1024, 192, 48
_FEW_NUMBERS, _SIZES = 16, 8
# The share of played moves in which what a reading names must change.
_LEAST_CELL_HITS, _LEAST_LINE_HITS = 0.4, 0.9

Changes = Bool[np.ndarray, "rows columns"]
Items = list[Sequence[int]]
"""The inputs of each item that a value is the key of."""
Played = list[tuple[Record, Changes]]


def parts_schema(
    survey: MoveSurvey,
    moves: Sequence[Any],
    inputs: Inputs,
    grid: Grid | None,
    played: Sequence[tuple[Any, Changes]],
    deck: Deck | None = None,
) -> dict[str, Any]:
    """`moves` are all that were met. `played` has some, each with the cells that it changed."""
    by_path: dict[str, Played] = defaultdict(list)
    for move, changes in played:
        for path, record in records_in(move, kind_of(move), survey.repeated):
            by_path[path].append((record, changes))
    containers = [*inputs.containers, *_lines_of_boards(inputs)]
    roles: list[Role] = []
    for path, fields in survey.values.items():
        on_board = _roles_on_board(survey, path, grid.box, by_path[path]) if grid else []
        others = [name for name in fields if not any(name in x["fields"] for x in on_board)]
        roles += on_board + _roles_by_value(survey, path, others, containers)
    schema: dict[str, Any] = {"kinds": survey.kinds[:_MOST_VALUES], "repeated": survey.repeated}
    schema |= {"deck": deck.stored} if deck else {}
    roles += _steps_between_cells(roles, survey, moves)
    ends = np.cumsum([size_of(role) for role in roles])
    schema["roles"] = roles[: np.searchsorted(ends, _MOST_PARTS)]
    parts = Parts(schema | {"width": 0})
    longest = max(sum(not parts.is_letter(x) for x in parts.of(move)) for move in moves)
    return schema | {"width": min(longest + LETTERS, _WIDEST)}


def _roles_on_board(survey: MoveSurvey, path: str, box: Box, played: Played) -> list[Role]:
    roles: list[Role] = []
    singles = [[name] for name, values in survey.values[path].items() if span_of(values)]
    for fields in [*(names for names, *_ in survey.whole_pairs(path)), *singles]:
        if any(name in role["fields"] for role in roles for name in fields):
            continue
        every = _values_at(fields, survey.records[path])
        own = [(values[0], changes) for r, changes in played if (values := _values_at(fields, [r]))]
        role = _cell(every, own, box) or (
            _line(every, own, box) if len(fields) == 1 else _step(every)
        )
        if role:
            roles.append(role | {"name": f"{path}.{fields[0]}", "path": path, "fields": fields})
    return roles


def _values_at(fields: Sequence[str], records: Sequence[Record]) -> list[Any]:
    complete = (record for record in records if all(name in record for name in fields))
    return [tuple(record[name] for name in fields) for record in complete]


def _cell(every: list[Any], played: list[Any], box: Box) -> Role | None:
    """Return the reading of these values that most often names a cell that changes, if any does."""
    if not played or not every or box.rows * box.columns > _MOST_CELLS:
        return None

    def hits(reading: list[list[int]]) -> float:
        places = ((place_named(values, reading), changes) for values, changes in played)
        found = (
            box.holds(r, c) and changes[r - box.top, c - box.left] for (r, c), changes in places
        )
        return sum(found) / len(played)

    reading = max(_readings(len(every[0]), box), key=hits)
    by_chance = np.mean([changes.mean() for _, changes in played])
    named = Box.around([place_named(values, reading) for values in every])
    is_too_few = len(every[0]) == 1 and len(set(every)) <= max(box.rows, box.columns)
    if hits(reading) < max(_LEAST_CELL_HITS, 2 * by_chance) or is_too_few:
        return None
    # One row and column fewer are the corners between cells, which a mirror maps otherwise.
    are_corners = (named.rows, named.columns) == (box.rows - 1, box.columns - 1)
    return {"type": "cell", "reading": reading, "box": list(named if are_corners else box)}


def _readings(numbers: int, box: Box) -> Iterator[list[list[int]]]:
    """Yield the plainest first. Numbers may count from 1, name columns first, or count upwards."""
    if numbers == 1:
        yield [[1, 0, box.top], [0, 1, box.left], [box.columns]]
        return
    for is_upward, first, (a, b) in product((False, True), (0, 1), ((1, 0), (0, 1))):
        rows = [-a, -b, box.rows - 1 + first] if is_upward else [a, b, -first]
        yield [rows, [b, a, -first]]


def _line(every: list[Any], played: list[Any], box: Box) -> Role | None:
    low, high = min(every)[0], max(every)[0]
    for axis, length in ((0, box.columns), (1, box.rows)):  # the axis along which a line runs
        if high - low + 1 != length or not played:
            continue
        hits = [changes.any(axis=axis)[int(values[0] - low)] for values, changes in played]
        by_chance = np.mean([changes.any(axis=axis).mean() for _, changes in played])
        if np.mean(hits) >= max(_LEAST_LINE_HITS, 1.5 * by_chance):
            across, fixed = [1, 0, -int(low)], [0, 0, 0]
            reading = [across, fixed, [1]] if axis else [fixed, across, [1]]
            shape = [length, 1] if axis else [1, length]
            return {"type": "line", "reading": reading, "box": [0, 0, *shape]}
    return None


def _step(every: list[Any]) -> Role | None:
    """Take two small numbers around 0 for a direction."""
    if not every or (box := Box.around(every)) != Box.reaching(-box.top) or not 1 < box.rows <= 5:
        return None
    return {"type": "offset", "reading": [[1, 0, 0], [0, 1, 0]], "box": list(box)}


def _steps_between_cells(roles: list[Role], survey: MoveSurvey, moves: Sequence[Any]) -> list[Role]:
    """Where a move names two cells, the step from one to the other is a part of it too."""
    cells = [role for role in roles if role["type"] == "cell" and "*" not in role["path"]]
    reach: dict[tuple[int, int], int] = defaultdict(int)
    for move in moves if len(cells) > 1 else ():
        named = [
            (number, place_named(values[0], role["reading"]))
            for path, record in records_in(move, kind_of(move), survey.repeated)
            for number, role in enumerate(cells)
            if role["path"] == path and (values := _values_at(role["fields"], [record]))
        ]
        if len(named) > 1:
            (one, start), (other, end) = named[:2]
            reach[one, other] = max(reach[one, other], *map(abs, np.subtract(end, start).tolist()))
    return [
        cells[other]
        | {"type": "offset", "from": cells[one]["name"], "box": list(Box.reaching(far))}
        for (one, other), far in reach.items()
    ]


def _roles_by_value(
    survey: MoveSurvey, path: str, names: list[str], containers: list[Container]
) -> list[Role]:
    roles: list[Role] = []
    reads: dict[str, dict[Any, Items]] = {}  # by field and value
    # A field that never varies, such as the word that a move begins with, says nothing new.
    varied = [name for name in names if len(survey.values[path][name]) > 1]
    for name in (name for name in names if name != CLASS or name in varied):
        values, about = (
            _with_gaps_filled(survey.values[path][name]),
            {"path": path, "fields": [name]},
        )
        reads[name] = _reads_of(values, containers)
        if len(values) <= _MOST_VALUES:
            by_text = {text_of([x]): list(chain(*items)) for x, items in reads[name].items()}
            roles.append(about | _by_values(by_text))
        numbers = sorted(filter(is_number, values))
        if len(numbers) > _FEW_NUMBERS and not any(reads[name].values()):
            edges = [float(numbers[len(numbers) * n // _SIZES]) for n in range(1, _SIZES)]
            roles.append(about | {"type": "size", "edges": edges})
    for one, other in combinations(varied, 2) if len(varied) <= _MOST_PAIRED_FIELDS else ():
        if 0 < len(met := set(_values_at([one, other], survey.records[path]))) <= _MOST_PAIRS:
            # What both name, such as one colour within one pile.
            both = {text_of((a, b)): _nested(reads[one][a], reads[other][b]) for a, b in met}
            roles.append({"path": path, "fields": [one, other]} | _by_values(both))
    return roles


def _with_gaps_filled(values: set[Any]) -> set[Any]:
    span = span_of(values)
    is_dense = span and span[1] - span[0] < min(2 * len(values), _MOST_VALUES)
    return set(range(span[0], span[1] + 1)) if span and is_dense else values


def _nested(ours: Items, theirs: Items) -> list[int]:
    """Return the inputs at which an item of one lies within an item of the other, or crosses it."""
    pairs = ((set(one), set(other)) for one, other in product(ours, theirs))
    return [x for one, other in pairs if one != other for x in sorted(one & other - {NOTHING})]


def _by_values(reads: dict[str, list[int]]) -> Role:
    """Make a role from the inputs that each value reads, by the value's text."""
    texts = sorted(reads, key=lambda text: (len(text), text))
    width = max(map(len, reads.values()))
    padded = [reads[text] + [NOTHING] * (width - len(reads[text])) for text in texts]
    return {"type": "values", "values": texts} | ({"reads": padded} if width else {})


def _reads_of(values: set[Any], containers: list[Container]) -> dict[Any, Items]:
    """Return for each value the inputs of the items that it may be the key of."""
    reads: dict[Any, Items] = {value: [] for value in values}
    texts, span, room = texts_in(values), span_of(values), _MOST_READ
    for items, is_row in containers:
        widths = set(map(len, items.values()))
        if len(widths) != 1 or (width := widths.pop()) > room:
            continue
        if span == (1, len(items)) and "0" in items:  # the moves count from 1
            items = dict(zip(map(str, range(1, len(items) + 1)), items.values(), strict=True))
        if not are_keys(texts, items):
            continue
        # Facing seats often count one row of places from opposite ends.
        mirrored = dict(zip(items, reversed(items.values()), strict=True))
        for each in (items, mirrored) if is_row and 2 * width <= room else (items,):
            room -= width
            for value, read in reads.items():
                read.append(each.get(text_of(value), [NOTHING] * width))
    return reads


def _lines_of_boards(inputs: Inputs) -> Iterator[Container]:
    """A table of counts is a board too, whose rows or columns a move may name."""
    for board in inputs.boards:
        for lines, first in zip(
            (board.places, board.places.swapaxes(0, 1)), board.origin, strict=True
        ):
            yield Container({str(n): line.ravel().tolist() for n, line in enumerate(lines, first)})
