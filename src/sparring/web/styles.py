"""Finding out how to show a game: whose its pieces are, and which cells its moves name.

No game has to declare these. Random games show them: the right reading of a move names cells that
change, and a seat's pieces are those that appear when it moves.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import Any, NamedTuple

from sparring.games.plain.inference import is_place
from sparring.games.protocol import Games, random_legal, restarts
from sparring.games.scenes import Grid, ways_in
from sparring.runtime.seeds import stream
from sparring.web.boards import BLANK, BoardStyle
from sparring.web.panels import PanelLayout, Part, is_described
from sparring.web.readings import READINGS, Cell, Move, Reading, cells_with, steps_of
from sparring.web.words import label_of

_MOVES, _FEWEST_HITS, _LEAST_SHARE, _MOST_VIEWERS = 240, 4, 0.9, 8
_BLANK_IF_COMMONEST = {"0", "-1", "-", "_", "no", "empty", "none"}
_CROWN = "★"  # on the rarer of a seat's two kinds of piece, where they have no labels


class Styles(NamedTuple):
    by_title: dict[str, BoardStyle]
    uses_planes: bool
    logs: frozenset[str]  # lists of rows that grow, and so only look like boards


class _Sample(NamedTuple):
    """One move, as one seat saw it on one board."""

    viewer: int
    move: Move
    before: Grid
    after: Grid
    changed: set[Cell]


@dataclass
class _Board:
    samples: list[_Sample] = field(default_factory=list)
    are_planes: bool = False
    clicked: set[str] = field(default_factory=set)  # the forms of moves whose clicks the game gives
    is_clicked_by_place: bool = False


def learn_styles(games: Games) -> Styles:
    """Play a batch of one game at random. It also shows any fault in the game's view at once."""
    boards = _watch(games)
    logs = frozenset(title for title, board in boards.items() if _is_a_log(title, board))
    boards = {title: board for title, board in boards.items() if title not in logs}
    styles = {title: _style_of(board, games.spec.seats) for title, board in boards.items()}
    # Planes have no labels to show, so they serve only as pieces that can be clicked.
    are_planes = any(board.are_planes for board in boards.values())
    return Styles(
        styles, are_planes and all(x.readings and x.pieces for x in styles.values()), logs
    )


def _is_a_log(title: str, board: _Board) -> bool:
    grown = [x for x in board.samples if len(x.after.cells) > len(x.before.cells)]
    is_named = "board" in title.lower() or any(x.after.layout is not None for x in grown)
    return bool(grown) and not (is_named or any(x.changed for x in grown))


def _watch(games: Games) -> dict[str, _Board]:
    rng, turn, boards = stream(0, "boards"), games.turn, defaultdict[str, _Board](_Board)
    for _ in restarts(games, rng, _MOVES):
        seat, actions = int(turn.player[0]), random_legal(rng, turn.mask)
        move = Move(int(actions[0]), games.move_name(0, actions[0]), seat)
        viewers = sorted({seat, *range(min(turn.seats[0], _MOST_VIEWERS))})
        if (scene := games.scene(0, seat)).picture is not None:
            break
        viewers = viewers if PanelLayout(scene, uses_planes=True).grids else []
        earlier = [_grids(games, viewer) for viewer in viewers]
        games.step(actions)
        for viewer, grids in zip(viewers, earlier, strict=True):
            for title, after in _grids(games, viewer).items():
                if before := grids.get(title):
                    sample = _Sample(viewer, move, before, after, _changed_cells(before, after))
                    boards[title].is_clicked_by_place |= _is_by_place(scene.clicks.get(move.action))
                    boards[title].samples.append(sample)
                    boards[title].are_planes = scene.planes is not None
                    boards[title].clicked |= {move.form} if move.action in scene.clicks else set()
    return boards


def _is_by_place(clicks: list[Any] | None) -> bool:
    return bool(clicks and all(map(is_place, ways_in(clicks)[0])))


def _grids(games: Games, seat: int) -> dict[str, Grid]:
    return PanelLayout(games.scene(0, seat), uses_planes=True).grids


def _changed_cells(before: Grid, after: Grid) -> set[Cell]:
    return {
        (r, c)
        for r, rows in enumerate(zip(before.cells, after.cells, strict=False))
        for c, (old, new) in enumerate(zip(*rows, strict=False))
        if old != new
    }


def _style_of(board: _Board, seats: int) -> BoardStyle:
    samples = board.samples
    style = _with_readings(
        [x for x in samples if x.viewer == x.move.seat and x.move.form not in board.clicked]
    )
    cells = [value for sample in samples for row in sample.after.cells for value in row]
    if any(map(is_described, cells)):
        owners = {x.get("owner") for x in cells if is_described(x)}
        style = replace(style, look="stones", own={n: n for n in range(seats) if n in owners})
    else:
        style = _with_pieces(style, board, Counter(map(label_of, cells)), seats)
    openings = {x.viewer: x.before for x in reversed(samples)}
    turned = (seat for seat, grid in openings.items() if _begins_at_the_top(style, grid, seat))
    return replace(style, turned=frozenset(turned), is_clicked_by_place=board.is_clicked_by_place)


