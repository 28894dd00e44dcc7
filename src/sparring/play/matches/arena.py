"""Players against each other, with seats rotated and deals shared."""

from collections.abc import Sequence
from functools import partial
from itertools import combinations
from math import ceil, comb
from typing import Any

import numpy as np
from jaxtyping import Float32
from pydantic import Field

from sparring.games.catalog import GameName, game_settings, only_game_settings
from sparring.games.settings import GameSettings
from sparring.games.traits import opened_to_play, sides_of, stakes_of
from sparring.play.matches.company import Company, Shard
from sparring.play.matches.courses import NEARLY_ALL, Courses
from sparring.play.matches.evaluation import batch_size, moves_of_episodes
from sparring.play.matches.intervals import Deals, Repeats, mean_interval, share_interval
from sparring.play.matches.lookup import PlayerName, as_seen_by, entrant_for
from sparring.play.matches.ratings import Ratings
from sparring.play.matches.seating import Lineups, Seating
from sparring.play.policy_files import Networks
from sparring.runtime.errors import SparringError
from sparring.runtime.output import notify
from sparring.runtime.seeds import MAX_SEED, episode_seeds, stream
from sparring.schema.settings import AUTO, Settings

MAX_PLAYERS, MAX_GAMES = 64, 1_000_000

_USUAL_GAMES = 1000

_USUAL_RATING, _RATING_A_STAKE = 25, 25 / 3

Results = Float32[np.ndarray, "games seats 2"]  # the share of the win, and the score


class ArenaOptions(Settings):
    games: int = Field(AUTO, ge=1, le=MAX_GAMES)
    seed: int = Field(ge=0, le=MAX_SEED)
    opening: int = Field(0, ge=0, le=10_000)


def arena(
    name: GameName,
    players: Sequence[PlayerName],
    /,
    *,
    games: int | None = None,
    seed: int = 0,
    sample: bool = False,
    opening: int = 0,
    network: Networks = None,
    **settings: Any,
) -> dict[str, Any]:
    """Play policies and bots against each other, with seats rotated and deals shared.

    Args:
        name: A game id, or a callable that returns the game.
        players: Each as for `evaluate`. If there are more than seats, all sets meet equally often.
            In a game with partners each plays for a whole side, unless there is one for each seat.
        games: How many to play in all. By default there are about 1,000.
        seed: Picks the deals.
        sample: Policies draw their moves, unless they are named as "PLAYER@best".
        opening: Each deal starts with this many random moves, the same from every seat.
        network: The class or `FILE.py:NAME` of a policy's network, if that is your own code.
        settings: `game` is a dict of the game's settings.

    Returns:
        `games`, `distinct_games`, `seats`, `plays_for`, any `cross` table, and `players`, each with
        its `name`, `games`, `win_share`, `low` and `high` for its 95% interval, `score` and
        `rating`, and if it searches its `simulations` or `seconds`.

    Raises:
        SparringError: A player cannot be found, or the players cannot fill a table.
    """
    options = ArenaOptions.parse({"games": games, "seed": seed, "opening": opening})
    game, sides = table_for(name, players, settings)
    entrants = [entrant_for(player, game, network) for player in players]
    seats = len(sides)
    lineups, deals = _schedule_for_sides(len(players), sides, options)
    seeds = episode_seeds(stream(options.seed, "test"), deals.max() + 1)[deals]
    game = as_seen_by(entrants, game)
    with game.open(1) as probe:
        notes, stakes = [entrant.notes_in(probe) for entrant in entrants], stakes_of(game, probe)
    play = partial(_play_shard, lineups, sample, options.opening)
    by_shard, followed = zip(*Company(game, entrants).play(play, seeds, options.seed), strict=True)
    results, courses = np.concatenate(by_shard), Courses.joined(followed)
    repeats = courses.repeats([list(players).index(player) for player in players])
    if repeats.any():
        notify(courses.notice())
    if len(players) != seats:  # each played for a whole side
        firsts = [sides.index(side) for side in range(max(sides) + 1)]
        lineups, results = lineups[:, firsts], results[:, firsts]
        results[..., 0] *= seats // len(firsts)
        seats = len(firsts)
    has_winners = not np.isnan(results[..., 0]).all()
    if has_winners:  # a game that says `win` only on a win lost the rest
        results[..., 0] = np.nan_to_num(results[..., 0])
    ratings = _ratings(lineups, results, repeats, options.seed)
    rows, mean_score = [], float(np.nan_to_num(results[..., 1]).mean())
    for number, entrant in enumerate(entrants):
        played, own_seats = np.nonzero(lineups == number)
        wins, scores = results[played, own_seats].astype(float).T
        scores = scores[np.isfinite(scores)]
        row: dict[str, Any] = {"name": entrant.name, "win_share": None, "low": None, "high": None}
        row |= {"score": float(scores.mean()) if len(scores) else None, "rating": None}
        if has_winners:
            low, high = share_interval(wins, deals[played], repeats[played])
            row |= {"win_share": float(wins.mean()), "low": low, "high": high}
            row["rating"] = ratings[number]
        if stakes:  # a player who wins less often may well win more
            row["rating"] = _USUAL_RATING + _RATING_A_STAKE * (scores.mean() - mean_score) / stakes
            row["score_low"], row["score_high"] = mean_interval(scores, repeats[played])
        rows.append(row | {"games": len(wins)} | notes[number])
    report = {"games": len(seeds), "seats": seats, "players": rows}
    report |= {"distinct_games": courses.distinct, "plays_for": "score" if stakes else "win"}
    if len(players) > seats and has_winners:
        report["cross"] = _cross_table(lineups, results, bool(stakes))
    return report


