"""Knowing whether the user's code is still that with which a run began."""

import sys
from pathlib import Path

from sparring.config.settings import RunSettings
from sparring.games.conformance import digest_of_play
from sparring.games.settings import GameSettings
from sparring.runtime.errors import SparringError
from sparring.runtime.output import notify
from sparring.storage.archive import State
from sparring.usercode.code import CALLABLE, id_of_callable
from sparring.usercode.fingerprints import fingerprint

_GAMES, _MOVES = 2, 32
_TITLES = {
    "agent.network.code": "network",
    "agent.extra_loss": "extra loss",
    "override": "override",
    "teacher.function": "teacher",
}


def identity_of(settings: RunSettings) -> State:
    """Return each piece of code's fingerprint, and for a game how it plays."""
    pieces = {
        _TITLES[key]: fingerprint(code.load(_TITLES[key], key))._asdict()
        for key, code in settings.code().items()
        if key in _TITLES
    }
    for number, game in enumerate(settings.games, 1):
        title = f"game of task {number}" if settings.continual.tasks else "game"
        if (make := game.own_code()) is not None:
            pieces[title] = fingerprint(make)._asdict() | _play_of(game)
        for wrapper in game.own_wrappers():
            found = fingerprint(wrapper)._asdict() | _play_of(game)
            pieces[f"wrapper {id_of_callable(wrapper).removeprefix(CALLABLE)} of the {title}"] = (
                found
            )
    return {"python": sys.implementation.cache_tag, "pieces": pieces}


def _play_of(game: GameSettings) -> State:
    """Return checksums of random play, or None for one that the game does not repeat."""
    with game.open(_GAMES) as games:
        first = digest_of_play(games, _MOVES)
        play = first if digest_of_play(games, _MOVES) == first else None
        return {"play": play, "rules": games.spec.rules_version if games.spec.encoding else None}


def require_same_code(was: State, now: State, folder: Path, accepts_edits: bool) -> None:
    """Refuse other code. With `accepts_edits`, refuse only a game whose results have changed.

    Either sign alone may be innocent: a game may count its own episodes, and its floats may differ
    on another machine.
    """
    for title, piece in now["pieces"].items():
        earlier = was["pieces"].get(title, piece)
        differs = {k for k, x in piece.items() if x is not None and earlier.get(k) not in (x, None)}
        if was["python"] != now["python"]:  # whose instructions are others
            differs &= {"play", "rules"}
        if "play" in differs and differs & {"code", "data"}:
            raise SparringError(
                f"The {title} differs from the one that {folder} was trained on: the same moves "
                f"now give different results. Choose another folder with --out; "
                f"start_from={folder} carries the weights over."
            )
        if "code" in differs and not accepts_edits:
            raise SparringError(
                f"The {title} differs from the one that {folder} was trained with: its code or "
                "its arguments have changed. Choose another folder with --out. If the change is "
                f"harmless, go on with `sparring resume {folder}`, or sparring.resume in Python."
            )
        # Its data may be no more than a memo, which running it fills.
        if differs - ({"data"} if piece.get("play") is not None else set()):
            how = "gives other results" if differs & {"play", "rules"} else "has changed"
            notify(f"The {title} {how} since {folder} was saved. Going on all the same.")
