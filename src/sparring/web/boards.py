"""How to draw a game's boards, and which cells its moves name.

No game declares either. Random games show it: the right reading of a move names cells that change.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any, NamedTuple

from sparring.games.protocol import Games, random_legal, restarts
from sparring.games.scenes import Grid
from sparring.runtime.seeds import stream
from sparring.web.panels import PanelLayout, label_of
from sparring.web.readings import READINGS, Cell, Move, Reading

_MOVES, _FEWEST_HITS, _LEAST_SHARE = 240, 4, 0.9
_BLANK = {"", ".", "·"}
_BLANK_IF_COMMONEST = {"0", "-1", "-", "_", "no", "empty", "none"}


class _Sample(NamedTuple):
    seat: int
    move: Move
    before: Grid
    after: Grid
    changed: set[Cell]


@dataclass(frozen=True)
class BoardStyle:
    look: str = "letters"  # or drop, marks or stones
    blank: str = ""  # one more label of an empty cell
    pieces: tuple[str, ...] = ()  # the labels that are drawn as the first and second piece
    own: dict[int, int] = field(default_factory=dict)  # the piece that each seat sees itself play
    readings: dict[str, Reading] = field(default_factory=dict)  # by the form of a move
    drops_along: int | None = None
    is_upside_down: bool = False

    def path(self, move: Move, grid: Grid) -> list[Cell]:
        reading = self.readings.get(move.form)
        return reading.path(move, grid) if reading else []

    def target(self, cell: Cell) -> str:
        """Name what a click on a cell picks: that cell, or its whole line."""
        return (
            f"{cell[0]},{cell[1]}" if self.drops_along is None else f"{cell[1 - self.drops_along]}"
        )

    def shown_order(self, grid: Grid) -> list[list[Cell]]:
        """Return its cells as they lie on the page, where pieces drop downwards."""
        rows = [[(r, c) for c in range(len(row))] for r, row in enumerate(grid.cells)]
        rows = list(map(list, zip(*rows, strict=True))) if self.drops_along == 1 else rows
        return rows[::-1] if self.is_upside_down else rows

    def content(self, value: Any) -> dict[str, Any]:
        if (label := label_of(value)) in self.pieces:
            return {"text": label, "piece": self.pieces.index(label)}
        return {"text": "" if label in _BLANK or label == self.blank else label}


class Styles(NamedTuple):
    by_title: dict[str, BoardStyle]
    uses_planes: bool


def learn_styles(games: Games) -> Styles:
    """Play a batch of one game at random. It also shows any fault in the game's view at once."""
    by_title, are_planes = defaultdict(list), False
    for title, sample, is_planes in _samples(games):
        by_title[title].append(sample)
        are_planes |= is_planes
    styles = {title: _style_of(samples, are_planes) for title, samples in by_title.items()}
    # Planes have no labels to show, so they serve only as two kinds of piece that can be clicked.
    return Styles(styles, are_planes and all(x.readings and x.pieces for x in styles.values()))


def changed_cells(before: Grid, after: Grid) -> set[Cell]:
    return {
        (r, c)
        for r, rows in enumerate(zip(before.cells, after.cells, strict=False))
        for c, (old, new) in enumerate(zip(*rows, strict=False))
        if old != new
    }


def _samples(games: Games) -> Iterator[tuple[str, _Sample, bool]]:
    rng, turn = stream(0, "boards"), games.turn
    for _ in restarts(games, rng, _MOVES):
        seat, actions = int(turn.player[0]), random_legal(rng, turn.mask)
        scene, move = games.scene(0, seat), Move(int(actions[0]), games.move_name(0, actions[0]))
        if scene.picture is not None:
            return
        games.step(actions)
        later = PanelLayout(games.scene(0, seat), uses_planes=True).grids
        for title, before in PanelLayout(scene, uses_planes=True).grids.items():
            if after := later.get(title):
                sample = _Sample(seat, move, before, after, changed_cells(before, after))
                yield title, sample, scene.planes is not None


def _style_of(samples: list[_Sample], are_planes: bool) -> BoardStyle:
    by_form = defaultdict(list)
    for sample in samples:
        by_form[sample.move.form].append(sample)
    readings = {form: found for form, own in by_form.items() if (found := _best_reading(own))}
    drops_along = next((x.drops_along for x in readings.values()), None)
    readings = {form: x for form, x in readings.items() if x.drops_along == drops_along}
    landings = [
        (sample, cell)
        for sample in samples
        if (reading := readings.get(sample.move.form)) and (cell := _landing(reading, sample))
    ]
    labels = Counter(label_of(x) for sample in samples for row in sample.after.cells for x in row)
    commonest = labels.most_common(1)[0][0]
    blank = commonest if are_planes or commonest.lower() in _BLANK_IF_COMMONEST else ""
    placed = Counter((x.seat, label_of(x.after.cells[r][c])) for x, (r, c) in landings)
    own = {seat: label for (seat, label), _ in reversed(placed.most_common())}

    kinds = sorted(
        labels.keys() - _BLANK - {blank}, key=lambda x: (_usual_place(x), x != own.get(0), x)
    )
    pieces = tuple(kinds) if len(kinds) <= 2 else ()
    size = len(samples[0].before.cells), len(samples[0].before.cells[0])
    are_marks = size == (3, 3) or {kind.upper() for kind in kinds} == {"X", "O"}
    look = "drop" if drops_along is not None else "marks" if are_marks else "stones"
    is_upside_down = drops_along is not None and (
        fmean(cell[drops_along] for _, cell in landings) < (size[drops_along] - 1) / 2
    )
    by_seat = {seat: pieces.index(label) for seat, label in own.items() if label in pieces}
    look = look if pieces or look == "drop" else "letters"
    return BoardStyle(look, blank, pieces, by_seat, readings, drops_along, is_upside_down)


def _usual_place(label: str) -> int:
    """Put X, black and red first, and O, white and yellow second, as they are drawn."""
    initial = label[:1].lower()
    return -1 if initial in "xbr" else 1 if initial in "owy" else 0


def _best_reading(samples: list[_Sample]) -> Reading | None:
    hits = [sum(_landing(reading, x) is not None for x in samples) for reading in READINGS]
    is_sure = max(hits) >= max(_FEWEST_HITS, _LEAST_SHARE * len(samples))
    return READINGS[hits.index(max(hits))] if is_sure else None


def _landing(reading: Reading, sample: _Sample) -> Cell | None:
    """Return the last cell that the move names, if all that it names have changed."""
    if not (path := reading.path(sample.move, sample.before)):
        return None
    if (axis := reading.drops_along) is None:
        return path[-1] if sample.changed.issuperset(path) else None
    in_line = [cell for cell in sample.changed if cell[1 - axis] == path[0][1 - axis]]
    return in_line[0] if len(in_line) == 1 else None
