"""Fill the pages' tables and charts from `benchmarks/results/`. `make docs` runs this.

A table stands between `<!-- figures: NAME -->` and `<!-- end -->`. NAME is a benchmark, or one
of the README's `HEADLINES`.
"""

import re
from pathlib import Path

from benchmarks.catalog import BENCHMARKS
from benchmarks.charts import CHARTS
from benchmarks.headlines import HEADLINES
from benchmarks.measure import ROOT
from benchmarks.records import Benchmark, Table

_WITH_FIGURES = "reference/results", "reference/speed", "guides/scale"
PAGES = [ROOT / "README.md", *(ROOT / f"docs/{name}.md" for name in _WITH_FIGURES)]
BLOCK = re.compile(r"<!-- figures: ([\w-]+) -->\n.*?<!-- end -->", re.DOTALL)


def markdown(table: Table) -> str:
    head, *rows = (f"| {' | '.join(row)} |" for row in table)
    return "\n".join([head, "|---" * len(table[0]) + "|", *rows])


def origin_of(benchmark: Benchmark) -> str:
    commits, processors = (
        ", ".join(sorted({getattr(record, key) for record in benchmark.records()}))
        for key in ("commit", "processor")
    )
    return f"`python -m benchmarks {benchmark.name}` measured this at {commits}, on {processors}."


def figures(name: str) -> str:
    if name in HEADLINES:
        return markdown(HEADLINES[name]())
    benchmark = BENCHMARKS[name]
    if missing := benchmark.missing():
        raise LookupError(
            f"{name} lacks {len(missing)} of its runs. Run `python -m benchmarks {name} --missing`."
        )
    return f"{markdown(benchmark.table(benchmark))}\n\n{origin_of(benchmark)}"


def filled(page: Path) -> str:
    def block(found: re.Match) -> str:
        return f"<!-- figures: {found[1]} -->\n{figures(found[1])}\n<!-- end -->"

    return BLOCK.sub(block, page.read_text(encoding="utf-8"))


if __name__ == "__main__":
    for page in PAGES:
        page.write_text(filled(page), encoding="utf-8")
    for file, draw in CHARTS.items():
        draw().savefig(ROOT / "docs/images" / file, metadata={"Software": None})
