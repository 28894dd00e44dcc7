"""One position as one seat sees it, in the form that its page draws."""

import numpy as np

from sparring.games.protocol import Games
from sparring.web.boards import BoardStyle, Styles, changed_cells
from sparring.web.panels import PanelLayout, Part
from sparring.web.readings import Cell, Move

Marks = dict[str, set[Cell]]
"""Some cells of each board."""

_UNKNOWN_BOARD = BoardStyle()


class Sight:
    """It asks the game only for this seat's scene, and for the moves if they are this seat's."""

    def __init__(self, games: Games, seat: int, styles: Styles) -> None:
        self._seat, self._styles = seat, styles.by_title
        self._layout = PanelLayout(games.scene(0, seat), styles.uses_planes)
        self.text = self._layout.text
        legal = np.flatnonzero(games.turn.mask[0] & (games.turn.player[0] == seat)).tolist()
        self.moves = [self._move(games, action) for action in legal]

    def parts(self, marks: Marks) -> list[Part]:
        return [self._filled(part, marks) for part in self._layout.parts]

    def own_piece(self) -> Part | None:
        """Return the piece that this seat plays, if a board shows that."""
        for style in map(self._style, self._layout.grids):
            if self._seat in style.own:
                return {"look": style.look, "piece": style.own[self._seat]}
        return None

    def changes_since(self, earlier: "Sight", move: Move | None) -> Marks:
        """Return the cells that have changed: only those that it names, if the move is known."""
        marks, old = {}, earlier._layout.grids
        for title, grid in self._layout.grids.items():
            if title in old and (changed := changed_cells(old[title], grid)):
                style = self._style(title)
                named = set(map(style.target, style.path(move, grid) if move else []))
                marks[title] = {cell for cell in changed if style.target(cell) in named} or changed
        return marks

    def name_of(self, move: Move) -> str:
        """Return its own name, unless it is a drop: few people count columns from 0."""
        for title, grid in self._layout.grids.items():
            style = self._style(title)
            if style.drops_along is not None and (path := style.path(move, grid)):
                return f"column {path[0][1 - style.drops_along] + 1}"
        return move.name

    def _style(self, title: str) -> BoardStyle:
        return self._styles.get(title, _UNKNOWN_BOARD)

    def _move(self, games: Games, action: int) -> Part:
        """Its `path` is what to click for it, in order. Without one, it is only a button."""
        move = Move(action, games.move_name(0, action))
        paths = [[card]] if (card := self._layout.card_of.get(action)) else []
        for title, grid in self._layout.grids.items():
            style = self._style(title)
            paths.append([f"{title} {style.target(cell)}" for cell in style.path(move, grid)])
        name = games.announcement(0, action, self._seat) or self.name_of(move)
        return {"action": action, "name": name, "path": next(filter(None, paths), [])}

    def _filled(self, part: Part, marks: Marks) -> Part:
        if part["kind"] == "section":
            return part | {"parts": [self._filled(inner, marks) for inner in part["parts"]]}
        if part["kind"] != "board":
            return part
        title = part["board"]
        grid, style, marked = self._layout.grids[title], self._style(title), marks.get(title, ())

        def filled(cell: Cell) -> Part:
            content = style.content(grid.cells[cell[0]][cell[1]])
            return content | {"target": f"{title} {style.target(cell)}", "isMarked": cell in marked}

        rows = [list(map(filled, row)) for row in style.shown_order(grid)]
        return part | {"look": style.look, "rows": rows}
