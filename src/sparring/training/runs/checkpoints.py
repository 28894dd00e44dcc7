"""A run's checkpoints. With several processes, each has its own of the same steps."""

from pathlib import Path
from typing import TYPE_CHECKING

from sparring.runtime.errors import DamagedFileError, SparringError
from sparring.runtime.output import notify
from sparring.storage.archive import State
from sparring.storage.files import discard, explained, move
from sparring.storage.run_files import CHECKPOINT_FORMAT, LAST, checkpoints_by_step

if TYPE_CHECKING:
    from sparring.runtime.team import Team


class Checkpoints:
    def __init__(self, path: Path, team: "Team | None" = None) -> None:
        self.path, self._team = path, team
        self._damaged: list[Path] = []

    def write(self, step: int, state: State, keep: int) -> None:
        while self._damaged:  # out of the way, so that pruning does not count them
            with explained("rename", damaged := self._damaged.pop()):
                move(damaged, damaged.with_suffix(".damaged"))
        CHECKPOINT_FORMAT.write(self.path / f"step-{step:013d}.safetensors", state)
        if self._team:
            self._team.wait()  # the one before must stay until everybody has this one
        found = self.by_step()
        # Any later one was written just before a teammate was lost, and never became whole.
        kept = [other for other in found if other <= step][:keep]
        for other in found.keys() - kept:
            discard(found[other])  # or else at the next save

    def read(self) -> State | None:
        """Read the newest one that is whole in every process, or None if the run has not begun."""
        found = self.by_step()
        held = self._team.gather(list(found)) if self._team else [list(found)]
        in_common = [step for step in found if all(step in steps for steps in held)]
        for step in in_common:
            state = self._whole(found[step])
            if self._team.all(state is not None) if self._team else state is not None:
                return state
        if in_common:
            where = self.path if len(held) == 1 else "one of the processes"
            raise SparringError(
                f"Every checkpoint in {where} is damaged. The run's policies can still start a "
                f"new one: start_from={self.path.parent / LAST}"
            )
        if any(map(any, held)):
            newest = ", ".join(str(steps[0]) if steps else "none" for steps in held)
            raise SparringError(
                f"The processes have no checkpoint in common: their newest are at steps {newest}. "
                "Each needs the rank and the folder that it had before."
            )
        return None

    def outline(self) -> State | None:
        """Read the newest one without its arrays, which is quick however large it is."""
        return next(map(CHECKPOINT_FORMAT.outline, self.by_step().values()), None)

    def by_step(self) -> dict[int, Path]:
        """Return them by their steps, the newest first."""
        return checkpoints_by_step(self.path)

    def _whole(self, path: Path) -> State | None:
        try:
            return CHECKPOINT_FORMAT.read(path)
        except DamagedFileError as error:
            notify(f"Skipping a checkpoint: {error}")
            self._damaged.append(path)
            return None
