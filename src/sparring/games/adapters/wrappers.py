"""The wrappers that `game.wrappers` puts around an environment."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Self

import gymnasium
from pydantic import Field, model_validator

from sparring.runtime.errors import SparringError, did_you_mean
from sparring.schema.literals import from_literals
from sparring.schema.settings import Keywords, Settings
from sparring.usercode.code import blamed_on, find_in_file, located, names_a_file


class WrapperSettings(Settings):
    name: str
    options: Keywords = Field(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _from_a_name(cls, given: Any) -> Any:
        table = dict(given) if isinstance(given, Mapping) else {"name": given}
        if callable(named := table.get("name")):
            table["name"] = _importable_name(named)
        return table

    def located(self, folder: Path) -> Self:
        return self.changed(name=located(self.name, folder)) if names_a_file(self.name) else self

    def code(self) -> Callable[..., Any]:
        with blamed_on(f"Importing the wrapper {self.name}"):
            if names_a_file(self.name):
                return find_in_file(self.name, "wrapper", "game.wrappers")
            if ":" in self.name:
                return resolve_name(self.name)
        if self.name not in (known := gymnasium.wrappers.__all__):
            raise SparringError(
                f"Gymnasium has no wrapper {self.name!r}.{did_you_mean(self.name, known)} Name "
                "another as MODULE:NAME or FILE.py:NAME."
            )
        return getattr(gymnasium.wrappers, self.name)

    def around(self, env: Any) -> Any:
        with blamed_on(f"The wrapper {self.name}"):
            return self.code()(env, **from_literals(self.options))


def _importable_name(wrapper: Callable[..., Any]) -> str:
    """A resume, a worker and `eval` have to find it again."""
    with suppress(AttributeError, ImportError, ValueError):
        name = f"{wrapper.__module__}:{wrapper.__qualname__}"
        if wrapper.__module__ != "__main__" and resolve_name(name) is wrapper:
            return name
    raise ValueError(
        "a wrapper must be one that can be imported by name. For any other, train on a function "
        "that returns the wrapped game"
    )
