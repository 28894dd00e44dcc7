"""Checking that the processes of a run were given the same job."""

from pathlib import Path
from typing import Any

from sparring.base.code import names_a_file
from sparring.base.errors import SparringError, brief
from sparring.base.settings import Table, flatten
from sparring.training.settings import RunSettings


def comparable(settings: RunSettings) -> Table:
    """Return what must be the same in every process. Code may lie elsewhere on each machine."""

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
