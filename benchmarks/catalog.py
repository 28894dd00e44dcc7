"""Every benchmark whose figures are published."""

from benchmarks.strength import continual

BENCHMARKS = {each.name: each for each in (continual.QUICK, continual.CRLMAZE)}
