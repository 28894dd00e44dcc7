"""Results as plain text."""

from textwrap import TextWrapper
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sparring.experiments.sweeps.api import Sweep
    from sparring.games.conformance import GameReport
    from sparring.training.progress import Run

_MOST_ROWS = 20
_INDENTED = TextWrapper(100, initial_indent="  ", subsequent_indent="    ", break_on_hyphens=False)


def evaluation_table(result: dict[str, Any]) -> str:
    rows: list[tuple[str, ...]]
    rows = [
        (
            f"{result['episodes']} episodes{_search_of(result)}",
            "mean",
            "95% interval",
            "std",
            "p10",
            "p90",
        )
    ]
    for name, stats in result.items():
        if isinstance(stats, dict):
            rows.append((name, *_cells(name, stats, "std", "p10", "p90")))
    return _aligned(rows)


def comparison_table(comparison: dict[str, Any]) -> str:
    metric = comparison["metric"]
    title = f"{comparison['episodes']} fresh episodes"
    rows: list[tuple[str, ...]]
    rows = [(title, metric, "95% interval", "p10", "p90", "parameters", "us/move", "in a batch")]
    for row in comparison["policies"]:
        costs = (f"{row[key]:,g}" for key in ("microseconds", "microseconds_batched"))
        scores = _cells(metric, row, "p10", "p90")
        rows.append((row["name"], *scores, f"{row['parameters']:,}", *costs))
    alike = [row["name"] for row in comparison["policies"] if row.get("distinct_episodes") == 1]
    if alike and comparison["episodes"] > 1:
        notice = f"Each of these played one episode over and over: {', '.join(alike)}"
        return f"{_aligned(rows)}\n{notice}"
    return _aligned(rows)


def continual_table(report: dict[str, Any]) -> str:
    from sparring.training.continual.measures import MEASURES

    rows: list[tuple[str, ...]] = [("test return (std)", *report["tasks"])]
    for step, means, spreads in zip(report["steps"], report["matrix"], report["std"], strict=True):
        cells = (f"{mean:.2f} ({std:.2f})" for mean, std in zip(means, spreads, strict=True))
        rows.append((f"after {step:,} steps", *cells))
    names = {key: key.replace("_", " ") for key in MEASURES} | {"a": "A"}
    known = (f"{name} {report[key]:.2f}" for key, name in names.items() if report[key] is not None)
    return "\n".join([_aligned(rows), ", ".join(known)]).rstrip()


def arena_table(result: dict[str, Any]) -> str:
    title = f"{result['games']:,} games at {result['seats']} seats"
    has_winners = any(row["win_share"] is not None for row in result["players"])
    columns = ("wins", "95% interval", "score", "rating") if has_winners else ("score",)
    if for_score := result["plays_for"] == "score":
        columns = ("score", "95% interval", "wins", "rating")
    rows: list[tuple[str, ...]] = [(title, *columns)]
    for number, row in enumerate(result["players"], 1):
        cells = ["?" if row["score"] is None else f"{row['score']:.2f}"]
        if for_score:
            score = {"mean": row["score"], "low": row["score_low"], "high": row["score_high"]}
            cells = [*_cells("score", score), f"{row['win_share']:.1%}", f"{row['rating']:.1f}"]
        elif has_winners:
            wins = _cells("win", row | {"mean": row["win_share"]})
            cells = [*wins, *cells, f"{row['rating']:.1f}"]
        rows.append((f"{number}. {row['name']}{_search_of(row)}", *cells))
    if "cross" not in result:
        return _aligned(rows)
    heading, style = ("lead in score over", "+.2f") if for_score else ("finished ahead of", ".0%")
    cross = [(heading, *(f"{number}." for number in range(1, len(rows))))]
    for (name, *_), shares in zip(rows[1:], result["cross"], strict=True):
        cross.append((name, *("-" if share is None else format(share, style) for share in shares)))
    return f"{_aligned(rows)}\n\n{_aligned(cross)}"


def exploit_summary(result: dict[str, Any]) -> str:
    if result["exact"]:
        return f"Exploitability: {result['exploitability']:.4f} a game, exactly."
    return (
        "Exploitability: at least {exploitability:.3f} a game ({low:.3f} to {high:.3f}).\n"
        "This is a lower bound: what a reply gained in {episodes:,} games, after {steps:,} steps "
        "of training. A better one may gain more."
    ).format(**result)


