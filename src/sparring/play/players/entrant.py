"""A player as a user names it, before it has a batch of games to play in."""

from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np

from sparring.games.protocol import Games
from sparring.games.settings import MCTS, OPEN_SPIELS_MCTS, simulations_of
from sparring.networks.models import is_solved
from sparring.play.levels import FULL, Effort, playouts_at
from sparring.play.players.bots import BotPlayer
from sparring.play.players.player import Player
from sparring.play.players.policy import PolicyPlayer
from sparring.play.players.translated import TranslatedPolicy, needs_translation
from sparring.play.players.wrappers import Weakened
from sparring.play.policy import Policy
from sparring.runtime.output import notify


@dataclass(frozen=True)
class Entrant:
    name: str
    who: Policy | str  # or the name of a bot
    strength: float = 1.0  # the share of its moves that are not random
    sample: bool | None = None  # a policy's own choice, which overrides that of the command
    effort: Effort = field(default_factory=Effort)

    @property
    def is_mcts(self) -> bool:
        return isinstance(self.who, str) and bool(MCTS.fullmatch(self.who))

    @property
    def has_levels(self) -> bool:
        return isinstance(self.who, Policy) or self.is_mcts

    @property
    def level(self) -> int:
        return self.effort.level or FULL

    def at_level(self, level: int) -> "Entrant":
        return replace(self, effort=self.effort.changed(level=level)) if self.has_levels else self

    @property
    def may_search(self) -> bool:
        return isinstance(self.who, Policy) and self.effort.budget(self.who.model).searches

    @property
    def remembers(self) -> bool:
        """Whether it has to be shown each of its positions."""
        return isinstance(self.who, Policy) and (self.who.remembers or self.who.model.frames > 1)

    def samples(self, is_asked: bool = False) -> bool:
        """Return whether it draws its moves, where a command `is_asked` to let policies do so."""
        if self.sample is not None:
            return self.sample
        return is_asked or (isinstance(self.who, Policy) and self.who.mixes)

    def search_in(self, games: Games) -> dict[str, float]:
        """Return the `simulations` or `seconds` that it searches with in this game, if any."""
        if not isinstance(self.who, Policy):
            return {}
        if self.effort.asks_for_search and not is_solved(self.who.model):
            games.require_search(self.name or "The policy")
        simulations, seconds, _ = self.effort.budget(self.who.model, not games.why_no_search)
        return {key: x for key, x in (("simulations", simulations), ("seconds", seconds)) if x}

    def notes_in(self, games: Games) -> dict[str, float]:
        """Return what a table of results should say of it: its search, or that it `sees_all`."""
        if games.hides and isinstance(self.who, str) and OPEN_SPIELS_MCTS.fullmatch(self.who):
            return {"sees_all": True}
        return self.search_in(games)

    def player(self, games: Games, rng: np.random.Generator, sample: bool = False) -> Player:
        """Make its player, for batches of the size and spaces of this one."""
        player: Player
        if isinstance(self.who, Policy) and self.name:
            _tell_of_other_rules(self.name, self.who.spec.rules_version, games.spec.rules_version)
        if isinstance(self.who, Policy) and needs_translation(self.who.spec, games.spec):
            self.search_in(games)
            player = TranslatedPolicy(self.who, games, rng, self.effort)
        elif isinstance(self.who, Policy):
            self.who.spec.require_spaces_of(games.spec, f"The policy {self.name}".rstrip())
            self.search_in(games)  # which refuses a search that the game does not allow
            budget = self.effort.budget(self.who.model, not games.why_no_search)
            streams = games.count * games.spec.seats
            player = PolicyPlayer(self.who, streams, rng, self.samples(sample), budget)
        elif self.is_mcts:
            playouts = playouts_at(self.level, simulations_of(self.who))
            player = BotPlayer(f"mcts-{playouts}", rng)
        else:
            player = BotPlayer(self.who, rng)
        return player if self.strength == 1 else Weakened(player, self.strength, rng)


@cache  # so that it is said once
def _tell_of_other_rules(name: str, trained_on: int, version: int) -> None:
    if trained_on and version and trained_on != version:
        notify(f"{name} was trained on other rules or options than these, and may play worse here.")
