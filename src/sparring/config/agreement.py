"""Making sure that all the processes of a run have the same settings."""

from pathlib import Path
from typing import Any

from sparring.config.settings import RunSettings
from sparring.runtime.errors import SparringError, brief
from sparring.schema.settings import RawSettings, flatten
from sparring.usercode.code import names_a_file


def comparable(settings: RunSettings) -> RawSettings:
    """Return what must be the same in every process. Code may lie elsewhere on each machine."""

    def anywhere(value: Any) -> Any:
        return Path(value).name if isinstance(value, str) and names_a_file(value) else value

    flat, ignored = flatten(settings.to_dict()), settings.incidental_keys()
    return {key: anywhere(x) for key, x in flat.items() if key not in ignored}


def require_agreement(tables: list[RawSettings]) -> None:
    for rank, table in enumerate(tables):
        for key in {**tables[0], **table}:
            if table.get(key) != tables[0].get(key):
                raise SparringError(
                    f"The processes need the same settings, but {key} is "
                    f"{brief(tables[0].get(key, 'auto'), 200)} in process 0 and "
                    f"{brief(table.get(key, 'auto'), 200)} in process {rank}."
                )