def _with_readings(samples: list[_Sample]) -> BoardStyle:
    by_form = defaultdict(list)
    for sample in samples:
        by_form[sample.move.form].append(sample)
    readings = {form: found for form, own in by_form.items() if (found := _best_reading(own))}
    drops_along = next((x.drops_along for x in readings.values()), None)
    readings = {form: x for form, x in readings.items() if x.drops_along == drops_along}
    if drops_along is None:
        return BoardStyle(readings=readings)
    landings = (_landing(readings[x.move.form], x) for x in samples if x.move.form in readings)
    cells = samples[0].before.cells
    middle = (len(cells[0] if drops_along else cells) - 1) / 2
    is_upside_down = fmean(cell[drops_along] for cell in landings if cell) < middle
    return BoardStyle(
        "drop", readings=readings, drops_along=drops_along, is_upside_down=is_upside_down
    )


def _with_pieces(style: BoardStyle, board: _Board, labels: Counter[str], seats: int) -> BoardStyle:
    commonest = labels.most_common(1)[0][0]
    blank = commonest if board.are_planes or commonest.lower() in _BLANK_IF_COMMONEST else ""
    kinds = [label for label, _ in labels.most_common() if label not in {*BLANK, blank}]
    owned = _owned_labels(board.samples, kinds) if seats > 1 else {}
    first = next(iter(owned.values()), {})
    order = sorted(first, key=lambda seat: (_usual_place(first[seat][0]), seat))
    own = {seat: piece for piece, seat in enumerate(order)}
    pieces = {viewer: _drawn(by_seat, own, board.are_planes) for viewer, by_seat in owned.items()}
    if len(order) < 2 or (board.are_planes and any(len(x) < len(kinds) for x in pieces.values())):
        ordered = sorted(kinds, key=lambda label: (_usual_place(label), label))
        plain = {label: {"text": "", "piece": piece} for piece, label in enumerate(ordered)}
        own, pieces = {}, dict.fromkeys(range(seats), plain) if 0 < len(kinds) <= 2 else {}
    size = len(board.samples[0].before.cells), len(board.samples[0].before.cells[0])
    are_marks = len(kinds) == 2 and (size == (3, 3) or {x.upper() for x in kinds} == {"X", "O"})
    look = "letters" if not pieces else "marks" if are_marks else "stones"
    look = style.look if style.drops_along is not None else look
    return replace(style, look=look, blank=blank, pieces=pieces, own=own)


def _owned_labels(samples: list[_Sample], kinds: list[str]) -> dict[int, dict[int, list[str]]]:
    """Return, for each seat that looks, the labels of each seat's pieces from the commonest."""
    movers = defaultdict[tuple[int, str], Counter[int]](Counter)
    for sample in samples:
        for r, c in sample.changed:
            movers[sample.viewer, label_of(sample.after.cells[r][c])][sample.move.seat] += 1
    owned = defaultdict[int, dict[int, list[str]]](dict)
    for (viewer, label), counts in sorted(movers.items(), key=lambda x: (x[0][0], -x[1].total())):
        ((seat, count),) = counts.most_common(1)
        if label in kinds and count >= _LEAST_SHARE * counts.total():
            owned[viewer].setdefault(seat, []).append(label)
    return owned


def _drawn(by_seat: dict[int, list[str]], own: dict[int, int], are_planes: bool) -> dict[str, Part]:
    """A seat's commonest piece needs no text, unless it has many kinds."""
    drawn = {}
    for seat, labels in by_seat.items():
        if are_planes and len(labels) > 2:
            return {}
        for number, label in enumerate(labels):
            text = "" if not number and len(labels) <= 2 else _CROWN if are_planes else label
            drawn[label] = {"text": text, "piece": own.get(seat, seat)}
    return drawn


def _usual_place(label: str) -> int:
    """Put X, black and red first, and O, white and yellow second, as they are drawn."""
    initial = label[:1].lower()
    is_letter = len(label) == 1 and initial not in "xo"  # which is no colour
    return 0 if is_letter else -1 if initial in "xbr" else 1 if initial in "owy" else 0


def _begins_at_the_top(style: BoardStyle, grid: Grid, seat: int) -> bool:
    cells = style.contents("", grid, seat)
    rows = {row: x["piece"] for (row, _), x in cells.items() if "piece" in x}
    own = [row for (row, _), x in cells.items() if x.get("piece", -1) == style.own.get(seat)]
    has_rival = len(set(rows.values())) > 1
    return bool(own) and has_rival and fmean(own) < (len(grid.cells) - 1) / 3


def _best_reading(samples: list[_Sample]) -> Reading | None:
    readings = [*READINGS, steps_of(_stepping_pieces(samples))]
    hits = [sum(_landing(reading, x) is not None for x in samples) for reading in readings]
    is_sure = max(hits) >= max(_FEWEST_HITS, _LEAST_SHARE * len(samples))
    return readings[hits.index(max(hits))] if is_sure else None


def _stepping_pieces(samples: list[_Sample]) -> dict[int, str]:
    """Return, for each seat, the label that most often left a cell and was alone on the board."""
    counts = Counter(
        (x.move.seat, label)
        for x in samples
        for label in {label_of(x.before.cells[r][c]) for r, c in x.changed}
        if len(cells_with(label, x.before)) == 1
    )
    return dict(reversed([pair for pair, _ in counts.most_common()]))


def _landing(reading: Reading, sample: _Sample) -> Cell | None:
    """Return the last cell that the move names, if all that it names have changed."""
    if not (path := reading.path(sample.move, sample.before)):
        return None
    if (axis := reading.drops_along) is None:
        return path[-1] if sample.changed.issuperset(path) else None
    in_line = [cell for cell in sample.changed if cell[1 - axis] == path[0][1 - axis]]
    return in_line[0] if len(in_line) == 1 else None
