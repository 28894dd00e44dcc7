"""Stands between ViZDoom and its engine, and then becomes the engine.

python launcher.py FOLDER PARENT ENGINE [ARGUMENT ...]

Left to itself, the engine writes into the working folder, dies of a Ctrl-C before the run has
saved, and outlives a killed parent.
"""

import ctypes
import os
import signal
import sys
from pathlib import Path

PID_FILE = "pid"
_PR_SET_PDEATHSIG = 1


def main(folder: str, parent: str, engine: str, *arguments: str) -> None:
    if sys.platform != "win32":
        os.setpgid(0, 0)
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    if os.getppid() != int(parent):  # it died before that took effect
        return
    os.chdir(folder)
    Path(PID_FILE).write_text(str(os.getpid()))
    os.execv(engine, [engine, *arguments])


if __name__ == "__main__":
    main(*sys.argv[1:])