def table_for(
    name: GameName, players: Sequence[PlayerName], settings: dict[str, Any]
) -> tuple[GameSettings, list[int]]:
    """Return the game at a table that these players can fill, and the side of each seat."""
    if isinstance(players, str) or not 1 <= len(players) <= MAX_PLAYERS:
        raise SparringError(f"Name a list of up to {MAX_PLAYERS} players after the game.")
    game = game_settings(only_game_settings(settings) | {"id": name}).seating(len(players))
    with opened_to_play(game, 1) as (game, probe):
        probe.reset(probe.everyone, probe.everyone)
        seats = int(probe.turn.seats[0])
        sides = sides_of(game, probe)[:seats]
    if seats == 1:
        raise SparringError(f"{game.id} is for one player. `sparring eval` scores a policy on it.")
    if len(players) <= max(sides):
        raise SparringError(f"{game.id} is for {seats} players, not {len(players)}.")
    return game, sides


def _schedule_for_sides(
    players: int, sides: list[int], options: ArenaOptions
) -> tuple[Lineups, Deals]:
    """Keep partners together: as they were named if each seat has a player, or else one a side."""
    seats, count = len(sides), max(sides) + 1
    if players != seats or count == seats:
        lineups, deals = _schedule(players, count, options)
        return lineups[:, sides], deals
    lineups, deals = _schedule(count, count, options)
    members = np.argsort(sides, kind="stable").reshape(count, -1)
    places = [sides[:seat].count(side) for seat, side in enumerate(sides)]
    return members[lineups[:, sides], places], deals


def _schedule(players: int, seats: int, options: ArenaOptions) -> tuple[Lineups, Deals]:
    """Plan each game's players and deal. A set of players plays its deals from every seat.

    No two sets share a deal, or a large round-robin would rest on the luck of very few.
    """
    each_round = comb(players, seats) * seats
    games = options.games or min(ceil(_USUAL_GAMES / each_round) * each_round, MAX_GAMES)
    if players > seats and games < each_round:
        raise SparringError(
            f"A round-robin of {players} players at {seats} seats needs at least {each_round:,} "
            f"games, and there are {games:,}. Raise --games, or name fewer players."
        )
    rounds = ceil(games / each_round)
    tables = np.tile(list(combinations(range(players), seats)), (rounds, 1))
    # Shuffled too, as turning a table round would keep everybody's neighbours.
    tables = stream(options.seed, "seats").permuted(tables, axis=-1)
    turned = np.stack([np.roll(tables, turn, axis=-1) for turn in range(seats)], axis=1)
    return turned.reshape(-1, seats)[:games], np.arange(games) // seats


def _ratings(lineups: Lineups, results: Results, repeats: Repeats, seed: int) -> Ratings:
    """Rate players. If nearly all games repeat, each counts once, or two wins would prove a gulf.

    Among games that vary, the repeats keep their weight, so that all pairings count alike.
    """
    order = stream(seed, "order").permutation(len(lineups))
    if repeats.mean() >= NEARLY_ALL:
        firsts = np.unique(np.c_[lineups, repeats][order], axis=0, return_index=True)[1]
        is_kept = ~repeats[order]
        is_kept[firsts] = True
        order = order[is_kept]
    ratings = Ratings(players_change=False)
    for number in order:
        ratings.add_game(lineups[number].tolist(), results[number].tolist())
    return ratings


def _cross_table(lineups: Lineups, results: Results, by_score: bool) -> list[list[float | None]]:
    """Count how often the row's player was ahead of the column's, or `by_score` by how much."""
    size = int(lineups.max()) + 1
    ahead, met = np.zeros((2, size, size))
    for one, other in combinations(range(lineups.shape[1]), 2):
        in_wins, in_score = np.nan_to_num(results[:, one] - results[:, other]).T
        lead = np.sign(np.where(in_wins, in_wins, in_score))
        for row, column, sign in ((one, other, 1), (other, one, -1)):
            gain = sign * in_score if by_score else (1 + sign * lead) / 2  # a tie counts half
            np.add.at(ahead, (lineups[:, row], lineups[:, column]), gain)
            np.add.at(met, (lineups[:, row], lineups[:, column]), 1)
    return [
        [a / m if m else None for a, m in zip(*row, strict=True)]
        for row in zip(ahead.tolist(), met.tolist(), strict=True)
    ]


def _play_shard(
    lineups: Lineups, sample: bool, opening: int, company: Company, shard: Shard
) -> tuple[Results, Courses]:
    (first, seeds, rng), seats = shard, lineups.shape[1]
    results = np.zeros((len(seeds), seats, 2), np.float32)
    with company.game.open(batch_size(company.game, len(seeds), company.entrants)) as games:
        players = {n: x.player(games, rng, sample) for n, x in enumerate(company.entrants)}
        seating = Seating(games, players, lambda episode, _: lineups[first + episode])
        courses = Courses(len(seeds), games.spec.seats)
        for playing, episodes in moves_of_episodes(seating, seeds, courses, opening):
            over = games.turn.over[playing]
            results[episodes[over]] = games.turn.figures[playing[over], :seats, :2]
    return results, courses
