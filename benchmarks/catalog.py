"""The benchmarks whose figures the docs take from `results/`."""

from benchmarks.checks import bundle, intervals, planted_flaws
from benchmarks.peers import race
from benchmarks.speed import cores, games, scale, search
from benchmarks.strength import (
    by_episode,
    continual,
    demonstrations,
    distillation,
    equilibria,
    gin_rummy,
    rivals,
    solo,
    wonders,
)

BENCHMARKS = {
    each.name: each
    for each in (
        rivals.BOARD_GAMES,
        rivals.CARD_GAMES,
        gin_rummy.GIN_RUMMY,
        rivals.SMALL_GAMES,
        equilibria.EQUILIBRIA,
        rivals.LEVELS,
        solo.PACMAN,
        distillation.MAZE,
        by_episode.BDPI,
        continual.QUICK,
        continual.CRLMAZE,
        wonders.WONDERS,
        solo.GYMNASIUM,
        solo.MINATAR,
        solo.MEMORY,
        demonstrations.DEMONSTRATIONS,
        planted_flaws.PLAYTESTS,
        bundle.BUNDLES,
        intervals.INTERVALS,
        race.RACE,
        race.SAME_WORK,
        cores.CORES,
        search.SEARCH,
        games.GAMES,
        scale.SCALE,
    )
}
