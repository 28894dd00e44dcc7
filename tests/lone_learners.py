import numpy as np

from sparring.base.team import ALONE
from sparring.learning.experience.streams import Layout, ReturnRule
from sparring.methods.learner import Setup
from sparring.methods.registry import METHODS
from sparring.models.encoders import no_scaling
from sparring.training.setup.defaults import with_sizes_chosen


def learner_for(settings, games, team=ALONE):
    """The learner of a run with one seat, outside any run."""
    agent = with_sizes_chosen(settings, games).agent.with_defaults(reward_scale=1).share(team.size)
    rule = ReturnRule(agent.gamma, np.ones(1), *agent.reward_range, agent.reward_scale)
    method = METHODS[agent.kind].learner_class()
    layout = Layout(games.spec, games.count, agent.frames, [rule], {})
    setup = Setup(no_scaling(games.spec), seed=0, team=team)
    return method(agent, method.new_experience(agent, layout, team), setup)
