"""A finished game as a small JSON file: its deal and its moves, from which it can be replayed."""

import json
import re
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Self

import numpy as np
from pydantic import Field

from sparring.games.plain.values import form_of, parts_in
from sparring.games.protocol import Games
from sparring.play.matches.evaluation import PlayOptions
from sparring.runtime.errors import SparringError, brief, error_context
from sparring.runtime.seeds import MAX_SEED
from sparring.schema.settings import Settings
from sparring.storage.archive import require_known_version
from sparring.storage.files import explained, read_text, write_text

_FORMAT, _LARGEST_FILE = 1, 200_000_000  # bytes


def _holds_a_set(move: object) -> bool:
    return form_of(move) == "set" or any(map(_holds_a_set, parts_in(move)))


def _words(name: str) -> list[str]:
    return sorted(re.findall(r"\w+|\S", name))


class SavedMove(Settings):
    seat: int = Field(ge=0)
    action: int = Field(ge=0)
    name: str

    @classmethod
    def about_to_be_played(cls, games: Games, action: int) -> Self:
        return cls(seat=int(games.turn.player[0]), action=action, name=games.move_name(0, action))

    def action_in(self, games: Games) -> int | None:
        """Find it by name, since each run numbers a plain game's moves in its own way."""
        legal = np.flatnonzero(games.turn.mask[0] & (games.turn.player[0] == self.seat)).tolist()
        names = {action: games.move_name(0, action) for action in legal}
        fitting = [action for action in legal if names[action] == self.name]
        # A set has another order in each process, and so may the name of a move that holds one.
        if not fitting and games.spec.encoding:
            moves, words = games.scene(0, self.seat).moves, _words(self.name)
            alike = [x for x in legal if _holds_a_set(moves[x]) and _words(names[x]) == words]
            fitting = alike if self.action in alike or len(alike) == 1 else []
        return self.action if self.action in fitting else next(iter(fitting), None)

    def action_again(self, games: Games) -> int:
        """Do the same for a live game that is being brought back."""
        if (action := self.action_in(games)) is None:
            raise SparringError(
                "The game that was kept cannot go on, as the rules no longer allow its moves."
            )
        return action


class SavedGame(Settings):
    format: int = Field(_FORMAT, ge=1)
    game: str  # only for messages: nothing is opened by it
    deal: int = Field(ge=0, le=MAX_SEED)
    people: tuple[int, ...]  # their seats
    moves: tuple[SavedMove, ...] = Field(min_length=1)

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            content = json.loads(read_text(path, _LARGEST_FILE))
        except (ValueError, RecursionError) as error:
            raise SparringError(
                f"{path} is not a saved game, as it is not JSON: {error}."
            ) from None
        if not (isinstance(content, dict) and isinstance(content.get("format"), int)):
            raise SparringError(
                f'{path} is not a saved game: it has no whole number as its "format".'
            )
        require_known_version(path, "saved game", content["format"], _FORMAT)
        with error_context(lambda: f"This is about the saved game {path}."):
            return cls.parse(content)

    def replay(self, games: Games) -> Iterator[tuple[int, int]]:
        """Play it in a batch of one game, and yield each seat and action before it is played."""
        games.reset(games.everyone, PlayOptions(episodes=1, seed=self.deal).seeds())
        other_rules = f"It was played in {brief(self.game)}. Use the same game and game settings."
        for number, move in enumerate(self.moves, 1):
            if (action := move.action_in(games)) is None:
                raise SparringError(
                    f"Move {number}, {brief(move.name)} by seat {move.seat}, is not legal in this "
                    f"game. {other_rules}"
                )
            yield move.seat, action
            games.step(np.array([action]))
        if not games.turn.over[0]:
            raise SparringError(f"The game is not over after its last move. {other_rules}")


def make_folder_for_games(folder: Path) -> Path:
    """Make it before anybody plays, so that no game is lost to a wrong name."""
    with explained("make", folder := folder.expanduser()):
        folder.mkdir(parents=True, exist_ok=True)
    return folder


def save_game(
    folder: Path, game_id: str, deal: int, people: Sequence[int], moves: Sequence[SavedMove]
) -> Path:
    """Write it under a name that only the very same game would get."""
    saved = SavedGame(game=Path(game_id).name, deal=deal, people=tuple(people), moves=tuple(moves))
    text = json.dumps(saved.to_dict(), indent=1) + "\n"
    write_text(path := folder / f"deal-{deal}-{zlib.crc32(text.encode()):08x}.json", text)
    return path
