"""What a sweep is asked to try."""

import json
import re
import zlib
from collections.abc import Mapping
from itertools import product
from math import prod
from typing import Annotated, Any, NamedTuple, Self

from pydantic import BeforeValidator, Field, model_validator

from sparring.runtime.errors import SparringError, brief
from sparring.schema.literals import from_literals, to_json
from sparring.schema.settings import AUTO, RawSettings, Settings, flatten

MAX_RUNS = 10_000
_LONGEST_NAME = 80
_RANGE = re.compile(r"\s*(\S+?)\s*\.\.\s*([^\s:]+)\s*(:\s*log)?\s*")


class Range(NamedTuple):
    low: float  # of whole numbers, if both ends are
    high: float
    log: bool

    @classmethod
    def parse(cls, key: str, text: str) -> Self:
        try:
            *ends, log = _RANGE.fullmatch(text).groups()  # type: ignore[union-attr]
            low, high = (int(x) if re.fullmatch(r"-?[\d_]+", x) else float(x) for x in ends)
        except (AttributeError, ValueError):
            raise SparringError(
                f"{key} = {brief(text)}: it should be a list, LOW..HIGH or LOW..HIGH:log."
            ) from None
        if not -float("inf") < low < high < float("inf") or (log and low <= 0):
            raise SparringError(f"{key} = {text}: LOW should be below HIGH, and above 0 for :log.")
        return cls(low, high, bool(log))


def _by_dotted_key(given: Any) -> Any:
    if not isinstance(given, Mapping):
        return given
    lists = from_literals(flatten(given))  # `merge` took those of game options for options
    return {key: list(x) if isinstance(x, tuple | range) else x for key, x in lists.items()}


Choices = Annotated[dict[str, Any], BeforeValidator(_by_dotted_key)]


class Plan(Settings):
    seeds: int = Field(3, ge=1, le=MAX_RUNS)
    """Runs of each setting, from `seed` up. A search checks its best settings on this many."""
    grid: Choices = Field(default_factory=dict)
    """For each key, a list of values. Every combination is trained."""
    search: Choices = Field(default_factory=dict)
    """For each key, a list of values, `"LOW..HIGH"` or `"LOW..HIGH:log"`."""
    trials: int = Field(AUTO, ge=1, le=MAX_RUNS)
    """Settings that a search tries: 20 by default."""
    prune: bool = True
    """Stop a trial that falls behind the median of those before it."""

    @model_validator(mode="after")
    def _can_be_followed(self) -> Self:
        if self.grid and self.search:
            raise SparringError("A sweep is a grid or a search. A search can take lists as well.")
        if self.trials and not self.search:
            raise SparringError("trials is for a search. Say what to vary: --search key=LOW..HIGH")
        for key, values in (self.grid | self.search).items():
            if key == "seed":
                raise SparringError("Seeds are not listed: seed=S with --seeds N trains N from S.")
            if self.search and isinstance(values, str):
                Range.parse(key, values)
            elif not (isinstance(values, list) and values):
                raise SparringError(f"{key} = {brief(values)}: it should be a list of values.")
            elif len({text_of(value) for value in values}) < len(values):
                raise SparringError(f"{key} = {brief(values)}: a value is listed twice.")
        if (runs := self.seeds * prod(map(len, self.grid.values()))) > MAX_RUNS:
            raise SparringError(f"This sweep has {runs:,} runs, and the limit is {MAX_RUNS:,}.")
        return self

    def points(self) -> list[RawSettings]:
        return [dict(zip(self.grid, point, strict=True)) for point in product(*self.grid.values())]

    def space(self) -> dict[str, Range | list[Any]]:
        items = self.search.items()
        return {key: Range.parse(key, x) if isinstance(x, str) else x for key, x in items}


def label_of(point: RawSettings) -> str:
    return " ".join(f"{key}={text_of(value)}" for key, value in point.items())


def folder_name(point: RawSettings) -> str:
    """Name a point by itself alone, so that a grid can grow. A checksum makes up for any loss."""
    whole = ",".join(f"{key}={text_of(value)}" for key, value in sorted(point.items()))
    safe = re.sub(r"[^a-z0-9_.,=-]+", "-", whole.lower()).replace("=", "-")[:_LONGEST_NAME]
    is_faithful = safe == whole.replace("=", "-") and not safe.endswith(".")
    return safe if is_faithful else re.sub("-+", "-", f"{safe}-{zlib.crc32(whole.encode()):08x}")


def text_of(value: Any) -> str:
    if isinstance(value, str):
        return value
    return json.dumps(
        to_json(value), separators=(",", ":"), default=lambda x: getattr(x, "__name__", str(x))
    )
