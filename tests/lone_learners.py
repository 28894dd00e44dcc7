import numpy as np

from sparring.config.defaults import with_sizes_chosen
from sparring.learning.experience.streams import ExperienceLayout, ReturnRule
from sparring.methods.learner import Setup
from sparring.methods.registry import METHODS
from sparring.networks.architecture import Architecture
from sparring.networks.encoders import no_scaling
from sparring.networks.models import NetworkArrays, PolicyValueNetwork
from sparring.networks.settings import EACH_ACTION, NetworkSettings
from sparring.play.policy import Policy
from sparring.runtime.team import ALONE


def learner_for(settings, games, team=ALONE):
    """The learner of a run with one seat, outside any run."""
    agent = (
        with_sizes_chosen(settings, games)
        .agent.with_defaults(reward_scale=1)
        .with_usual()
        .share(team.size)
    )
    rule = ReturnRule(agent.gamma, np.ones(1), *agent.reward_range, agent.reward_scale)
    method = METHODS[agent.kind].learner_class()
    layout = ExperienceLayout(games.spec, games.count, agent.frames, [rule], {})
    setup = Setup(no_scaling(games.spec), seed=0, team=team)
    return method(agent, method.new_experience(agent, layout, team), setup)


def untrained_for(games, frames=1, plans=False, spread=0, memory="none"):
    """A small policy that mixes its moves, or `plans`. With a `spread` it has strong opinions."""
    spec, rng = games.spec, np.random.default_rng(0)
    shape = NetworkSettings(hidden=(8,), convolutions=(), dueling=False, memory=memory).suited_to(
        spec
    )
    network = Architecture(spec, shape, frames, (spec.seats if plans else 1, EACH_ACTION))
    weights = network.initial_weights(rng)
    weights = weights + spread * rng.normal(size=weights.shape).astype("f")
    fields = {"discount": 1.0, "play_simulations": 32} if plans else {"stochastic": True}
    model = PolicyValueNetwork(network, 1.0, **fields)
    return Policy(model, NetworkArrays(weights, no_scaling(spec)), {"id": "untrained"}, 0)
