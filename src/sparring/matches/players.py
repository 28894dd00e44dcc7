"""From a name on the command line to a player, and the game that it is to play."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from sparring.base.errors import SparringError
from sparring.base.files import read_toml
from sparring.base.names import CONFIG
from sparring.base.notices import notify
from sparring.base.settings import Table, flatten, merge
from sparring.games.catalog import BOTS, game_settings, game_table
from sparring.games.outside.sources import is_code_id, is_file_id
from sparring.games.protocol import Actions, Bot, Games, Indices, best_legal, random_legal
from sparring.games.settings import GameSettings
from sparring.learning.exploration import sample_softmax
from sparring.learning.inputs import FrameMemory
from sparring.matches.override import Override, overridden
from sparring.policies.loading import Networks, PolicyName, as_policy
from sparring.policies.policy import Policy

PlayerName = PolicyName
"""A policy, a policy file, a run folder, "random", or the name of a game's bot."""

RANDOM = "random"


class Player:
    """Chooses moves in a batch of games: by a policy, by a bot of the game, or at random."""

    def __init__(
        self,
        who: Policy | str,
        games: Games,
        rng: np.random.Generator,
        sample: bool,
        override: Override | None = None,
    ) -> None:
        self._games, self._rng, self._sample, self._override = games, rng, sample, override
        self._mind: tuple[Policy, FrameMemory] | None = None
        self._bot: Bot = lambda: random_legal(rng, games.turn.mask)
        if isinstance(who, Policy):
            who.spec.require_spaces_of(games.spec, "The policy")
            self._mind = who, who.new_memory(games.count)
        elif who != RANDOM:
            self._bot = games.bot(who)

    def begin_episodes(self, which: Indices) -> None:
        if self._mind:
            self._mind[1].forget(which)

    def choose(self) -> Actions:
        actions = self._own_choice()
        return overridden(self._override, self._games, actions) if self._override else actions

    def _own_choice(self) -> Actions:
        if self._mind is None:
            return self._bot()
        (policy, memory), turn = self._mind, self._games.turn
        # Games that are over have no legal move, and what is chosen for them is not played.
        ratings = policy.rate(turn.observation, turn.mask, memory, self._games.everyone)
        if self._sample:
            return sample_softmax(self._rng, ratings, turn.mask)
        return best_legal(ratings, turn.mask)


@dataclass(frozen=True)
class Match:
    player: Policy | str  # or the name of a bot
    game: GameSettings


def only_game_settings(settings: Mapping[str, Any]) -> Table:
    table = merge({**settings, "game": game_table(settings.get("game"))})
    changes = table.pop("game")
    if table:
        raise SparringError(
            f"Only game settings apply here, such as game.id, not {next(iter(flatten(table)))}."
        )
    return changes


def arrange_match(player: PlayerName, settings: Mapping[str, Any], network: Networks) -> Match:
    """The player's own game, changed by the `game` keys in `settings`."""
    changes = only_game_settings(settings)
    if player == RANDOM:
        return Match(RANDOM, game_settings(changes))
    if isinstance(player, str) and player in BOTS:
        game = game_settings({"id": BOTS[player], **changes})
        if player not in game.bots:
            raise SparringError(f"The bot {player} plays {BOTS[player]}, not {game.id}.")
        return Match(player, game)
    policy = as_policy(player, network)
    remembered = dict(policy.game)
    if "id" in changes:
        if not _is_same_game(changes["id"], remembered["id"]):
            remembered = {}
    elif is_code_id(remembered["id"]):
        remembered["id"] = _trusted_id(player, remembered)
    return Match(policy, game_settings(merge(remembered, changes)))


def _is_same_game(named: object, remembered: str) -> bool:
    if is_code_id(remembered):  # the user has to name it again, and it may have moved
        return not isinstance(named, str) or is_code_id(named)
    return named == remembered


def _trusted_id(player: PlayerName, game: Table) -> str:
    """A run folder is the user's own work, but a policy file may come from anyone."""
    if isinstance(player, Policy) or not Path(player).expanduser().is_dir():
        raise SparringError(
            f"This policy's game is code ({game['id']}), which a policy may not run by "
            "itself. Name it yourself: game.id=FILE.py:NAME or FILE.cfg, or game=... in Python."
        )
    config = Path(player).expanduser() / CONFIG
    table = read_toml(config)
    first_task, *_ = table.get("continual", {}).get("tasks") or [{}]
    own = first_task.get("game", {})  # the run's policies remember its first task
    game_id = game_settings(own if "id" in own else table.get("game", {}), config.parent).id
    if is_file_id(game_id):
        notify(f"Importing the game {game_id}, as {config} says.")
    return game_id
