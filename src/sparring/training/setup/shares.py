"""Which runs several processes can train, and each one's share of the work."""

import sys
from pathlib import Path
from typing import Any

from sparring.base.code import names_a_file
from sparring.base.errors import SparringError, brief
from sparring.base.settings import Table, flatten
from sparring.methods.settings import ReplaySettings
from sparring.training.settings import RunSettings


def require_shareable(settings: RunSettings) -> None:
    if sys.platform == "win32":
        raise SparringError(
            f"processes = {settings.processes}: JAX cannot join processes on Windows. Use WSL, or "
            "one process, for which game.workers and sweeps still work."
        )
    refused = {
        "agent.kind = bdpi": settings.agent.kind == "bdpi",
        "continual.tasks": settings.continual.tasks,
        "a teacher that is trained first": settings.teacher.is_named
        and not settings.teacher.policies,
    }
    for what in filter(refused.get, refused):
        raise SparringError(f"A run with processes = {settings.processes} cannot have {what}.")
    shared = {"parallel_games": settings.parallel_games}
    shared["agent.batch_size"] = getattr(settings.agent, "batch_size", 0)
    for key, total in shared.items():
        if total and total % settings.processes:
            raise SparringError(
                f"{key} = {total}: the processes share it, so it should be a multiple of "
                f"{settings.processes}, such as {evened(total, settings.processes)}."
            )


def evened(total: int, processes: int) -> int:
    return -(-total // processes) * processes


def share_of(settings: RunSettings) -> RunSettings:
    """What one process plays and learns from. Steps are still counted over all of them."""
    agent, size = settings.agent, settings.processes
    if isinstance(agent, ReplaySettings):
        agent = agent.changed(
            batch_size=agent.batch_size // size, replay_size=agent.replay_size // size
        )
    return settings.changed(parallel_games=settings.parallel_games // size, agent=agent)


def comparable(settings: RunSettings) -> Table:
    """What must be the same in every process. Code may lie in another folder on each machine."""

    def anywhere(value: Any) -> Any:
        return Path(value).name if isinstance(value, str) and names_a_file(value) else value

    free = settings.free_keys()
    return {key: anywhere(x) for key, x in flatten(settings.table()).items() if key not in free}


def require_agreement(tables: list[Table]) -> None:
    for rank, table in enumerate(tables):
        for key in {**tables[0], **table}:
            if table.get(key) != tables[0].get(key):
                raise SparringError(
                    f"The processes need the same settings, but {key} is "
                    f"{brief(tables[0].get(key, 'auto'), 200)} in process 0 and "
                    f"{brief(table.get(key, 'auto'), 200)} in process {rank}."
                )
