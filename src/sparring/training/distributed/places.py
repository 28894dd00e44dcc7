"""Where each process of a run stands among the others."""

import os
import socket
from dataclasses import dataclass

from sparring.runtime.errors import SparringError

SECONDS_TO_JOIN = 40
SECONDS_UNTIL_LOST = 20


@dataclass(frozen=True)
class Place:
    coordinator: str  # HOST:PORT, at which process 0 listens
    rank: int
    local_rank: int = 0  # among those on its machine, which picks its GPU
    sharers: int = 1  # how many there are on its machine
    wait: int = SECONDS_TO_JOIN

    @property
    def host_and_port(self) -> tuple[str, int]:
        return host_and_port(self.coordinator, "--coordinator")


def host_and_port(address: str, flag: str) -> tuple[str, int]:
    host, _, port = address.rpartition(":")
    if not (host and port.isdecimal() and 0 < int(port) < 2**16):
        raise SparringError(f"{flag} {address}: it should be HOST:PORT.")
    return host, int(port)


def free_address(host: str = "127.0.0.1") -> str:
    with socket.create_server((host, 0)) as server:
        return f"{host}:{server.getsockname()[1]}"


def places_for(coordinator: str, ranks: list[int], wait: int = SECONDS_TO_JOIN) -> list[Place]:
    """Return the places of the processes that one machine runs."""
    host_and_port(coordinator, "--coordinator")
    return [Place(coordinator, rank, n, len(ranks), wait) for n, rank in enumerate(ranks)]


def slurm_place(coordinator: str, wait: int) -> tuple[Place, int]:
    """Return this task's place, and the number of tasks."""
    host_and_port(coordinator, "--coordinator")
    try:
        rank, local_rank, tasks, machines = (
            int(os.environ[f"SLURM_{name}"]) for name in ("PROCID", "LOCALID", "NTASKS", "NNODES")
        )
    except KeyError as error:
        raise SparringError(f"--slurm needs {error.args[0]}. Start the command by srun.") from None
    # Slurm may already have given each task cores and a GPU of its own.
    if "," not in os.environ.get("CUDA_VISIBLE_DEVICES", ","):
        local_rank = 0
    sharers = 1 if "SLURM_CPUS_PER_TASK" in os.environ else -(-tasks // machines)
    return Place(coordinator, rank, local_rank, sharers, wait), tasks
