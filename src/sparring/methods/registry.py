"""The learning methods, by their `agent.kind`."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, NamedTuple

from sparring.methods.actor_critic.settings import A2CSettings, PPOSettings
from sparring.methods.alphazero.settings import AlphaZeroSettings
from sparring.methods.bdpi.settings import BDPISettings
from sparring.methods.cfr.settings import CFRSettings
from sparring.methods.dqn.settings import DQNSettings
from sparring.methods.klent.settings import KLENTSettings
from sparring.methods.mmd.settings import MMDSettings
from sparring.methods.settings import AgentSettings

if TYPE_CHECKING:
    from sparring.methods.learner import Learner


class Method(NamedTuple):
    settings: type[AgentSettings]
    learner: str  # named and not imported, so that settings are checked before JAX loads

    def learner_class(self) -> "type[Learner]":
        return resolve_name(self.learner)


DEFAULT_METHOD, DEFAULT_WITH_MEMORY = "dqn", "ppo"
METHODS = {
    "dqn": Method(DQNSettings, "sparring.methods.dqn.learner:DQN"),
    "bdpi": Method(BDPISettings, "sparring.methods.bdpi.learner:BDPI"),
    "a2c": Method(A2CSettings, "sparring.methods.actor_critic.learner:ActorCritic"),
    "ppo": Method(PPOSettings, "sparring.methods.actor_critic.learner:ActorCritic"),
    "alphazero": Method(AlphaZeroSettings, "sparring.methods.alphazero.learner:AlphaZero"),
    "klent": Method(KLENTSettings, "sparring.methods.klent.learner:KLENT"),
    "mmd": Method(MMDSettings, "sparring.methods.mmd.learner:MMD"),
    "cfr": Method(CFRSettings, "sparring.methods.cfr.learner:CFR"),
}
