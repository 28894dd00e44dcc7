"""Results as plain text."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sparring.training.api import Run


def evaluation_table(result: dict[str, Any]) -> str:
    rows = [(f"{result['episodes']} episodes", "mean", "95% interval", "std", "p10", "p90")]
    for name, figures in result.items():
        if name != "episodes":
            style = ".1%" if name == "win" else ".2f"
            shown = {key: "?" if x is None else format(x, style) for key, x in figures.items()}
            interval = f"{shown['low']} to {shown['high']}"
            rows.append((name, shown["mean"], interval, shown["std"], shown["p10"], shown["p90"]))
    first, *others = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join(
        "   ".join([name.ljust(first), *map(str.rjust, cells, others)]) for name, *cells in rows
    )


def run_summary(run: "Run") -> str:
    text = f"{run.folder}: {run.step:,} steps"
    if run.best_score is None:
        return text
    return f"{text}, best {run.settings['eval']['metric']} in evaluation {run.best_score:.2f}"
