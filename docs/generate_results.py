"""Fill the pages' tables and charts from `benchmarks/results/`. `make docs` runs this.

A table stands between `<!-- figures: NAME -->` and `<!-- end -->`. NAME is a benchmark, or
`headlines`.
"""

import re
from pathlib import Path

from benchmarks.catalog import BENCHMARKS
from benchmarks.charts import CHARTS
from benchmarks.headlines import headlines
from benchmarks.measure import ROOT
from benchmarks.records import Table

PAGES = ROOT / "README.md", ROOT / "docs/reference/results.md"
BLOCK = re.compile(r"<!-- figures: ([\w-]+) -->\n.*?<!-- end -->", re.DOTALL)


def markdown(table: Table) -> str:
    head, *rows = (f"| {' | '.join(row)} |" for row in table)
    return "\n".join([head, "|---" * len(table[0]) + "|", *rows])


def figures(name: str) -> str:
    if name == "headlines":
        return markdown(headlines())
    benchmark = BENCHMARKS[name].measured()
    shown = [record for record in benchmark.records() if record.case in benchmark.cases]
    commits, processors = (
        ", ".join(sorted({getattr(record, key) for record in shown}))
        for key in ("commit", "processor")
    )
    origin = f"`python -m benchmarks {name}` measured this at {commits}, on {processors}."
    if others := [f"`{case}`" for case in BENCHMARKS[name].cases if case not in benchmark.cases]:
        origin += f" Not measured: {', '.join(others)}."
    return f"{markdown(benchmark.table(benchmark))}\n\n{origin}"


def filled(page: Path) -> str:
    def block(found: re.Match) -> str:
        return f"<!-- figures: {found[1]} -->\n{figures(found[1])}\n<!-- end -->"

    return BLOCK.sub(block, page.read_text(encoding="utf-8"))


if __name__ == "__main__":
    for page in PAGES:
        page.write_text(filled(page), encoding="utf-8")
    for file, draw in CHARTS.items():
        draw().savefig(ROOT / "docs/images" / file, metadata={"Software": None})
