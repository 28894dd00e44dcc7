"""Progress on standard error: a bar on a terminal, and plain lines elsewhere."""

import sys
import time
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

_BAR_SECONDS, _LINE_SECONDS = 0.25, 10.0


class Display:
    def __init__(self, step: int, steps: int, quiet: bool) -> None:
        self._steps, self._quiet = steps, quiet
        self._first_step, self._started = step, time.monotonic()
        self._shown_at, self._score = self._started, ""
        self._bar: Progress | None = None
        if sys.stderr.isatty() and not quiet:
            self._bar = Progress(
                BarColumn(bar_width=None),
                TaskProgressColumn(),
                TextColumn("{task.description}", markup=False),
                console=Console(stderr=True),
                auto_refresh=False,
                redirect_stdout=sys.stdout.isatty(),
            )
            self._task = self._bar.add_task("starting", total=steps, completed=step)
            self._bar.start()
            self._bar.console.show_cursor()  # or it would stay hidden after a kill

    def show_score(self, step: int, name: str, score: float) -> None:
        self._score = f"{name} {score:,.{2 if abs(score) < 100 else 0}f}"
        self._show(step)

    def tick(self, step: int) -> None:
        if time.monotonic() - self._shown_at >= (_BAR_SECONDS if self._bar else _LINE_SECONDS):
            self._show(step)

    def close(self) -> None:
        if self._bar:
            self._bar.stop()

    def _show(self, step: int) -> None:
        self._shown_at = time.monotonic()
        speed = (step - self._first_step) / max(self._shown_at - self._started, 1e-9)
        parts = [f"step {step:,}"]
        if speed:
            left = timedelta(seconds=round(max(self._steps - step, 0) / speed))
            parts += [f"{speed:,.0f} steps/s", f"{left} left"]
        text = "  ".join([*parts, self._score]).strip()
        if self._bar:
            self._bar.update(self._task, completed=step, description=text, refresh=True)
        elif not self._quiet:
            print(f"{min(step / self._steps, 1):4.0%}  {text}", file=sys.stderr, flush=True)
