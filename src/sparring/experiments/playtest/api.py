"""`sparring.playtest`."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import Float64
from pydantic import Field

from sparring.experiments.playtest import budget, figures
from sparring.experiments.playtest.answers import answers_to
from sparring.experiments.playtest.comparison import comparison_of
from sparring.experiments.playtest.estimates import share
from sparring.experiments.playtest.moves import moves_of, times_offered
from sparring.experiments.playtest.page import write_page
from sparring.experiments.playtest.probes import Probe, probe
from sparring.experiments.playtest.progress import PlaytestProgress
from sparring.experiments.playtest.self_play import BATCH, SelfPlay, self_play
from sparring.experiments.report.templating import require_html
from sparring.games.catalog import GameName, game_settings, only_game_settings
from sparring.games.protocol import MAX_SEATS, Games, Seeds
from sparring.games.settings import GameSettings
from sparring.games.traits import opened_to_play, stakes_of
from sparring.play.matches.company import Company, Shard
from sparring.play.matches.evaluation import moves_of_episodes
from sparring.play.matches.lookup import PlayerName, as_seen_by, entrant_for
from sparring.play.matches.seating import one_against_the_rest
from sparring.play.players.appraiser import Appraiser
from sparring.play.players.bots import RANDOM
from sparring.play.players.entrant import Entrant
from sparring.play.policy import Policy
from sparring.play.policy_files import Networks
from sparring.runtime.errors import SparringError, brief, error_context
from sparring.runtime.output import notify
from sparring.runtime.seeds import MAX_SEED, episode_seeds, stream
from sparring.schema.settings import AUTO, Settings, merge

MAX_GAMES, MAX_VARIANTS = 100_000, 16

_SAMPLE_BATCH, _WEAKER_LEVEL = 16, 5


class PlaytestOptions(Settings):
    games: int = Field(AUTO, ge=budget.FEWEST_GAMES, le=MAX_GAMES)
    seed: int = Field(ge=0, le=MAX_SEED)


def playtest(
    name: GameName,
    player: PlayerName | None = None,
    *,
    games: int | None = None,
    seed: int = 0,
    variants: Mapping[str, Sequence[Any]] | None = None,
    out: str | os.PathLike[str] | None = None,
    network: Networks = None,
    **settings: Any,
) -> dict[str, Any]:
    """Play a game many times with one player in every seat, and tell whether it is fair.

    Args:
        name: A game id, or a callable that returns the game.
        player: As for `arena`. By default it is `mcts`, with fewer simulations in a slow game.
        games: How many to play. By default 1,000, or fewer of a slow game.
        seed: Picks the deals.
        variants: Values to compare, by setting, as in `{"game.options.goal": [50, 100]}`.
        out: An HTML page to write.
        network: The class or `FILE.py:NAME` of a policy's network, if that is your own code.
        settings: `game` is a dict of the game's settings.

    Returns:
        `games`, `player`, `seats`, `draws`, `length`, `skill`, `choices`, `moves`, `foresight`,
        `too_few` for the figures that lacked games, and `answers` in sentences. With several
        variants, only `variants`, a list of such results with their `settings`, and a `comparison`
        in sentences. With `out`, `page` is its path, or None if it could not be written.

    Raises:
        SparringError: The game has no rivals, or the player cannot play it, or is too slow for
            even 10 games and `games` is not given.
    """
    options = PlaytestOptions.parse({"games": games, "seed": seed})
    page = None if out is None else require_html(Path(out), "playtest")
    common, changes = only_game_settings(settings) | {"id": name}, _combinations(variants or {})
    tests, results = [], []
    with PlaytestProgress() as progress:
        progress.begin("Sizing up the game.")
        for change in changes:  # all are checked before any is played
            with error_context(lambda: f"This is about the variant {change}." if change else ""):  # noqa: B023
                game = game_settings(merge(common, only_game_settings(change))).seating(MAX_SEATS)
                tests.append(_Playtest(game, player, network, progress))
        if not player:  # one player for all variants, or they could not be compared
            mcts = f"mcts-{min(test.costs.simulations_for(options.games) for test in tests)}"
            for test in tests:
                test.player = replace(test.player, name=mcts, who=mcts)
        count = options.games or _affordable_games(max(tests, key=lambda x: x.seconds_a_game))
        for number, test in enumerate(tests, 1):
            if len(tests) > 1:
                progress.begin(f"Variant {number} of {len(tests)}.")
            results.append(test.run(count, options.seed))
    result = results[0]
    if len(results) > 1:
        compared = [{"settings": c} | r for c, r in zip(changes, results, strict=True)]
        result = {"variants": compared, "comparison": comparison_of(compared)}
    if page:
        try:
            write_page(page, tests[0].game.id, result)
        except SparringError as error:  # which must not cost the minutes of play
            notify(f"Error: {error}")
            return result | {"page": None}
    return result | {"page": str(page)} if page else result


def _combinations(variants: Mapping[str, Sequence[Any]]) -> list[dict[str, Any]]:
    for key, values in variants.items():
        if isinstance(values, str) or not isinstance(values, Sequence) or not values:
            raise SparringError(f"{key} = {brief(values)}: list the values to compare, as a,b,c.")
    if (count := prod(map(len, variants.values()))) > MAX_VARIANTS:
        raise SparringError(f"That makes {count:,} variants, and the limit is {MAX_VARIANTS}.")
    return [dict(zip(variants, values, strict=True)) for values in product(*variants.values())]


def _affordable_games(test: "_Playtest") -> int:
    if (count := budget.affordable_games(test.seconds_a_game)) < budget.FEWEST_GAMES:
        raise SparringError(
            f"A game of {test.player.name} against itself takes about {test.seconds_a_game:,.0f} "
            f"seconds, so even {budget.FEWEST_GAMES} are over the budget of "
            f"{budget.PLAYING_SECONDS}. Name a quicker player after the game, such as a bot or a "
            "trained policy, or say with --games how many you will wait for."
        )
    return count


def _ends_of_shard(company: Company, shard: Shard) -> Float64[np.ndarray, "games 3"]:
    """Return the first entrant's share of each win, its score, and 1 if the game was a draw."""
    first, seeds, rng = shard
    with company.game.open(min(len(seeds), BATCH)) as games:
        seating = one_against_the_rest(company.entrants, games, rng, True, None, first)
        ends, turn = np.zeros((len(seeds), 3)), games.turn
        for playing, episodes in moves_of_episodes(seating, seeds):
            # What a game's last move writes stays.
            ends[episodes, :2] = seating.first_players_mean(playing, turn.figures)[:, :2]
            winners = (turn.figures[playing, :, 0] > 0).sum(axis=-1)
            ends[episodes, 2] = winners % turn.seats[playing] == 0
    return ends


