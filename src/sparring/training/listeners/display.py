"""Progress on standard error: a bar on a terminal or in a notebook, and else plain lines."""

import sys
import time
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

from sparring.runtime.output import notify

_BAR_SECONDS, _LINE_SECONDS = 0.25, 10.0
_BAR_WIDTH = 20


class Display:
    def __init__(self, step: int, share: float, quiet: bool) -> None:
        self._quiet = quiet
        self._first_step, self._first_share, self._started = step, share, time.monotonic()
        self._shown_at, self._score = self._started, ""
        self._bar: Progress | None = None
        # A notebook is no terminal, but it does write over a line after a carriage return.
        self._in_notebook, self._width = "ipykernel" in sys.modules and not quiet, 0
        if not quiet and sys.stderr and sys.stderr.isatty():
            self._bar = Progress(
                BarColumn(bar_width=None),
                TaskProgressColumn(),
                TextColumn("{task.description}", markup=False),
                console=Console(stderr=True),
                auto_refresh=False,
                redirect_stdout=bool(sys.stdout and sys.stdout.isatty()),
            )
            self._task = self._bar.add_task("starting", total=1)
            self._bar.update(self._task, completed=share)
            self._bar.start()
            self._bar.console.show_cursor()  # or it would stay hidden after a kill

    def show_score(self, step: int, share: float, summary: str) -> None:
        self._score = summary
        self._show(step, share)

    def tick(self, step: int, share: float) -> None:
        if time.monotonic() - self._shown_at >= self._seconds_between():
            self._show(step, share)

    def close(self) -> None:
        if self._bar:
            self._bar.stop()
        elif self._width:
            notify("")

    def _seconds_between(self) -> float:
        return _BAR_SECONDS if self._bar or self._in_notebook else _LINE_SECONDS

    def _show(self, step: int, share: float) -> None:
        self._shown_at = time.monotonic()
        seconds = max(self._shown_at - self._started, 1e-9)
        parts = [f"step {step:,}", f"{(step - self._first_step) / seconds:,.0f} steps/s"]
        if (gained := share - self._first_share) > 1e-6:
            parts.append(f"{timedelta(seconds=round(seconds * (1 - share) / gained))} left")
        text = "  ".join([*parts, self._score]).strip()
        if self._bar:
            self._bar.update(self._task, completed=share, description=text, refresh=True)
        elif self._in_notebook:
            line = f"{'#' * round(_BAR_WIDTH * share):-<{_BAR_WIDTH}} {share:4.0%}  {text}"
            self._width = max(self._width, len(line))
            notify(f"\r{line:{self._width}}", end="")
        elif not self._quiet:
            notify(f"{share:4.0%}  {text}")
