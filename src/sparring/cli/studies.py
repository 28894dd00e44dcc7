"""The commands for many runs: `sweep` and `report`."""

from pathlib import Path

from sparring.cli.arguments import read_assignments, read_choices
from sparring.cli.tables import sweep_summary
from sparring.runtime.errors import SparringError


def sweep(
    what: str,
    /,
    *settings: str,
    seeds: int | None = None,
    grid: list[str] | None = None,
    search: list[str] | None = None,
    trials: int | None = None,
    out: Path | None = None,
    jobs: int | None = None,
    ray: str | None = None,
    carry: list[Path] | None = None,
) -> None:
    """Train many seeds or settings. The same command again finishes what is missing.

    Args:
        what: A recipe's name, a TOML file, or a game id.
        settings: key=value for every run.
        seeds: Runs of each setting, 3 by default. A search checks its best settings on this many.
        grid: key=a,b tries each value, with every value of the other keys. It can be repeated.
        search: key=a,b or key=LOW..HIGH or key=LOW..HIGH:log for Optuna. It can be repeated.
        trials: Settings that a search tries, 20 by default.
        out: The sweep's folder. By default it is under runs/, named after the command.
        jobs: Runs at once. By default, as many as the cores allow.
        ray: HOST:PORT of a Ray cluster to run on.
        carry: With --ray, a file or folder that your game reads. It can be repeated.
    """
    from sparring.experiments.sweeps.api import sweep_with

    choices = {"grid": read_choices(grid or ()), "search": read_choices(search or ())}
    plan = {"seeds": seeds, "trials": trials, **choices}
    done = sweep_with(what, out, read_assignments(settings), plan, jobs, ray, carry or ())
    print(sweep_summary(done))
    if done.failures:
        name, reason = next(iter(done.failures.items()))
        raise SparringError(
            f"{len(done.failures)} of the runs failed. The same command tries them again. "
            f"The first, {name}: {reason}"
        )


def report(*folders: Path, out: Path = Path("report.html"), no_replay: bool = False) -> None:
    """Write one HTML page that compares runs.

    Args:
        folders: Run folders, sweep folders, or folders that hold them.
        out: The file to write.
        no_replay: Record no episode, and so import no game file.
    """
    from sparring.experiments.report.page import report

    print(report(folders, out, replay=not no_replay))
