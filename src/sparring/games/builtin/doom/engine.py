"""One ViZDoom engine process, started so that nothing of it remains however the run ends."""

import os
import shlex
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil

from sparring.games.builtin.doom import launcher
from sparring.runtime.errors import GameError, SparringError, require_extra

_SHARED_MEMORY = Path("/dev/shm")
_ATTEMPTS = 3
# A start forks, and two forks at once can hang in the handlers of libraries such as OpenBLAS.
_ONE_START_AT_A_TIME = threading.Lock()


def import_vizdoom() -> Any:
    require_extra("doom", "ViZDoom", "vizdoom")
    import vizdoom

    if os.name != "posix":
        raise SparringError("Sparring runs ViZDoom on Linux and macOS only. On Windows, use WSL.")
    return vizdoom


class Engine:
    """Set up `game`, which is ViZDoom's `DoomGame`, and then `start`."""

    def __init__(self) -> None:
        self._vizdoom = import_vizdoom()
        self.game = self._vizdoom.DoomGame()
        self._process: psutil.Process | None = None
        self._is_at_work = False

    def start(self, maps: bytes = b"") -> None:
        """Start the engine. `maps` holds a WAD file, for a scenario with none on disk."""
        game, vizdoom = self.game, self._vizdoom
        game.set_window_visible(False)
        game.set_sound_enabled(False)
        game.set_audio_buffer_enabled(False)  # no agent hears, and it needs a sound library
        game.set_mode(vizdoom.Mode.PLAYER)
        game.set_doom_config_path(os.devnull)  # where it would save its options
        game.set_doom_game_path(str(self._game_data()))
        # The engine holds its files open, so their names can go at once, and no kill leaks them.
        with tempfile.TemporaryDirectory(prefix="sparring-doom-") as scratch:
            folder = Path(scratch)
            if maps:
                (folder / "maps.wad").write_bytes(maps)
                game.set_doom_scenario_path(str(folder / "maps.wad"))
            game.set_vizdoom_path(str(_launch_script(folder, vizdoom.exe_path)))
            self._init()
            self._process = psutil.Process(int((folder / launcher.PID_FILE).read_text()))
        for shared in _SHARED_MEMORY.glob(f"ViZDoom*{game.get_instance_id()}"):
            shared.unlink()

    def _init(self) -> None:
        """Start it, and try again: one start in some hundreds fails for no lasting reason."""
        exited = self._vizdoom.ViZDoomUnexpectedExitException
        for _ in range(_ATTEMPTS):
            with _ONE_START_AT_A_TIME, suppress(exited):
                self.game.init()
                return
        raise GameError("The ViZDoom engine exits as it starts. Is the scenario's WAD file whole?")

    @contextmanager
    def at_work(self) -> Iterator[None]:
        """Guard a call that waits for the engine."""
        self._is_at_work = True
        try:
            yield
        finally:
            self._is_at_work = False

    def close(self) -> None:
        """Close it. An engine that another thread waits for is stuck, and a kill frees that thread.

        Any other is asked to leave. Killed, it might keep a lock that ViZDoom needs for closing.
        """
        if not self._is_at_work:
            self.game.close()
        elif self._process:
            with suppress(psutil.NoSuchProcess):
                self._process.kill()

    def _game_data(self) -> Path:
        """Find the IWAD, which ViZDoom would look for beside the launch script."""
        named = Path(self.game.get_doom_game_path() or "freedoom2.wad")
        for path in (named, Path(self._vizdoom.root_path, named.name)):
            if path.is_file():
                return path.resolve()
        raise SparringError(f"The scenario needs the game file {named}, which does not exist.")


def _launch_script(folder: Path, engine: str) -> Path:
    words = [sys.executable, "-I", "-S", launcher.__file__, folder, os.getpid(), engine]
    (folder / "command").write_text(f'exec {shlex.join(map(str, words))} "$@"\n', encoding="utf-8")
    (folder / "launch").symlink_to(Path(__file__).with_name("launch.sh"))
    return folder / "launch"
