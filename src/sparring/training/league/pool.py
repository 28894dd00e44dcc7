"""The players of a league that do not learn: bots, saved policies and frozen generations."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sparring.config.league import LeagueSettings
from sparring.games.protocol import Games
from sparring.networks.models import Actor, PolicyValueNetwork
from sparring.play.levels import NO_SEARCH
from sparring.play.players.bots import BotPlayer
from sparring.play.players.entrant import Entrant
from sparring.play.players.player import Player
from sparring.play.policy import Policy
from sparring.play.policy_files import policy_from_state
from sparring.storage.archive import State

_MEMORY = 0.01  # how much one game moves the rate at which a frozen policy wins
_LEAST_RATE = 0.02


@dataclass
class Frozen:
    name: str
    policy: Policy
    stays: bool  # it was given, and is no generation
    beats_learners: float = 0.5


class Pool:
    """Each player has a number of its own for the whole run, after those of the learners."""

    def __init__(
        self, settings: LeagueSettings, games: Games, rng: np.random.Generator, network: str
    ) -> None:
        self._settings, self._games, self._rng, self._network = settings, games, rng, network
        self._next_number = len(settings.roster) + len(settings.bots)
        bots = enumerate(settings.bots, len(settings.roster))
        self.players: dict[int, Player] = {number: BotPlayer(name, rng) for number, name in bots}
        self.frozen: dict[int, Frozen] = {}  # also those out of the pool, until their games end
        self.members: list[int] = []
        self.dealt: list[int] = []  # the members that new games draw from

    def add(self, name: str, policy: Policy, stays: bool = False) -> int:
        number, self._next_number = self._next_number, self._next_number + 1
        self._enter(number, Frozen(name, policy, stays))
        self.members.append(number)
        generations = [each for each in self.members if not self.frozen[each].stays]
        if len(generations) > self._settings.pool_size:
            self.members.remove(generations[0])
        return number

    def deal_anew(self, seated: Sequence[int]) -> None:
        for number in self.frozen.keys() - {*self.members, *seated}:
            del self.frozen[number], self.players[number]
        if self.members:
            rates = np.array([self.frozen[number].beats_learners for number in self.members])
            odds = np.maximum(rates, _LEAST_RATE) ** self._settings.favour
            at_once = self._settings.at_once
            self.dealt = self._rng.choice(self.members, at_once, p=odds / odds.sum()).tolist()

    def note_result(self, number: int, lead: float) -> None:
        """Note a `lead` of 1 if it finished ahead of a learner, 0 if behind, and 0.5 if level."""
        if frozen := self.frozen.get(number):
            frozen.beats_learners += _MEMORY * (lead - frozen.beats_learners)

    def _enter(self, number: int, frozen: Frozen) -> None:
        entrant = Entrant(
            frozen.name, frozen.policy, self._settings.frozen_strength, None, NO_SEARCH
        )
        is_actor = isinstance(frozen.policy.model, Actor | PolicyValueNetwork)
        self.frozen[number] = frozen
        self.players[number] = entrant.player(self._games, self._rng, sample=is_actor)

    def state(self) -> State:
        frozen = {
            str(n): vars(each) | {"policy": each.policy.to_state()} | self.players[n].state()
            for n, each in self.frozen.items()
        }
        return dict(frozen=frozen, pool=self.members, dealt=self.dealt, next=self._next_number)

    def restore(self, state: State) -> None:
        self.members, self.dealt, self._next_number = state["pool"], state["dealt"], state["next"]
        for number, saved in state["frozen"].items():
            policy = policy_from_state(saved["policy"], self._network)
            self._enter(
                int(number), Frozen(saved["name"], policy, saved["stays"], saved["beats_learners"])
            )
            self.players[int(number)].restore(saved)