class _Playtest:
    def __init__(
        self,
        game: GameSettings,
        player: PlayerName | None,
        network: Networks,
        progress: PlaytestProgress,
    ) -> None:
        self._progress = progress
        self.player = entrant_for(player, game, network) if player else Entrant("mcts", "mcts")
        self._policy = self.player.who if isinstance(self.player.who, Policy) else None
        with opened_to_play(as_seen_by([self.player], game), _SAMPLE_BATCH) as (self.game, games):
            games.reset(games.everyone, games.everyone)
            self._seats = int(games.turn.seats[0])
            if self._seats == 1 or self.game.is_cooperative:
                raise SparringError(
                    f"A playtest is for games between rivals, and {game.id} has none. "
                    "`sparring eval` scores a player on it."
                )
            if self.player.is_mcts and games.why_no_search:
                raise SparringError(
                    f"mcts cannot search this game: {games.why_no_search}. Name another player "
                    "after the game, such as a trained policy or random."
                )
            self.player.player(games, np.random.default_rng(0))  # which checks that they fit
            self._stakes = stakes_of(self.game, games)
            self.costs = budget.costs_of(games, Appraiser(self._policy, games, True))
            self._search = self.player.search_in(games)
        if not self.player.has_levels and self.player.who != RANDOM:
            # What a bot does in a worker could not be counted here.
            here = self.game.changed(workers=0) if getattr(self.game, "workers", 0) else self.game
            with here.open(1) as games:
                bot = self.player.player(games, np.random.default_rng(0))
                self.costs = budget.with_bot(self.costs, games, bot)

    @property
    def seconds_a_game(self) -> float:
        return self.costs.seconds_a_game(self.player, self._search)

    def run(self, count: int, seed: int) -> dict[str, Any]:
        stage = f"Playing {count:,} games of {self.player.name} against itself."
        if (seconds := count * self.seconds_a_game) > budget.PLAYING_SECONDS:
            stage += f" That may take {seconds / 60:,.0f} minutes."
        self._progress.begin(stage)
        rng, seeds = stream(seed, "moves"), episode_seeds(stream(seed, "test"), count)
        rivals = self._weaker_rivals()
        skill_games = budget.skill_games(count, self.seconds_a_game, len(rivals))
        company = Company(self.game, [self.player])
        played = self_play(company, seeds, seed, self._seats, self._stakes, self._progress)
        skill = [
            self._skill(level, rival, seeds[:skill_games], seed)
            for level, rival in rivals.items()
            if skill_games
        ]
        with self.game.open(1) as games:
            appraiser = Appraiser(self._policy, games, True, self._stakes)
            # Random rivals give nothing away and can be bluffed, so against them a fold never pays.
            trusts_leads = bool(self._policy) or not games.hides
            plan, probes = self._probed(games, appraiser, played, rng)
        self._progress.begin("Summing up.")
        is_short = {
            "seats": count < budget.ENOUGH_GAMES,
            "skill": rivals and not skill_games,
            "moves": count < budget.ENOUGH_GAMES,
            "lead": appraiser.knows_chances and not plan.tries_every_move,
            "foresight": appraiser.knows_chances and not plan.games,
        }
        offered = times_offered(played)
        result = {
            "games": count,
            "distinct_games": played.distinct,
            "probed_games": plan.games,
            "player": self.player.name,
            "plays_for": "score" if self._stakes else "win",
            "is_sure": self.costs.is_sure,
            "seats": figures.seats_of(played),
            "draws": figures.draws_of(played),
            "length": figures.length_of(played),
            "skill": skill,
            "choices": figures.choices_of(played),
            "distinct_moves": int(np.count_nonzero(offered)),
            "moves": moves_of(played, offered, probes, trusts_leads),
            "foresight": figures.foresight_of(probes, played),
            "too_few": [figure for figure, short in is_short.items() if short],
        }
        return result | {"answers": answers_to(result)}

    def _weaker_rivals(self) -> dict[int | None, Entrant]:
        """Return random play and the player at a lower level, by their levels."""
        player = self.player
        rivals: dict[int | None, Entrant] = {}
        if player.who != RANDOM:
            rivals[None] = Entrant(RANDOM, RANDOM)
        is_least = player.who == f"mcts-{budget.FEWEST_SIMULATIONS}"  # all its levels are alike
        if player.has_levels and player.level > _WEAKER_LEVEL and not is_least:
            rivals[_WEAKER_LEVEL] = player.at_level(_WEAKER_LEVEL)
        return rivals

    def _skill(self, level: int | None, rival: Entrant, seeds: Seeds, seed: int) -> dict[str, Any]:
        """Play it in one seat, with the rival in all the others."""
        against = f"itself at level {level}" if level else "random play"
        self._progress.begin(f"Playing {len(seeds):,} games against {against}.")
        company = Company(self.game, [self.player, rival])
        ends = np.concatenate(company.play(_ends_of_shard, seeds, seed, self._progress.update))
        row: dict[str, Any] = {"against": "itself" if level else RANDOM, "level": level}
        row["games"] = len(seeds)
        shares = np.nan_to_num(ends[:, 0])
        row |= share(shares).to_json("win_share") | figures.outcomes_of(shares, ends[:, -1] > 0)
        return row | {"score": figures.mean_score(ends[:, 1])} if self._stakes else row

    def _probed(
        self, games: Games, appraiser: Appraiser, played: SelfPlay, rng: np.random.Generator
    ) -> tuple[budget.Probing, list[Probe]]:
        widths = [len(turn.legal) for turns in played.turns for turn in turns]
        count = len(played.turns)
        plan = self.costs.probing(count, len(widths) / count, float(np.mean(widths)))
        if not plan.games or not appraiser.knows_chances:
            return budget.Probing(0, False), []
        self._progress.begin(f"Playing on from positions of {plan.games:,} games.")
        return plan, probe(games, appraiser, played, plan, rng, self._progress)
