"""The players of a league that do not learn: bots, saved policies and frozen generations."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sparring.base.archive import State
from sparring.games.protocol import Games
from sparring.matches.seating import Entrant, Player
from sparring.models.kinds import Actor
from sparring.models.policy import Policy
from sparring.models.policy_files import policy_from_state
from sparring.training.league.settings import LeagueSettings

_MEMORY = 0.01  # how much one game moves the rate at which a frozen policy wins
_LEAST_RATE = 0.02


@dataclass
class Frozen:
    name: str
    policy: Policy
    player: Player
    stays: bool  # it was given, and is no generation
    beats_learners: float = 0.5


class Opponents:
    """Each has a number of its own for the whole run, after those of the learners."""

    def __init__(self, settings: LeagueSettings, games: Games, rng: np.random.Generator) -> None:
        self._settings, self._games, self._rng = settings, games, rng
        self._next_number = len(settings.roster) + len(settings.bots)
        names = dict(enumerate(settings.bots, len(settings.roster)))
        self.bots = {number: Player(Entrant(n, n), games, rng) for number, n in names.items()}
        self.frozen: dict[int, Frozen] = {}  # also those out of the pool, until their games end
        self.pool: list[int] = []
        self.dealt: list[int] = []  # those of the pool that new games draw from

    def player(self, number: int) -> Player:
        return self.bots.get(number) or self.frozen[number].player

    def add(self, name: str, policy: Policy, stays: bool = False) -> int:
        number, self._next_number = self._next_number, self._next_number + 1
        self.frozen[number] = self._frozen(name, policy, stays)
        self.pool.append(number)
        generations = [each for each in self.pool if not self.frozen[each].stays]
        if len(generations) > self._settings.pool_size:
            self.pool.remove(generations[0])
        return number

    def deal_anew(self, seated: Sequence[int]) -> None:
        self.frozen = {n: each for n, each in self.frozen.items() if n in self.pool or n in seated}
        if self.pool:
            rates = np.array([self.frozen[number].beats_learners for number in self.pool])
            odds = np.maximum(rates, _LEAST_RATE) ** self._settings.favour
            self.dealt = self._rng.choice(
                self.pool, self._settings.at_once, p=odds / odds.sum()
            ).tolist()

    def note_result(self, number: int, lead: float) -> None:
        """`lead` is 1 if it finished ahead of a learner, 0 if behind, and 0.5 if level."""
        if frozen := self.frozen.get(number):
            frozen.beats_learners += _MEMORY * (lead - frozen.beats_learners)

    def _frozen(self, name: str, policy: Policy, stays: bool) -> Frozen:
        entrant = Entrant(name, policy, self._settings.frozen_strength)
        player = Player(entrant, self._games, self._rng, sample=isinstance(policy.model, Actor))
        return Frozen(name, policy, player, stays)

    def state(self) -> State:
        frozen = {
            str(number): {
                "name": each.name,
                "policy": each.policy.to_state(),
                "stays": each.stays,
                "beats_learners": each.beats_learners,
                "memory": each.player.memory.arrays(),
            }
            for number, each in self.frozen.items()
        }
        return {"frozen": frozen, "pool": self.pool, "dealt": self.dealt, "next": self._next_number}

    def restore(self, state: State, network: str) -> None:
        self.pool, self.dealt, self._next_number = state["pool"], state["dealt"], state["next"]
        for number, saved in state["frozen"].items():
            each = self._frozen(
                saved["name"], policy_from_state(saved["policy"], network), saved["stays"]
            )
            each.beats_learners = saved["beats_learners"]
            each.player.memory.restore(saved["memory"])
            self.frozen[int(number)] = each
