"""One position as one seat sees it, in the form that its page draws."""

from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any, NamedTuple

import numpy as np

from sparring.games.protocol import Games, random_legal, restarts
from sparring.games.scenes import ways_in
from sparring.runtime.seeds import stream
from sparring.web.boards import BoardStyle, names_of_cells
from sparring.web.panels import PanelLayout, Part, target_named
from sparring.web.readings import Cell, Move
from sparring.web.styles import Styles
from sparring.web.words import has_own_text, label_of

Marks = dict[str, dict[Cell, str]]
"""The cells of each board that a move `changed`, or where a piece was `taken`."""

_UNKNOWN_BOARD = BoardStyle()
_MOST_FIXED_BUTTONS, _SAMPLED_MOVES = 9, 120


class Sight:
    """It asks the game only for this seat's scene, and for the moves if they are this seat's."""

    def __init__(
        self,
        games: Games,
        seat: int,
        styles: Styles,
        is_playing: bool = True,
        only: Sequence[int] | None = None,
    ) -> None:
        """With `only`, it leaves out the seat's other moves."""
        self._seat, self._styles = seat, styles.by_title
        self._reader, may_move = seat if is_playing else None, seat in games.choosers(0)
        with games.as_mover(0, seat) if may_move else nullcontext():
            self._scene = games.scene(0, seat)
            self.layout = PanelLayout(self._scene, styles.uses_planes, self._reader, styles.logs)
            self._cells = {
                title: self._style(title).contents(title, grid, seat)
                for title, grid in self.layout.grids.items()
            }
            self._targets = {target: target for target in self.layout.card_targets}
            for title, grid in reversed(self.layout.grids.items()):
                self._targets |= names_of_cells(grid, self._cells[title])
            legal = np.flatnonzero(games.turn.mask[0] & may_move).tolist()
            self.moves = [self._move(games, action) for action in only or legal]

    def parts(self, marks: Marks) -> list[Part]:
        return [self._filled(part, marks) for part in self.layout.parts]

    def piece_of(self, seat: int) -> Part | None:
        """Return the piece that a seat plays, if a board shows that."""
        for style in map(self._style, self.layout.grids):
            if seat in style.own:
                return {"look": style.look, "piece": style.own[seat]}
        return None

    def changes_since(self, earlier: "Sight", named: set[str]) -> Marks:
        """Mark the cells that have changed. Where the move `named` some, others only if taken."""
        marks: Marks = {}
        for title, cells in self._cells.items():
            old = earlier._cells.get(title, {})
            changed = {at: x for at, x in cells.items() if at in old and old[at] != x}
            own = {at for at, x in changed.items() if x["target"] in named} or changed.keys()
            placed = {x["piece"] for x in changed.values() if "piece" in x}
            taken = [at for at in changed if placed and old[at].get("piece") not in {None, *placed}]
            if changed:
                marks[title] = dict.fromkeys(own, "changed") | dict.fromkeys(taken, "taken")
        return marks

    def _style(self, title: str) -> BoardStyle:
        return self._styles.get(title, _UNKNOWN_BOARD)

    def _move(self, games: Games, action: int) -> Part:
        """Each of its `paths` is what to click for it, in order. Without one, it is a button."""
        move = Move(action, games.move_name(0, action), self._seat)
        paths, told = self._paths(move), games.announcement(0, action, self._seat)
        name = told or self._name_of(move, paths, is_plain=bool(games.spec.encoding))
        return {"action": action, "name": name, "paths": paths}

    def _name_of(self, move: Move, paths: list[list[str]], is_plain: bool) -> str:
        """Numbers become coordinates. Otherwise a move has its own text, or is put in words."""
        own = self._scene.moves.get(move.action) if is_plain else None
        for title, grid in self.layout.grids.items():
            style = self._style(title)
            if name := style.name_of(move, grid):
                return name
            if paths and style.is_clicked_by_place and not has_own_text(own):
                places = {cell["target"]: at for at, cell in self._cells[title].items()}
                path = [places[target] for target in paths[0] if target in places]
                is_whole = len(move.numbers()) == 2 * len(path) == 2 * len(paths[0])
                if is_whole and (name := style.in_squares(move, path, grid)):
                    return name
        return label_of(own) or move.name

    def _paths(self, move: Move) -> list[list[str]]:
        if clicks := self._scene.clicks.get(move.action):
            ways = ways_in(clicks)
            found: list[Any] = [[self._targets.get(target_named(x)) for x in way] for way in ways]
            return [path for path in found if path and all(path)]
        paths = [[card]] if (card := self.layout.card_of.get(move.action)) else []
        for title, grid in self.layout.grids.items():
            cells = self._style(title).path(move, grid)
            paths.append(
                [self._cells[title][x]["target"] for x in cells if x in self._cells[title]]
            )
        return list(filter(None, paths))[:1]

    def _filled(self, part: Part, marks: Marks) -> Part:
        if part["kind"] == "section":
            return part | {"parts": [self._filled(inner, marks) for inner in part["parts"]]}
        if part["kind"] != "board":
            return part
        title, marked = part["board"], marks.get(part["board"], {})
        cells = {
            at: x | {"mark": marked[at]} if at in marked else x
            for at, x in self._cells[title].items()
        }
        return part | self._style(title).drawn(self.layout.grids[title], cells, self._seat)


class Buttons(NamedTuple):
    fixed: list[str]  # the names of all its buttons, if they are so few that each can keep a place
    has_any: bool


def learn_buttons(games: Games, styles: Styles) -> Buttons:
    """Play a batch of one game at random, and see which moves have nothing to click."""
    rng, names = stream(0, "buttons"), dict[str, int]()
    for _ in restarts(games, rng, _SAMPLED_MOVES):
        moves = Sight(games, int(games.turn.player[0]), styles).moves
        names |= {move["name"]: move["action"] for move in moves if not move["paths"]}
        if len(names) > _MOST_FIXED_BUTTONS:
            return Buttons([], True)
        actions = random_legal(rng, games.turn.mask)
        narrator = games.narrator(0, int(actions[0]))
        games.step(actions)
        if narrator:  # so that a fault in it shows now
            narrator(0)
    return Buttons(sorted(names, key=names.__getitem__), bool(names))
