"""Resolving a new run's settings: what was left open is chosen from random play of its game."""

from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from sparring.config.defaults import with_cell_kinds_found, with_more_episodes, with_sizes_chosen
from sparring.config.probe import RandomPlay, chosen_scaling, play_at_random, pooled
from sparring.config.refusals import require_compatible, require_same_spaces
from sparring.config.request import Request
from sparring.config.resuming import comparable, require_agreement
from sparring.config.settings import RunSettings
from sparring.config.warm_start import WarmStart, read_warm_start, with_shape_of
from sparring.games.conformance import check_games
from sparring.games.plain.checks import BRIEF_CHECK
from sparring.games.protocol import GameSpec
from sparring.games.traits import Traits, traits_of, with_shape_of_play
from sparring.learning.schedules import Schedule
from sparring.methods.terms.distillation import temperature_for_moves
from sparring.networks.encoders import Scaling
from sparring.play.matches.lookup import opponents_for
from sparring.play.players.translated import needs_translation
from sparring.play.policy import Policy
from sparring.play.policy_files import matching
from sparring.runtime.errors import SparringError, error_context
from sparring.runtime.output import notify
from sparring.runtime.team import Team
from sparring.schema.settings import AUTO
from sparring.storage.run_files import encoding_of

_PROBE_GAMES, _CHECK_MOVES = 4, 32
_OUTGROWN = Schedule(start=4, end=0, over=0.2)  # self-play begins as the bot does, then passes it


class Resolved(NamedTuple):
    settings: RunSettings  # with all chosen but what depends on a teacher
    spec: GameSpec
    start: WarmStart | None
    is_exact: bool  # whether its games repeat themselves given a seed
    sample: RandomPlay
    scaling: Scaling


def resolve(request: Request, threads: int, team: Team) -> Resolved:
    settings, start = request.settings, None
    require_agreement(team.gather(comparable(settings)))
    require_compatible(settings)
    at_step_0 = partial(str, "This happened at step 0, in the random play before training.")
    origins = (settings.start_from, *(each.start_from for each in settings.league.learners))
    origin = next(filter(None, origins), "")  # every learner takes its shape
    for game in settings.games:
        with error_context(at_step_0):
            game.check_rules(BRIEF_CHECK)
    with ExitStack() as opened:
        first = settings.games[0].encoded_as(_inherited_encoding(settings, origin))
        batches = [opened.enter_context(first.open(_PROBE_GAMES))]
        spec = batches[0].spec
        others = settings.encoded_as(spec.encoding).games[1:]
        batches += [opened.enter_context(game.open(_PROBE_GAMES)) for game in others]
        require_agreement(team.gather({"the game": spec.describe()}))
        for number, games in enumerate(batches, 1):
            require_same_spaces(spec, games.spec, number)
            if settings.agent.searches_at_play or settings.eval.simulations:
                games.require_search(settings.agent.kind)
            if settings.agent.searches_at_play and games.hides:
                raise SparringError(
                    f"{settings.agent.kind} cannot learn this game: it hides something from its "
                    "players, and a search cannot learn to bluff. Leave agent.kind out."
                )
        if origin:
            start = read_warm_start(Path(origin), spec, settings.agent.network.code)
            settings = settings.changed(agent=with_shape_of(start, request))
        settings = settings.encoded_as(spec.encoding)
        with error_context(at_step_0):
            found = traits_of(settings.games[0], batches[0])
            if settings.agent.default_for:
                found = with_shape_of_play(found, batches[0], settings.agent.searches)
            traits = Traits(*team.gather(found)[0])
        settings = with_sizes_chosen(settings.changed(threads=threads), batches[0], traits)
        with error_context(at_step_0):
            reports = [check_games(games, _CHECK_MOVES) for games in batches]
            sample = pooled([play_at_random(games, settings) for games in batches])
        sample = team.leaders(sample)  # so that all measure the same scales, whatever the game
        if not origin:
            settings = with_cell_kinds_found(settings, request.settings, spec, sample)
        scaling = chosen_scaling(batches[0], settings, sample)
    for doubt in dict.fromkeys(d for report in reports for d in report.doubts if team.leads):
        notify(doubt)
    _require_evaluation_fits(settings, spec)
    is_exact = all(report.repeats_exactly and report.restores_exactly for report in reports)
    settings = settings.changed(agent=settings.agent.suited_to(sample.rewards, sample.is_last))
    if spec.seats == 1:
        settings = with_more_episodes(settings, request.settings, sample, batches[0].time_limit)
    if spec.seats == 1 and sample.finds_nothing:
        settings = settings.changed(agent=settings.agent.exploring_harder())
    if settings.teacher.function:
        settings = _with_teaching_by_moves_chosen(settings)
    return Resolved(settings.with_usual(), spec, start, is_exact, sample, scaling)


def _with_teaching_by_moves_chosen(settings: RunSettings) -> RunSettings:
    """Choose how strongly to follow a teacher that is a function, and so names only one move."""
    power = _OUTGROWN if settings.agent.searches_at_play else AUTO
    temperature = temperature_for_moves(settings.agent.output)
    teacher = settings.teacher.with_defaults(temperature=temperature, power=power)
    return settings.changed(teacher=teacher)


def _inherited_encoding(settings: RunSettings, origin: str) -> str:
    """A plain game takes the encoding of a policy that the run starts from, or learns from."""
    if origin:
        return encoding_of(Path(origin))
    with suppress(SparringError):  # a wrong name is told of when the policy is loaded
        for named in filter(None, (settings.teacher.policies, settings.league.pool)):
            return encoding_of(Path(str(matching(named)[0])))
    return ""


def _require_evaluation_fits(settings: RunSettings, spec: GameSpec) -> None:
    """Check now, so that a mistake is refused before the run folder is written."""
    against, network = settings.eval.against or (), settings.agent.network.code
    for game in settings.games:
        if settings.eval.game:
            with settings.eval.version_of(game).open(1) as games:
                spec.require_spaces_of(games.spec, "eval.game changes the spaces. The agent")
        with error_context(lambda: "This is about the setting eval.against."):
            for opponent in opponents_for(game, spec.seats, against, network):
                who = opponent.who
                if isinstance(who, Policy) and not needs_translation(who.spec, spec):
                    who.spec.require_spaces_of(spec, f"The policy {opponent.name}")
