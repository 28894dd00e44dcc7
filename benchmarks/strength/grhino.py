"""GRhino, the Othello program by Kriang Lerdsuwanakij, as bots `level_1` to `level_5`.

    apt-get install grhino
    sparring arena examples/othello.py:Othello benchmarks/strength/grhino.py:level_1 random
    sparring eval runs/othello --against benchmarks/strength/grhino.py:level_3

It plays on the 8x8 board. Each level has one engine, which is given the whole position for every
move, so games may be interleaved. GRhino then does without its opening book, and gives the same
move in the same position: against another such player, vary the games with `arena --opening`.

An engine ends when its input closes, and so with the process that started it.
"""

import atexit
import os
import shutil
import subprocess
import threading
from functools import cache

COLUMNS = "abcdefgh"

_one_at_a_time = threading.Lock()


class Engine:
    """A `gtp-rhino` process, spoken to in the Go Text Protocol."""

    def __init__(self, level):
        program = shutil.which("gtp-rhino") or shutil.which("gtp-rhino", path="/usr/games")
        if not program:
            raise FileNotFoundError("gtp-rhino is not on PATH or in /usr/games. Install grhino.")
        self.process = subprocess.Popen(
            [program, "-l", str(level), "-b", "0"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        atexit.register(self.close)

    def ask(self, command):
        print(command, file=self.process.stdin, flush=True)
        lines = []
        while line := self.process.stdout.readline().strip():  # an empty line ends a reply
            lines.append(line)
        reply = "\n".join(lines)
        if not reply.startswith("="):
            raise RuntimeError(f"gtp-rhino answered {command!r} with {reply or 'nothing'}.")
        return reply[1:].strip()

    def move_in(self, game):
        squares = "".join(mark for row in game.board for mark in row)
        self.ask(f"grhino-setup_board {squares} {'XO'[game.player]}")
        column, row = self.ask(f"genmove {('black', 'white')[game.player]}").lower()
        return int(row) - 1, COLUMNS.index(column)

    def close(self):
        self.process.kill()  # it may be deep in a search
        self.process.wait()


@cache
def _engine(level, _process_id):
    """A forked process must not share its parent's engine, so the id is part of the key."""
    return Engine(level)


def _move(game, level):
    if game.size != len(COLUMNS):
        raise ValueError(f"GRhino plays only on the 8x8 board, and this one has size {game.size}.")
    moves = game.legal_moves()
    if len(moves) == 1:  # which covers passes, for which the engine cannot be asked
        return moves[0]
    with _one_at_a_time:
        return _engine(level, os.getpid()).move_in(game)


def level_1(game):
    return _move(game, 1)


def level_2(game):
    return _move(game, 2)


def level_3(game):
    return _move(game, 3)


def level_4(game):
    return _move(game, 4)


def level_5(game):
    return _move(game, 5)
