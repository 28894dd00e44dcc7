"""Bringing saved policies into a new league: as first weights, and into the pool."""

from pathlib import Path

from sparring.base.errors import SparringError, situated
from sparring.base.notices import notify
from sparring.games.protocol import GameSpec
from sparring.matches.lookup import opponents_for
from sparring.models.kinds import Network
from sparring.models.policy import Policy
from sparring.models.policy_files import load, matching
from sparring.training.league.league import League
from sparring.training.league.settings import LeagueSettings, LearnerSettings
from sparring.training.runs.folder import RunFolder
from sparring.training.settings import RunSettings


def first_weights(settings: LeagueSettings) -> str:
    """The policy whose shape all the learners take, if any starts from one."""
    return next((learner.start_from for learner in settings.learners if learner.start_from), "")


def start_league(league: League, settings: RunSettings, spec: GameSpec) -> None:
    network = settings.agent.network.code
    for number, learner in enumerate(settings.league.roster):
        if origin := _origin_of(learner, settings.start_from):
            policy = load(origin, network=network)
            policy.spec.require_spaces_of(spec, origin)
            if _shapes(policy) != _shapes(league.policy({}, 0)):
                raise SparringError(
                    f"All learners have one kind and shape of network, and {origin} "
                    "has another. It can join league.pool instead."
                )
            league.start_learner_from(number, policy)
    with situated(lambda: "This is about the setting league.pool."):
        names = matching(settings.league.pool) if settings.league.pool else []
        for number, name in enumerate(map(str, names), 1):
            league.opponents.add(f"pool-{number}", load(name, network=network), stays=True)
    # Now, so that a wrong name is refused before the run folder is written.
    with situated(lambda: "This is about the setting eval.against."):
        for opponent in opponents_for(settings.game, spec.seats, settings.eval.against, network):
            if isinstance(opponent.who, Policy):
                opponent.who.spec.require_spaces_of(spec, f"The policy {opponent.name}")


def _origin_of(learner: LearnerSettings, run_origin: str) -> str:
    """Its own `start_from`, or else its namesake in the league that the whole run starts from."""
    if learner.start_from or not run_origin:
        return learner.start_from
    namesake = RunFolder(Path(run_origin)).learner(learner.name)
    if namesake.exists():
        return str(namesake)
    if len(list(namesake.parent.glob("*.safetensors"))) > 1:
        notify(f"{run_origin} has no learner {learner.name}, which starts from its first one.")
    return ""


def _shapes(policy: Policy) -> object:
    model = policy.model
    return (model.kind, model.architecture.shapes) if isinstance(model, Network) else None
