"""A player as a user names it, before it has a batch of games to play in."""

from dataclasses import dataclass, field

import numpy as np

from sparring.games.protocol import Games
from sparring.games.settings import MCTS
from sparring.models.judging import Effort
from sparring.models.policy import Policy
from sparring.players.bots import BotPlayer
from sparring.players.player import Player
from sparring.players.policy import PolicyPlayer
from sparring.players.wrappers import Weakened


@dataclass(frozen=True)
class Entrant:
    name: str
    who: Policy | str  # or the name of a bot
    strength: float = 1.0  # the share of its moves that are not random
    sample: bool | None = None  # a policy's own choice, which overrides that of the command
    effort: Effort = field(default_factory=Effort)

    @property
    def may_search(self) -> bool:
        return isinstance(self.who, Policy) and self.effort.searches(self.who.model)

    def samples(self, is_asked: bool = False) -> bool:
        """Return whether it draws its moves, where a command `is_asked` to let policies do so."""
        if self.sample is not None:
            return self.sample
        return is_asked or (isinstance(self.who, Policy) and self.who.mixes)

    def search_in(self, games: Games) -> dict[str, float]:
        """Return the `simulations` or `seconds` that it searches with in this game, if any."""
        if not (isinstance(self.who, Policy) and self.may_search):
            return {}
        if self.effort.seconds or self.effort.sims:
            games.require_search(self.name or "The policy")
        if self.effort.seconds:
            return {"seconds": self.effort.seconds}
        simulations = self.effort.sims or self.who.model.simulations
        return {} if games.why_no_search else {"simulations": simulations}

    def notes_in(self, games: Games) -> dict[str, float]:
        """Return what a table of results should say of it: its search, or that it `sees_all`."""
        is_mcts = isinstance(self.who, str) and MCTS.fullmatch(self.who)
        if is_mcts and games.hides and games.bot("mcts", np.random.default_rng(0)):
            return {"sees_all": True}  # it is OpenSpiel's own
        return self.search_in(games)

    def player(self, games: Games, rng: np.random.Generator, sample: bool = False) -> Player:
        """Make its player, for batches of the size and spaces of this one."""
        player: Player
        if isinstance(self.who, Policy):
            self.who.spec.require_spaces_of(games.spec, f"The policy {self.name}".rstrip())
            effort, streams = (
                self.effort if self.search_in(games) else None,
                games.count * games.spec.seats,
            )
            player = PolicyPlayer(self.who, streams, rng, self.samples(sample), effort)
        else:
            player = BotPlayer(self.who, rng)
        return player if self.strength == 1 else Weakened(player, self.strength, rng)
