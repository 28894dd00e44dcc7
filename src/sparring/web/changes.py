"""What changed in a seat's own view, in words, for a game that does not tell of its moves."""

import re
from collections import Counter
from collections.abc import Iterator

from sparring.web.panels import Part

_MOST_TOLD, _LONGEST_VALUE = 5, 80
_WORD = re.compile(r"[A-Za-z][a-z]*[aeiu][a-z]+")  # which a row of a board has none of

Fact = str | Counter[str]
"""A value, or some cards."""


def changes_between(before: list[Part], after: list[Part]) -> list[str]:
    """Boards are left out, as their cells are marked."""
    old, told = dict(_facts(before, "")), []
    for title, new in _facts(after, ""):
        if (was := old.get(title)) == new:
            continue
        if isinstance(new, Counter):
            was = was if isinstance(was, Counter) else Counter()
            moved = {"+": new - was, "\N{MINUS SIGN}": was - new}
            change = ", ".join(
                f"{sign}{x}" for sign, cards in moved.items() for x in cards.elements()
            )
        elif "\n" in new:
            lines = [line.strip() for line in new.splitlines() if line not in str(was).splitlines()]
            change = " ".join(lines) if len(lines) == 1 and _WORD.search(lines[0]) else ""
        else:
            change = f"{was} → {new}" if title and isinstance(was, str) else new
        if change and len(change) <= _LONGEST_VALUE:
            told.append(f"{title}: {change}." if title else change)
    more = len(told) - _MOST_TOLD
    return told if more <= 1 else [*told[:_MOST_TOLD], f"And {more} more changes."]


def _facts(parts: list[Part], within: str) -> Iterator[tuple[str, Fact]]:
    def titled(title: str) -> str:
        return ", ".join(filter(None, (within, title)))

    for part in parts:
        title = titled(part.get("title", ""))
        match part["kind"]:
            case "section":
                yield from _facts(part["parts"], title)
            case "counters":
                yield from ((titled(name), value) for name, value in part["counters"])
            case "cards":
                yield title, Counter(card["text"] for card in part["cards"] if card["text"])
            case "text":
                yield title, part["text"]
