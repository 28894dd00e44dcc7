"""The flags of `train` and `resume` that say where the processes of a run are."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from sparring.cli.arguments import read_assignments
from sparring.runtime.errors import SparringError
from sparring.runtime.output import said_if_slow
from sparring.runtime.process import dedicate_to_one_run
from sparring.training.distributed.places import SECONDS_TO_JOIN, places_for, slurm_place

if TYPE_CHECKING:
    from sparring.config.request import Request
    from sparring.training.progress import Run


@Parameter(name="*", group="Several processes")
@dataclass(frozen=True, kw_only=True)
class Hosts:
    processes: int | None = None
    """How many processes share the run, as the setting of that name. By default all start here."""
    coordinator: str | None = None
    """HOST:PORT on the machine of process 0, for joining machines by hand or under Slurm."""
    rank: Annotated[tuple[int, ...], Parameter(show_default=False)] = ()
    """Which process runs here, counting from 0. It can be repeated."""
    slurm: bool = False
    """Take the rank and the number of processes from srun."""
    wait: int = SECONDS_TO_JOIN
    """Seconds to wait for the other machines to join."""
    ray: str | None = None
    """HOST:PORT of a Ray cluster to run the processes on."""
    carry: Annotated[tuple[Path, ...], Parameter(show_default=False)] = ()
    """With --ray, a file or folder that your game reads. It can be repeated."""

    def carry_out(
        self, requested: Callable[[dict[str, Any]], "tuple[Request, Path]"], words: tuple[str, ...]
    ) -> "Run":
        dedicate_to_one_run()
        from sparring.training.api import CHOOSING, carry_out

        self._require_one_way()
        places, processes, coordinator = None, self.processes, self.coordinator or ""
        if self.slurm:
            place, processes = slurm_place(coordinator, self.wait)
            places = [place]
        elif self.rank:
            places = places_for(coordinator, sorted(self.rank), self.wait)
        counted = {} if processes is None else {"processes": processes}
        with said_if_slow(CHOOSING):
            request, path = requested(read_assignments(words) | counted)
        if self.rank and request.settings.processes == 1:
            raise SparringError("--rank needs --processes, the number over all the machines.")
        if self.ray:
            from sparring.experiments.ray_run import train_on_ray

            return train_on_ray(self.ray, request, path, self.carry)
        return carry_out(request, path, places=places)

    def _require_one_way(self) -> None:
        if sum(map(bool, (self.rank, self.slurm, self.ray))) > 1:
            raise SparringError("Give only one of --rank, --slurm and --ray.")
        if bool(self.rank or self.slurm) != bool(self.coordinator):
            raise SparringError("--coordinator HOST:PORT goes with either --rank or --slurm.")
        if self.wait < 1:
            raise SparringError(f"--wait {self.wait}: it should be at least 1.")


HERE = Hosts()
