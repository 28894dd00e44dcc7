"""Settings that cannot go together. The docs list every pair of features that is refused here."""

import sys
from itertools import pairwise

from sparring.config.league import LeagueSettings
from sparring.config.settings import RunSettings
from sparring.config.tasks import shared_out
from sparring.games.protocol import GameSpec
from sparring.methods.settings import evened
from sparring.runtime.errors import SparringError
from sparring.schema.settings import AUTO


def require_compatible(settings: RunSettings) -> None:
    """Refuse the features that make no sense together, and say why."""
    agent, continual, teacher = settings.agent, settings.continual, settings.teacher
    has_terms = (
        teacher.is_named or settings.demonstrations.games or agent.extra_loss or continual.trigger
    )
    if has_terms and agent.needs.why_no_loss_terms:
        raise SparringError(
            "This agent takes no teacher, demonstrations, extra loss, EWC or rehearsal. "
            + agent.needs.why_no_loss_terms
        )
    if agent.needs.solves and (asked := _why_play_matters(settings)):
        raise SparringError(
            f"{agent.kind} solves the game from its rules, so it takes no {asked}. Leave that out, "
            f"or add agent.kind={agent.instead}."
        )
    if agent.network.remembers and not agent.can_remember:
        raise SparringError(
            f"{agent.kind} learns from single moves, so it cannot train a network with memory. Use "
            "ppo, a2c or mmd, or show it its latest observations with agent.frames."
        )
    if agent.network.remembers and settings.eval.simulations:
        raise SparringError("A policy with memory cannot search. Leave eval.simulations out.")
    if settings.league.greedy and agent.is_on_policy:
        raise SparringError(
            f"league.greedy: {agent.kind} learns only from moves that are drawn from its policy. "
            "Add agent.kind=dqn."
        )
    if agent.searches_at_play and any(learner.objective for learner in settings.league.learners):
        raise SparringError(
            f"{agent.kind} takes no objective, since a search must know what every seat plays for. "
            "Add agent.kind=dqn."
        )
    if continual.tasks and teacher.is_a_policy and not teacher.policies:
        raise SparringError(
            "A teacher that is trained first would meet the later tasks before their turn. Train "
            "it on what you choose, and set teacher.policies."
        )
    if continual.tasks and settings.episodes:
        raise SparringError("A sequence of tasks shares out its steps. Leave episodes out.")
    if not continual.tasks and continual.strategy not in (AUTO, "naive"):
        raise SparringError(
            f"continual.strategy = {continual.strategy} needs continual.tasks, and there are none."
        )


def _why_play_matters(settings: RunSettings) -> str:
    league = settings.league
    asked = {
        "league": league.frozen or league.pool or any(league.bots.values()) or league.roster[1:],
        "objective": any(learner.objective for learner in league.learners),
        "start_from": settings.start_from or any(each.start_from for each in league.learners),
        "sequence of tasks": settings.continual.tasks,
        "override": settings.override,
        "further processes": settings.processes > 1,
    }
    return next((name for name, is_asked in asked.items() if is_asked), "")


def require_shareable(settings: RunSettings) -> None:
    if sys.platform == "win32":
        raise SparringError(
            f"processes = {settings.processes}: JAX cannot join processes on Windows. Use WSL, or "
            "one process, for which game.workers and sweeps still work."
        )
    shared = {"parallel_games": settings.parallel_games}
    shared["agent.batch_size"] = settings.agent.needs.shared_batch or 0
    for key, total in shared.items():
        if total and total % settings.processes:
            raise SparringError(
                f"{key} = {total}: the processes share it, so it should be a multiple of "
                f"{settings.processes}, such as {evened(total, settings.processes)}."
            )


def require_league_fits(settings: RunSettings, spec: GameSpec) -> None:
    league = settings.league.with_usual()
    if spec.seats == 1 and (
        league.to_dict() != LeagueSettings().with_usual().to_dict() or settings.eval.against
    ):
        raise SparringError(
            f"{settings.games[0].id} is for one player, so it has no league or eval.against."
        )
    if not (league.live or league.frozen or any(league.bots.values())):
        raise SparringError(
            "league.live, league.frozen and league.bots are all 0: nobody can play."
        )
    for learner in league.roster:
        learner.reward_weights(spec)
    for game in settings.games:
        for bot in (bot for bot in league.bots if bot != "random" and not game.has_bot(bot)):
            known = ", ".join(["random", *game.bot_names()])
            raise SparringError(f"league.bots.{bot}: the bots of {game.id} are {known}.")


def require_same_spaces(first: GameSpec, other: GameSpec, number: int) -> None:
    if other.describe() != first.describe():
        raise SparringError(
            f"The tasks' spaces differ: task 1 has {first.describe()}, but task {number} has "
            f"{other.describe()}."
        )
    if other.seats != first.seats:
        raise SparringError(f"Task 1 has {first.seats} seats, but task {number} has {other.seats}.")
    if (other.figures, other.reward_components) != (first.figures, first.reward_components):
        raise SparringError(f"Tasks 1 and {number} are games that report different figures.")


def require_tasks_fit(settings: RunSettings) -> None:
    """Check a sequence whose budget and number of games are known."""
    tasks, games = settings.continual.tasks, settings.parallel_games

    def smallest_share(total: int) -> int:
        return min(end - start for start, end in pairwise([0, *shared_out(total, tasks)]))

    if len({task.steps is None for task in tasks}) > 1:
        raise SparringError("Give steps to all of continual.tasks, or to none.")
    if settings.steps < settings.horizon:
        raise SparringError("A sequence of tasks shares out its steps. Leave horizon out.")
    if smallest_share(settings.horizon) < games:
        raise SparringError(
            f"steps = {settings.horizon} leaves a task without a move in each of {games} games."
        )
    is_mixed = settings.continual.strategy == "multitask"
    if is_mixed and not smallest_share(games // settings.processes):
        raise SparringError(f"With multitask, parallel_games = {games} leaves a task no game.")
