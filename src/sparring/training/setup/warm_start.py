"""Giving a new run's learners their first weights, and its league its first pool."""

from pathlib import Path

from sparring.config.settings import RunSettings
from sparring.config.warm_start import WarmStart, single_network
from sparring.play.policy import Policy
from sparring.play.policy_files import load, matching
from sparring.runtime.errors import SparringError, error_context
from sparring.runtime.output import notify
from sparring.training.league.league import League
from sparring.training.loop import Loop
from sparring.training.runs.folder import RunFolder


def start_learners(loop: Loop, start: WarmStart | None, settings: RunSettings) -> None:
    for asked, (name, learner) in zip(settings.league.roster, loop.learners.items(), strict=True):
        if start and settings.start_from:
            learner.start_from(start.policy, next(iter(start.learners.values()), None))
        if name and (origin := asked.start_from or _namesake_in(settings.start_from, name)):
            policy = load(origin, network=settings.agent.network.code)
            policy.spec.require_spaces_of(loop.games.spec, origin)
            if _shapes(policy) != _shapes(learner.policy({}, 0)):
                raise SparringError(
                    f"All learners have one kind and shape of network, and {origin} "
                    "has another. It can join league.pool instead."
                )
            earlier = start.learners.get(name) if start and not asked.start_from else None
            learner.start_from(policy, earlier)


def fill_pool(loop: Loop, settings: RunSettings) -> None:
    if isinstance(league := loop.dealer, League) and settings.league.pool:
        with error_context(lambda: "This is about the setting league.pool."):
            for number, name in enumerate(matching(settings.league.pool), 1):
                policy = load(str(name), network=settings.agent.network.code)
                league.pool.add(f"pool-{number}", policy, stays=True)


def _namesake_in(run: str, name: str) -> str:
    """Return the learner of that name in the league that the whole run starts from, if any."""
    namesake = RunFolder(Path(run)).learner(name)
    if not run or namesake.exists():
        return run and str(namesake)
    if len(list(namesake.parent.glob("*.safetensors"))) > 1:
        notify(f"{run} has no learner {name}. That one starts from its first learner instead.")
    return ""


def _shapes(policy: Policy) -> object:
    model = single_network(policy)
    return model.plays_by_value, model.architecture.shapes
