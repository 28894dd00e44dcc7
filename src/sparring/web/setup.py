"""What all the tables of a server share: the game, its players, and how its boards are drawn."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from sparring.games.catalog import game_settings, only_game_settings
from sparring.games.protocol import Games
from sparring.games.settings import GameSettings
from sparring.games.traits import opened_to_play, stakes_of
from sparring.play.matches.evaluation import PlayOptions
from sparring.play.matches.lookup import as_seen_by, entrant_for
from sparring.play.matches.saved_games import make_folder_for_games
from sparring.play.matches.terminal import HUMAN, require_fair_play
from sparring.play.players.appraiser import Appraiser
from sparring.play.players.bots import RANDOM
from sparring.play.players.entrant import Entrant
from sparring.play.policy import Policy
from sparring.play.policy_files import Networks
from sparring.runtime.errors import SparringError
from sparring.web.sight import Buttons, learn_buttons
from sparring.web.styles import Styles, learn_styles
from sparring.web.words import spaced


@dataclass(frozen=True)
class Setup:
    game: GameSettings
    lineup: tuple[Entrant | None, ...]  # in seat order, with None for a person
    adviser: Policy | None
    styles: Styles
    buttons: Buttons
    rules: str  # in words
    seed: int | None  # of each table's first game
    save: Path | None = None  # the folder for finished games
    stakes: float = 0  # the usual size of a return, if the game is played for it

    @property
    def people(self) -> int:
        return sum(entrant is None for entrant in self.lineup)

    @property
    def has_rivals(self) -> bool:
        return len(self.lineup) > 1 and not self.game.is_cooperative

    @property
    def title(self) -> str:
        """The last word of the game's id, with its words apart: `Connect Four`."""
        name = re.split(r"[:/]", re.sub(r"\(.*\)$", "", self.game.id))[-1]
        return spaced(name)

    @property
    def identity(self) -> tuple[Any, ...]:
        """What a later command has to share with this one, to go on with its games."""
        return self.game.remembered(), [x and x.name for x in self.lineup], self.seed

    @property
    def bot(self) -> str:
        """The best bot at hand that can play on in a copy: the game's own, or one at the table."""
        seated = [str(x.who) for x in self.lineup if x and not x.has_levels and x.who != RANDOM]
        return next(iter([*reversed(self.game.bots), *seated]), "")

    def open(self) -> Games:
        return self.game.open(1, drawing=len(self.lineup) == 1)

    def appraiser_for(self, games: Games) -> Appraiser:
        return Appraiser(self.adviser, games, self.has_rivals, self.stakes, self.bot)


def set_up(
    name: str,
    players: Sequence[str],
    seed: int | None = None,
    adviser: str | None = None,
    network: Networks = None,
    save: Path | None = None,
    **settings: Any,
) -> Setup:
    """Check the game and the players, so that a mistake shows before anything is served."""
    if not players:
        raise SparringError(f"Name a player for each seat after the game, such as {HUMAN} mcts.")
    for driver in ("SDL_AUDIODRIVER", "SDL_VIDEODRIVER"):  # pygame draws with neither
        os.environ.setdefault(driver, "dummy")
    PlayOptions.parse({"episodes": 1, "seed": seed or 0})
    game = game_settings(only_game_settings(settings) | {"id": name}).seating(len(players))
    lineup = tuple(None if x == HUMAN else entrant_for(x, game, network) for x in players)
    advisers = [entrant_for(adviser, game, network)] if adviser else []
    if advisers and not advisers[0].has_levels:
        raise SparringError(f"In a browser the adviser is a policy or mcts, and not {adviser}.")
    entrants = [*advisers, *filter(None, lineup)]
    policies = (x.who for x in advisers or entrants if isinstance(x.who, Policy))
    with opened_to_play(as_seen_by(entrants, game), 1, len(players) == 1) as (game, games):
        games.reset(games.everyone, games.everyone)
        if (seats := int(games.turn.seats[0])) != len(players):
            raise SparringError(
                f"{game.id} is for {seats} player{('s' if seats > 1 else '')}, not {len(players)}."
            )
        for entrant in entrants:
            require_fair_play(entrant, games)
            entrant.player(games, np.random.default_rng(0))
        folder = save and make_folder_for_games(save)
        shown = (styles := learn_styles(games)), learn_buttons(games, styles), game.rules_in_words()
        own = seed, folder, stakes_of(game, games)
        return Setup(game, lineup, next(policies, None), *shown, *own)
