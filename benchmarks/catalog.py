"""The benchmarks whose figures the docs take from `results/`."""

from benchmarks.strength import by_episode, continual, distillation, solo

BENCHMARKS = {
    each.name: each
    for each in (
        solo.PACMAN,
        solo.GYMNASIUM,
        distillation.MAZE,
        by_episode.BDPI,
        continual.QUICK,
        continual.CRLMAZE,
    )
}
