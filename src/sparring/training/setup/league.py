"""Checking a league against its game and the rest of its run, and choosing what it left open."""

import numpy as np
from jaxtyping import Float64

from sparring.base.errors import SparringError, did_you_mean
from sparring.games.protocol import GameSpec
from sparring.methods.dqn.settings import DQNSettings
from sparring.training.league.settings import LeagueSettings, LearnerSettings
from sparring.training.settings import RunSettings

_GENERATIONS = 20


def with_league_chosen(settings: RunSettings, spec: GameSpec) -> RunSettings:
    league, game = settings.league, settings.games[0]
    if spec.seats == 1:
        if league != LeagueSettings() or settings.eval.against:
            raise SparringError(
                f"{game.id} is for one player, so it has no league or eval.against."
            )
        return settings
    _require_workable(settings)
    for learner in league.roster:
        objective_of(learner, spec)
    for bot in league.bots:
        if bot != "random" and not game.has_bot(bot):
            known = ", ".join(["random", *game.bot_names()])
            raise SparringError(f"league.bots.{bot}: the bots of {game.id} are {known}.")
    return settings.changed(
        league=league.with_defaults(freeze_every=max(settings.horizon // _GENERATIONS, 1)),
        eval=settings.eval.with_defaults(against=game.usual_opponents()),
    )


def objective_of(learner: LearnerSettings, spec: GameSpec) -> Float64[np.ndarray, " components"]:
    names = spec.reward_components
    for name in learner.objective.keys() - set(names):
        raise SparringError(
            f"The objective of {learner.name} names {name}, but the game's reward components are "
            f"{', '.join(names)}.{did_you_mean(name, names)}"
        )
    usual = spec.paid(np.eye(len(names)))
    return np.array([learner.objective.get(*pair) for pair in zip(names, usual, strict=True)])


def _require_workable(settings: RunSettings) -> None:
    agent, league = settings.agent, settings.league
    is_dqn = isinstance(agent, DQNSettings)
    refused = {
        "agent.kind = bdpi": agent.kind == "bdpi",
        "agent.members": isinstance(agent, DQNSettings) and agent.members > 1,
        "agent.sampling": isinstance(agent, DQNSettings) and agent.sampling != "uniform",
        "continual.tasks": settings.continual.tasks,
        "a teacher": settings.teacher.is_named,
        "an override": settings.override,
        "league.greedy with an actor, which must sample": league.greedy and not is_dqn,
    }
    for what in filter(refused.get, refused):
        raise SparringError(
            f"A game for several players trains a league, which cannot have {what}."
        )
    if not (league.live or league.frozen or any(league.bots.values())):
        raise SparringError(
            "league.live, league.frozen and league.bots are all 0: nobody can play."
        )
