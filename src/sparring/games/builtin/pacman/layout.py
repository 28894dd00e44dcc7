"""Reading `.lay` files."""

from dataclasses import dataclass
from pathlib import Path

from sparring.runtime.errors import SparringError, did_you_mean
from sparring.storage.files import read_text

MAX_SIDE = 128
MAX_GHOSTS = 32
BUILT_IN_LAYOUTS = {path.stem: path for path in sorted(Path(__file__).parent.glob("layouts/*.lay"))}

_GHOST_RANK = {"G": 1, "1": 1, "2": 2, "3": 3, "4": 4}
_CHARACTERS = {*"%.oP ", *_GHOST_RANK}

Cell = tuple[int, int]


@dataclass(frozen=True)
class Layout:
    """A checked board. Cells are (x, y), with the origin at the bottom left."""

    rows: tuple[str, ...]  # top row first

    @property
    def size(self) -> Cell:
        return len(self.rows[0]), len(self.rows)

    @property
    def text(self) -> str:
        return "".join(row + "\n" for row in self.rows)

    def at(self, x: int, y: int) -> str:
        return self.rows[-1 - y][x]

    def cells(self, characters: str) -> list[Cell]:
        """Return the cells of these kinds, ordered by x and then y."""
        width, height = self.size
        return [(x, y) for x in range(width) for y in range(height) if self.at(x, y) in characters]

    def ghosts(self) -> list[Cell]:
        return sorted(self.cells("".join(_GHOST_RANK)), key=lambda c: _GHOST_RANK[self.at(*c)])


def load_layout(name: str, folder: Path = Path()) -> Layout:
    """Load a built-in layout by its name, a path from `folder`, or the rows themselves."""
    if "\n" in name:
        return parse_layout(name, "game.layout")
    path = BUILT_IN_LAYOUTS.get(name) or folder / Path(name).expanduser()
    if not path.exists():
        path = BUILT_IN_LAYOUTS.get(name.removesuffix(".lay"), path)
    if not path.exists():
        raise SparringError(
            f"game.layout = {name!r} is neither a file nor one of {', '.join(BUILT_IN_LAYOUTS)}."
            + did_you_mean(name, BUILT_IN_LAYOUTS)
        )
    return parse_layout(read_text(path), str(path))


def parse_layout(text: str, source: str) -> Layout:
    lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    if not lines:
        raise SparringError(f"{source} is empty.")
    rows = [line.strip() for _, line in lines]
    width, height = len(rows[0]), len(rows)
    if max(width, height) > MAX_SIDE:
        raise SparringError(f"{source} is {width}x{height}; the limit is {MAX_SIDE} a side.")

    def fault(row: int, column: int, problem: str) -> SparringError:
        number, line = lines[row]
        column += len(line) - len(line.lstrip())  # as an editor counts it
        return SparringError(f"{source}, row {number}, column {column + 1}: {problem}.")

    pacmen = 0
    for r, row in enumerate(rows):
        for c, character in enumerate(row):
            if character not in _CHARACTERS:
                raise fault(r, c, f"unknown character {character!r}; use % . o P G 1-4 or space")
            if c >= width:
                if character not in "% ":
                    raise fault(r, c, f"{character!r} lies past the first row's width of {width}")
            elif character != "%" and (r in (0, height - 1) or c in (0, width - 1)):
                raise fault(r, c, f"a gap in the border; expected % but found {character!r}")
            pacmen += character == "P"
            if pacmen > 1:
                raise fault(r, c, "a second P; there is only one Pacman")
        if len(row) < width:
            raise fault(r, len(row), f"this row is short: {len(row)} cells, the first has {width}")

    layout = Layout(tuple(row[:width] for row in rows))
    if not pacmen:
        raise SparringError(f"{source} has no P to show where Pacman starts.")
    if not layout.cells("."):
        raise SparringError(f"{source} has no dots, so it can never be won.")
    ghosts = layout.ghosts()
    if len(ghosts) > MAX_GHOSTS:
        raise SparringError(f"{source} has {len(ghosts)} ghosts; the limit is {MAX_GHOSTS}.")
    for x, y in ghosts:
        if all(layout.at(x + dx, y + dy) == "%" for dx, dy in [(1, 0), (-1, 0), (0, 1), (0, -1)]):
            raise fault(height - 1 - y, x, "this ghost is walled in and cannot move")
    return layout
