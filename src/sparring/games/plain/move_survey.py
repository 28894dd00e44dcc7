"""What the moves of random games are made of, before anything is known of the observation."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from itertools import pairwise
from typing import Any

from sparring.games.plain.records import Record, fields_of, is_whole, kind_of, records_in
from sparring.games.plain.values import form_of, text_of

Span = tuple[int, int]
"""The lowest and the highest of some whole numbers."""

_SMALLEST_SIDE = 3


class MoveSurvey:
    def __init__(self, moves: Collection[Any]) -> None:
        """`moves` are all the different ones that were met."""
        kinds = list(map(kind_of, moves))
        self.kinds = sorted(set(kinds))
        lengths: dict[str, set[int]] = defaultdict(set)
        for kind, move in zip(kinds, moves, strict=True):
            _note_lengths(move, kind, lengths)
        self.repeated = sorted(path for path, own in lengths.items() if len(own) > 1)
        distinct: dict[str, dict[Any, Record]] = defaultdict(dict)
        for kind, move in zip(kinds, moves, strict=True):
            for path, record in records_in(move, kind, self.repeated):
                distinct[path].setdefault(tuple(record.items()), record)
        self.records = {path: list(own.values()) for path, own in distinct.items()}
        # For each path, the values that each of its fields took.
        self.values: dict[str, dict[str, set[Any]]] = {path: defaultdict(set) for path in distinct}
        for path, records in self.records.items():
            for name, value in (field for record in records for field in record.items()):
                self.values[path][name].add(value)
        every = [values for fields in self.values.values() for values in fields.values()]
        self._texts = [texts_in(values) for values in every]
        self._spans = list(filter(None, map(span_of, every)))

    def whole_pairs(self, path: str) -> Iterator[tuple[list[str], Span, Span]]:
        """Yield the neighbouring fields that hold only whole numbers, with their spans."""
        for (one, ours), (other, theirs) in pairwise(self.values[path].items()):
            if (first := span_of(ours)) and (second := span_of(theirs)):
                yield [one, other], first, second

    def names_places_in(self, rows: Span, columns: Span) -> bool:
        """Return whether some moves hold pairs of numbers that cover about this area."""

        def is_near(ours: Span, theirs: Span) -> bool:
            gap = max(abs(ours[0] - theirs[0]), abs(ours[1] - theirs[1]))
            return gap <= max((theirs[1] - theirs[0]) // 4, 1)

        if min(rows[1] - rows[0], columns[1] - columns[0]) + 1 < _SMALLEST_SIDE:
            return False
        pairs = (pair for path in self.values for pair in self.whole_pairs(path))
        return any(is_near(rows, first) and is_near(columns, second) for _, first, second in pairs)

    def names_items_of(self, length: int) -> bool:
        """Return whether some number in a move may be an index into a list of this length."""
        fits = (
            low >= 0 and length / 2 < high - low + 1 and high <= length for low, high in self._spans
        )
        return any(fits) or self.names_keys(set(map(str, range(length))))

    def names_keys(self, keys: Collection[str]) -> bool:
        return any(are_keys(texts, keys) for texts in self._texts)


def are_keys(texts: set[str], keys: Collection[str]) -> bool:
    """Return whether the values of a field look like the keys of something, both given as texts."""
    shared = len(texts.intersection(keys))
    return shared >= max(2, 0.75 * len(texts), 0.5 * len(keys))


def texts_in(values: Iterable[Any]) -> set[str]:
    return {text_of(value) for value in values if value is not None}


def span_of(values: Collection[Any]) -> Span | None:
    return (int(min(values)), int(max(values))) if all(map(is_whole, values)) else None


def _note_lengths(value: Any, path: str, lengths: dict[str, set[int]]) -> None:
    """Note those of its lists that hold only records. A list of single values is one record."""
    fields = fields_of(value) or []
    nested = [(name, item) for name, item in fields if fields_of(item) is not None]
    if form_of(value) == "list" and len(nested) == len(fields):
        lengths[path].add(len(fields))
    for name, item in nested:
        _note_lengths(item, f"{path}.{name}", lengths)