def playtest_summary(result: dict[str, Any]) -> str:
    from sparring.experiments.playtest.comparison import name_of

    first, *_ = variants = result.get("variants", [result])
    lines = ["{games:,} games with {player} in every seat, and 95% intervals.".format(**first)]
    if comparison := result.get("comparison"):
        lines += ["", "How do the variants compare?", *map(_INDENTED.fill, comparison)]
    for question in first["answers"]:
        lines += ["", question]
        for variant in variants:
            name = f"{name_of(variant)}: " if len(variants) > 1 else ""
            lines.append(_INDENTED.fill(name + variant["answers"][question]))
    return "\n".join(lines)


def _search_of(player: dict[str, Any]) -> str:
    said = (f" ({player[key]:,g} {key})" for key in ("simulations", "seconds") if key in player)
    return next(said, " (sees what is hidden)" if player.get("sees_all") else "")


def _cells(name: str, stats: dict[str, Any], *more: str) -> list[str]:
    """Return the mean, its interval, and more of the stats."""
    style = ".1%" if name == "win" else ".3f" if abs(stats["mean"]) < 1 else ".2f"
    mean, low, high, *others = (
        "?" if stats[key] is None else format(stats[key], style)
        for key in ("mean", "low", "high", *more)
    )
    is_alike = stats["low"] is not None and stats["low"] == stats["high"]
    return [mean, "all alike" if is_alike else f"{low} to {high}", *others]


def _aligned(rows: list[tuple[str, ...]]) -> str:
    first, *others = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join(
        "   ".join([name.ljust(first), *map(str.rjust, cells, others)]) for name, *cells in rows
    )


def run_summary(run: "Run") -> str:
    text = f"{run.folder}: {run.step:,} steps"
    if run.best_score is None:
        return text
    evaluation = {"keep": "best"} | run.settings["eval"]
    text += f", {evaluation['keep']} {evaluation['metric']} in evaluation {run.best_score:.2f}"
    if run.continual:
        text += f"\n{continual_table(run.continual)}"
    if run.comparison:
        text += f"\n{comparison_table(run.comparison)}"
    return f"{text}\n{run.verdict}" if run.verdict else text


def sweep_summary(sweep: "Sweep") -> str:
    rows: list[tuple[str, ...]] = [("last evaluation", "runs", "IQM", "95% interval")]
    for row in sweep.results[:_MOST_ROWS]:
        if row["low"] is None:
            interval = "one seed"
        elif row["low"] == row["high"]:
            interval = "all seeds alike"
        else:
            interval = f"{row['low']:.4g} to {row['high']:.4g}"
        rows.append((row["name"], str(len(row["scores"])), f"{row['score']:.4g}", interval))
    lines = [_aligned(rows)] if sweep.results else []
    if sweep.recipe:
        chosen = " ".join(f"{key}={value}" for key, value in (sweep.best or {}).items())
        lines.append(f"The best settings, whose fresh seeds are above: {chosen}")
        lines.append(f"As a recipe: {sweep.recipe}")
    return "\n".join([*lines, f"{sweep.folder}: {len(sweep.runs)} runs finished"])


def check_summary(report: "GameReport") -> str:
    def said(holds: bool) -> str:
        return "yes" if holds else "no"

    lines = [
        f"The game follows the protocol. It has {report.spaces}.",
        *(f"  {line}" for line in report.encoding),
        f"Some moves are illegal: {said(report.masked)}",
        f"Repeats itself given a seed: {said(report.repeats_exactly)}",
        f"Restores exactly: {said(report.restores_exactly)}",
        f"Can be searched: {f'no, {report.why_no_search}' if report.why_no_search else 'yes'}",
        f"Speed: {report.moves_per_second:,.0f} moves a second",
    ]
    if not (report.repeats_exactly and report.restores_exactly):
        lines.append(
            "It can be trained, but a resume will be inexact. Draw all its luck from the seed, "
            "and carry nothing over between episodes."
        )
    return "\n".join([*lines, *report.doubts])
