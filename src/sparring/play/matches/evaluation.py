"""Playing whole episodes without learning, and summing them up."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float64
from pydantic import Field

from sparring.games.protocol import IDLE, Indices, Seeds
from sparring.games.settings import GameSettings
from sparring.games.traits import opened_to_play
from sparring.play.matches.company import Company, Shard
from sparring.play.matches.courses import HOW_TO_VARY, Courses
from sparring.play.matches.cutoff import Cutoff
from sparring.play.matches.intervals import Repeats, Values, mean_interval, share_interval
from sparring.play.matches.lookup import PlayerName, arrange_match, opponents_for
from sparring.play.matches.seating import SELF, Seating, one_against_the_rest
from sparring.play.matches.stalls import Stalls
from sparring.play.players.entrant import Entrant
from sparring.play.policy_files import Networks
from sparring.runtime.output import notify
from sparring.runtime.seeds import MAX_SEED, episode_seeds, stream
from sparring.schema.settings import Settings

MAX_EPISODES = 100_000  # as for `eval.episodes` in training

Results = dict[str, Float64[np.ndarray, " episodes"]]
"""`return`, `length` and each figure that the game reported, by episode."""


class Summary(NamedTuple):
    stats: dict[str, dict[str, float | None]]
    distinct: int  # how many of the episodes differ from each other
    notice: str  # if they repeat each other, or the player got stuck


class Episodes(NamedTuple):
    results: Results  # with NaN where a figure was not reported
    repeats: Repeats
    stalls: str  # a notice, if the player got stuck

    @property
    def size(self) -> int:
        return len(self.repeats)

    def reported(self) -> Results:
        return reported(self.results)


class PlayOptions(Settings):
    episodes: int = Field(ge=1, le=MAX_EPISODES)
    seed: int = Field(ge=0, le=MAX_SEED)

    def seeds(self) -> Seeds:
        # A stream that neither trains a policy nor picks the best one, whatever the seed.
        return episode_seeds(stream(self.seed, "test"), self.episodes)


def evaluate(
    policy: PlayerName,
    *,
    episodes: int = 100,
    seed: int = 0,
    sample: bool = False,
    against: Sequence[PlayerName] = (),
    network: Networks = None,
    **settings: Any,
) -> dict[str, Any]:
    """Score a policy on fresh episodes.

    Args:
        policy: A `Policy`, its file, a run folder, "random" or a bot, perhaps with "@STRENGTH".
            A policy may have "@sims=N" or "@seconds=S". In a plain game, a function is a bot.
        episodes: How many to play.
        seed: Picks the episodes, from a stream that neither trains a policy nor picks the best.
        sample: Draw its moves from its distribution instead of taking the best.
        against: Who fills the other seats, as it takes each in turn. With "self", its results
            are its seats' mean. They sample only if named as "PLAYER@sample".
        network: The class or `FILE.py:NAME` of a policy's network, if that is your own code.
        settings: `game` is a dict of changes to the policy's game, or another id or callable.

    Returns:
        `episodes`, and for `return`, `length` and each figure of the game its `mean`, `std`, `p10`,
        `p90`, and `low` and `high` for the 95% interval of the mean. A policy that searches adds
        its `simulations` or `seconds`.

    Raises:
        SparringError: A player cannot be found or does not fit the game, or the game fails.
    """
    options = PlayOptions.parse({"episodes": episodes, "seed": seed})
    match = arrange_match(policy, settings, network)
    count = batch_size(match.game, options.episodes, [match.player])
    with opened_to_play(match.game, count) as (game, games):
        entrants = [match.player, *opponents_for(game, games.spec.seats, against, network)]
        # A search is slow enough to share among the cores. A lone player is watched for stalls.
        if (company := Company(game, entrants)).searches and games.spec.seats > 1:
            parts = company.play(partial(_play_shard, sample), options.seeds(), options.seed)
            results = {name: np.concatenate([x[name] for x, _ in parts]) for name in parts[0][0]}
            is_alone = all(x.who == SELF for x in entrants[1:])
            courses = Courses.joined([x for _, x in parts])
            summary = _summary(results, courses, is_alone, games.spec.seats)
        else:
            seating = one_against_the_rest(entrants, games, stream(options.seed, "moves"), sample)
            summary = summary_of_episodes(seating, options.seeds())
    if summary.notice:
        notify(summary.notice)
    return {"episodes": options.episodes, **match.player.notes_in(games), **summary.stats}


def _play_shard(sample: bool, company: Company, shard: Shard) -> tuple[Results, Courses]:
    game, entrants = company.game, company.entrants
    with game.open(batch_size(game, len(shard.seeds), entrants)) as games:
        seating = one_against_the_rest(entrants, games, shard.rng, sample, None, shard.first)
        courses = Courses(len(shard.seeds), games.spec.seats)
        return _unfiltered_results(seating, shard.seeds, courses), courses


def batch_size(game: GameSettings, episodes: int, players: Sequence[Entrant] = ()) -> int:
    """A search gains much from a large batch, and other players of an outside game little."""
    return min(episodes, 128 if game.compiled or any(x.may_search for x in players) else 16)


def summary_of_episodes(seating: Seating, seeds: Seeds, cutoff: Cutoff | None = None) -> Summary:
    games = seating.games
    courses, stalls = Courses(len(seeds), games.spec.seats), Stalls(games)
    results = _unfiltered_results(seating, seeds, courses, stalls=stalls, cutoff=cutoff)
    summary = _summary(results, courses, len(seating.players) == 1, games.spec.seats)
    return summary._replace(notice=f"{summary.notice}\n{stalls.notice()}".strip())


def _summary(results: Results, courses: Courses, is_alone: bool, seats: int) -> Summary:
    repeats, notice = courses.repeats(), ""
    if repeats.any():
        notice = courses.notice()
        if is_alone:  # the score is then no estimate: it is what the policy gets
            repeats[:] = False
            notice = (
                f"Of {len(repeats):,} episodes, {courses.distinct_in_words}, so the intervals say "
                f"nothing about other starts. {HOW_TO_VARY}"
            )
    stats = {}
    for name, values in reported(results).items():
        kept = repeats if len(values) == len(repeats) else repeats[~np.isnan(results[name])]
        stats[name] = summarise(values, kept, name == "win" and seats > 1)
    return Summary(stats, courses.distinct, notice)


def play_episodes(seating: Seating, seeds: Seeds, opening: int = 0) -> Results:
    """Play one episode for each seed, each to its end, so that short ones are not favoured."""
    return reported(_unfiltered_results(seating, seeds, None, opening))


def play_match(
    seating: Seating,
    seeds: Seeds,
    opening: int = 0,
    cutoff: Cutoff | None = None,
    finds_repeats: bool = False,
) -> Episodes:
    """Play one episode for each seed. Any that a `cutoff` left no time to start are left out."""
    courses = Courses(len(seeds), seating.games.spec.seats) if finds_repeats else None
    stalls = Stalls(seating.games)
    results = _unfiltered_results(seating, seeds, courses, opening, stalls, cutoff)
    repeats = courses.repeats() if courses else np.zeros(len(seeds), bool)
    started = results["length"] > 0
    kept = {name: values[started] for name, values in results.items()}
    return Episodes(kept, repeats[started], stalls.notice())


def joined(parts: Sequence[Episodes]) -> Episodes:
    results = {name: np.concatenate([x.results[name] for x in parts]) for name in parts[0].results}
    return Episodes(results, np.concatenate([x.repeats for x in parts]), parts[-1].stalls)


def _unfiltered_results(
    seating: Seating,
    seeds: Seeds,
    courses: Courses | None,
    opening: int = 0,
    stalls: Stalls | None = None,
    cutoff: Cutoff | None = None,
) -> Results:
    games, turn = seating.games, seating.games.turn
    table = np.zeros((len(seeds), 2 + len(games.spec.figures)))
    for playing, episodes in moves_of_episodes(seating, seeds, courses, opening, stalls, cutoff):
        table[episodes, 0] += games.spec.paid(seating.first_players_mean(playing, turn.reward))
        table[episodes, 1] += 1
        # What an episode's last move writes stays.
        table[episodes, 2:] = seating.first_players_mean(playing, turn.figures)
    names = ("return", "length", *games.spec.figures)
    return dict(zip(names, table.T, strict=True))


def moves_of_episodes(
    seating: Seating,
    seeds: Seeds,
    courses: Courses | None = None,
    opening: int = 0,
    stalls: Stalls | None = None,
    cutoff: Cutoff | None = None,
) -> Iterator[tuple[Indices, Indices]]:
    """Play episodes, and after each step yield the games that moved and their episodes' numbers.

    The first `opening` moves of each are random ones, which follow its seed.
    """
    games, moves = seating.games, np.zeros(seating.games.count, np.int64)
    episode = np.full(games.count, IDLE)
    free, started = games.everyone, 0
    while True:
        episode[free] = IDLE
        starting = free[: len(seeds) - started]
        if len(starting):
            episode[starting] = started + np.arange(len(starting))
            started, moves[starting] = started + len(starting), 0
            games.reset(starting, seeds[episode[starting]])
            seating.begin_episodes(starting, seating.lineups_by_rota(starting, episode[starting]))
        playing = np.flatnonzero(episode != IDLE)
        if not len(playing):
            return
        actions = np.where(episode == IDLE, IDLE, seating.choose())
        for game in playing[moves[playing] < opening]:
            rng = np.random.default_rng([seeds[episode[game]], moves[game]])
            actions[game] = rng.choice(np.flatnonzero(games.turn.mask[game]))
            seating.note_move(game, actions[game])
        moves += 1
        if courses:
            courses.note_moves(seating, actions, playing, episode[playing])
        games.step(actions)
        if courses:
            courses.note_rewards(games.turn, playing, episode[playing])
        if stalls:
            stalls.note_step(playing, actions)
        if cutoff:
            cutoff.after_step(games, playing, moves[playing])
        yield playing, episode[playing]
        if cutoff and cutoff.ran_out_of_time:
            return
        free = np.flatnonzero(games.turn.over)


def reported(results: Results) -> Results:
    """Drop the figures never reported. A game that says `win` only on a win lost the rest."""
    kept = ((name, x) for name, x in results.items() if not np.isnan(x).all())
    return {name: np.nan_to_num(x) if name == "win" else x[~np.isnan(x)] for name, x in kept}


def summarise(
    values: Values, repeats: Repeats | None = None, is_share: bool = False
) -> dict[str, float | None]:
    is_share = is_share or bool(np.isin(values, (0, 1)).all())
    ends = share_interval(values, None, repeats) if is_share else mean_interval(values, repeats)
    mean, (p10, p90) = float(values.mean()), np.percentile(values, [10, 90]).tolist()
    std = float(values.std(ddof=1)) if len(values) > 1 else 0.0
    return {"mean": mean, "std": std, "p10": p10, "p90": p90, "low": ends[0], "high": ends[1]}
