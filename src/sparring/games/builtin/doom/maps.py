"""CRLMaze (Lomonaco et al. 2019) as a WAD file: a map in UDMF, and its objects in DECORATE."""

import struct
from collections.abc import Iterator
from functools import cache
from itertools import groupby
from typing import NamedTuple

import numpy as np

CELL = 64
# Objects appear anywhere but in a wall (#). The player starts at one of the twelve S.
PLAN = """
.........#.........#.........
.........#.........#.........
..S...........S...........S..
.............................
.............................
.....##..#.........#..##.....
.....##..#.........#..##.....
.........#....S....#.........
.........#.........#.........
##...#######.....#######...##
.........#.........#.........
.........#.........#.........
.............................
.............###.............
..S....S.....###.....S....S..
.............###.............
.............................
.........#.........#.........
.........#.........#.........
##...#######.....#######...##
.........#.........#.........
.........#....S....#.........
.....##..#.........#..##.....
.....##..#.........#..##.....
.............................
.............................
..S...........S...........S..
.........#.........#.........
.........#.........#.........
"""
_CELLS = np.array([list(row) for row in PLAN.split()])
_SIDE = len(_CELLS)
_DIRECTOR = 20_000  # the number by which the map places it


class Sprite(NamedTuple):
    name: str
    frames: str
    scale: float


class Look(NamedTuple):
    light: int
    wall: str
    good: Sprite
    bad: Sprite


_VARIANTS = (
    Look(255, "RROCK11", Sprite("COL2", "A", 0.6), Sprite("TBLU", "ABCD", 0.4)),
    Look(160, "RROCK19", Sprite("COL4", "A", 0.6), Sprite("SMBT", "A", 0.5)),
    Look(106, "RROCK13", Sprite("COL1", "A", 0.6), Sprite("SMRT", "A", 0.5)),
)
_DARKEST_FIRST = (2, 0, 1)


def look_of(scenario: str, number: int) -> Look:
    """Return the look of a scenario's map 1, 2 or 3."""
    first, own = _VARIANTS[0], _VARIANTS[number - 1]
    return {
        "light": first._replace(light=_VARIANTS[_DARKEST_FIRST[number - 1]].light),
        "texture": first._replace(wall=own.wall),
        "object": first._replace(good=own.good, bad=own.bad),
        "all": own,
    }[scenario]


@cache
def wad(look: Look) -> bytes:
    lumps = {"DECORATE": _actors(look), "MAP01": "", "TEXTMAP": _text_map(look), "ENDMAP": ""}
    header_size, content, directory = 12, b"", b""
    for name, text in lumps.items():
        directory += struct.pack("<ii8s", header_size + len(content), len(text), name.encode())
        content += text.encode("ascii")
    header = struct.pack("<4sii", b"PWAD", len(lumps), header_size + len(content))
    return header + content + directory


def _text_map(look: Look) -> str:
    walls = list(_walls())
    corners = list(dict.fromkeys(corner for wall in walls for corner in wall))
    always = "single = true; " + " ".join(f"skill{level} = true;" for level in range(1, 6))
    blocks = [
        'namespace = "zdoom";',
        f"sector {{ heightceiling = 184; lightlevel = {look.light}; "
        'texturefloor = "CEMENT9"; textureceiling = "GRNLITE1"; }',
        *(f"thing {{ x = 32.0; y = 32.0; type = {kind}; {always} }}" for kind in (1, _DIRECTOR)),
        *(f"vertex {{ x = {x * CELL}.0; y = {y * CELL}.0; }}" for x, y in corners),
    ]
    for side, (start, end) in enumerate(walls):
        ends = f"v1 = {corners.index(start)}; v2 = {corners.index(end)};"
        blocks.append(f"linedef {{ {ends} sidefront = {side}; blocking = true; }}")
        blocks.append(f'sidedef {{ sector = 0; texturemiddle = "{look.wall}"; }}')
    return "\n".join(blocks)


def _walls() -> Iterator[tuple[tuple[int, int], tuple[int, int]]]:
    """List each straight stretch from one corner (x, y) to another, open side on its right."""
    is_open = np.pad(_CELLS != "#", 1).astype(int)  # [x, y]
    for is_across, cells in ((False, is_open), (True, is_open.T)):
        for line, openings in enumerate(np.diff(cells, axis=0)[:, 1:-1]):
            start = 0
            for opening, stretch in groupby(openings):
                end = start + len(list(stretch))
                a, b = ((end, line), (start, line)) if is_across else ((line, start), (line, end))
                if opening:
                    yield (a, b) if opening > 0 else (b, a)
                start = end


def _actors(look: Look) -> str:
    """Define the objects. The engine counts good ones as items and bad ones as secrets."""
    director = f"""
actor Director {_DIRECTOR} {{
  var int user_cell;
  +NOBLOCKMAP +NOGRAVITY
  states {{
  Spawn:
    TNT1 A 0 NoDelay {_pick(_CELLS == "S")}
    TNT1 A 0 {_warp("AAPTR_PLAYER1", f"{CELL // 2}", "|WARPF_MOVEPTR")}
    TNT1 A 0 A_SetAngle(random(0, 359), 0, AAPTR_PLAYER1)
    {_emit("Good", 75)}
    {_emit("Bad", 50)}
  More:
    TNT1 A 6
    {_emit("Good", 2)}
    {_emit("Bad", 1)}
    loop
  }}
}}"""
    pickups = _pickup("Good", "COUNTITEM", look.good) + _pickup("Bad", "COUNTSECRET", look.bad)
    return pickups + director


def _pickup(name: str, counter: str, sprite: Sprite) -> str:
    """Define the object, and an unseen carrier that goes to a random place and drops it."""
    return f"""
actor {name} : Inventory {{
  +{counter} +INVENTORY.ALWAYSPICKUP +INVENTORY.QUIET
  Inventory.MaxAmount 0
  Scale {sprite.scale}
  states {{
  Spawn:
    {sprite.name} {sprite.frames} 4
    loop
  }}
}}
actor {name}Carrier {{
  var int user_cell;
  +NOBLOCKMAP +NOGRAVITY
  states {{
  Spawn:
    TNT1 A 0 NoDelay {_pick(_CELLS != "#")}
    TNT1 A 0 {_warp("AAPTR_DEFAULT", f"random(16, {CELL - 16})")}
    TNT1 A 1 {_spawn(name)}
    stop
  }}
}}"""


def _pick(allowed: np.ndarray) -> str:
    cells = ", ".join(map(str, np.flatnonzero(allowed)))
    return f'A_SetUserVar("user_cell", randompick({cells}))'


def _warp(who: str, offset: str, flags: str = "") -> str:
    x, y = (f"(user_cell {part} {_SIDE}) * {CELL} + {offset}" for part in "/%")
    return f"A_Warp({who}, {x}, {y}, 0, 0, WARPF_ABSOLUTEPOSITION|WARPF_NOCHECKPOSITION{flags})"


def _emit(name: str, count: int) -> str:
    return f"TNT1 {'A' * count} 0 {_spawn(f'{name}Carrier')}"


def _spawn(actor: str) -> str:
    return f'A_SpawnItemEx("{actor}", 0, 0, 0, 0, 0, 0, 0, SXF_NOCHECKPOSITION)'
