"""`sparring.playtest`."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field

from sparring.base.errors import SparringError, brief, situated
from sparring.base.output import notify
from sparring.base.seeds import MAX_SEED, episode_seeds, stream
from sparring.base.settings import AUTO, Settings, merge
from sparring.experiments.playtest import budget, figures
from sparring.experiments.playtest.answers import answers_to
from sparring.experiments.playtest.estimates import share
from sparring.experiments.playtest.moves import moves_of
from sparring.experiments.playtest.page import write_page
from sparring.experiments.playtest.probes import probe
from sparring.experiments.playtest.self_play import self_play
from sparring.experiments.report.templating import require_html
from sparring.games.catalog import GameName, game_settings
from sparring.games.protocol import MAX_SEATS, Games
from sparring.games.settings import GameSettings
from sparring.games.traits import opened_to_play
from sparring.matches.evaluation import play_episodes
from sparring.matches.lookup import PlayerName, as_seen_by, entrant_for, only_game_settings
from sparring.matches.seating import one_against_the_rest
from sparring.models.policy import Policy
from sparring.models.policy_files import Networks
from sparring.players.appraiser import Appraiser
from sparring.players.bots import RANDOM
from sparring.players.entrant import Entrant

MAX_GAMES, MAX_VARIANTS = 100_000, 16

_BATCH, _SAMPLE_BATCH, _WEAKER_LEVEL = 128, 16, 5
_SKILL_GAMES = 0.25  # against each weaker player, as a share of all


class PlaytestOptions(Settings):
    games: int = Field(AUTO, ge=10, le=MAX_GAMES)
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
        games: How many to play. By default 1,000, or as few as 200 of a slow game.
        seed: Picks the deals.
        variants: Values to compare, by setting, as in `{"game.options.goal": [50, 100]}`.
        out: An HTML page to write.
        network: The class or `FILE.py:NAME` of a policy's network, if that is your own code.
        settings: `game` is a dict of the game's settings.

    Returns:
        `games`, `player`, `seats`, `draws`, `length`, `skill`, `choices`, `moves`, `foresight`,
        and `answers` in sentences. With several variants, only `variants`: a list of such
        results, each with its `settings`.

    Raises:
        SparringError: The game has no rivals, or the player cannot play it.
    """
    options = PlaytestOptions.parse({"games": games, "seed": seed})
    page = None if out is None else require_html(Path(out), "playtest")
    common, changes = only_game_settings(settings) | {"id": name}, _combinations(variants or {})
    tests = []
    for change in changes:  # all are checked before any is played
        with situated(lambda: f"This is about the variant {change}." * bool(change)):  # noqa: B023
            game = game_settings(merge(common, only_game_settings(change))).seating(MAX_SEATS)
            tests.append(_Playtest(game, player, network))
    if not player:  # one player for all variants, or they could not be compared
        simulations = min(test.costs.simulations_for(options.games) for test in tests)
        for test in tests:
            test.player = replace(
                test.player, name=f"mcts-{simulations}", who=f"mcts-{simulations}"
            )
    count = options.games or min(test.affordable_games for test in tests)
    results = [test.run(count, options.seed) for test in tests]
    result = results[0]
    if len(results) > 1:
        result = {"variants": [{"settings": c} | r for c, r in zip(changes, results, strict=True)]}
    if page:
        write_page(page, tests[0].game.id, result)
    return result


def _combinations(variants: Mapping[str, Sequence[Any]]) -> list[dict[str, Any]]:
    for key, values in variants.items():
        if isinstance(values, str) or not isinstance(values, Sequence) or not values:
            raise SparringError(f"{key} = {brief(values)}: list the values to compare, as a,b,c.")
    if (count := prod(map(len, variants.values()))) > MAX_VARIANTS:
        raise SparringError(f"That makes {count:,} variants, and the limit is {MAX_VARIANTS}.")
    return [dict(zip(variants, values, strict=True)) for values in product(*variants.values())]


class _Playtest:
    def __init__(self, game: GameSettings, player: PlayerName | None, network: Networks) -> None:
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
            # OpenSpiel's own search is quicker, but it would see the cards.
            self.player = replace(self.player, uses_own_mcts=self.player.is_mcts and games.hides)
            self.player.player(games, np.random.default_rng(0))  # which checks that they fit
            self.costs = budget.costs_of(games, Appraiser(self._policy, games, True))
            self._search = self.player.search_in(games)

    @property
    def affordable_games(self) -> int:
        return self.costs.games_for(self.player, self._search)

    def run(self, count: int, seed: int) -> dict[str, Any]:
        notify(f"Playing {count:,} games of {self.player.name} against itself.")
        rng, seeds = stream(seed, "moves"), episode_seeds(stream(seed, "test"), count)
        with self.game.open(min(count, _BATCH)) as games:
            # A policy draws its moves, or a game without luck would be played only once.
            player = self.player.player(games, rng, sample=True)
            played = self_play(games, player, seeds, self._seats, rng)
            skill = self._skill(games, seeds[: max(int(_SKILL_GAMES * count), 10)], rng)
        with self.game.open(1) as games:
            appraiser = Appraiser(self._policy, games, True)
            probed = self.costs.probed_games() * appraiser.knows_chances
            probes = probe(games, appraiser, played, probed, rng)
        result = {
            "games": count,
            "distinct_games": played.distinct,
            "player": self.player.name,
            "seats": figures.seats_of(played),
            "draws": figures.draws_of(played),
            "length": figures.length_of(played),
            "skill": skill,
            "choices": figures.choices_of(played),
            "moves": moves_of(played, probes),
            "foresight": figures.foresight_of(probes),
        }
        return result | {"answers": answers_to(result)}

    def _skill(
        self, games: Games, seeds: np.ndarray, rng: np.random.Generator
    ) -> list[dict[str, Any]]:
        """Play it in one seat, with all the others random, and then with all at a lower level."""
        player, rows = self.player, []
        rivals: dict[int | None, Entrant] = {}
        if player.who != RANDOM:
            rivals[None] = Entrant(RANDOM, RANDOM)
        is_least = player.who == f"mcts-{budget.FEWEST_SIMULATIONS}"  # all its levels are alike
        if player.has_levels and player.level > _WEAKER_LEVEL and not is_least:
            rivals[_WEAKER_LEVEL] = player.at_level(_WEAKER_LEVEL)
        for level, rival in rivals.items():
            seating = one_against_the_rest([player, rival], games, rng, sample=True)
            wins = play_episodes(seating, seeds).get("win", np.zeros(len(seeds)))
            row = {"against": "itself" if level else RANDOM, "level": level, "games": len(wins)}
            rows.append(row | share(wins).to_json("win_share"))
        return rows
