"""The base class of all settings, and the nested tables that they are read from."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from difflib import get_close_matches
from typing import Annotated, Any, ClassVar, Literal, Self, get_args

import pydantic
import tomli_w
from pydantic import AfterValidator, BaseModel, BeforeValidator, ValidationError, model_validator
from pydantic.fields import FieldInfo

from sparring.runtime.errors import SparringError, brief
from sparring.schema.literals import as_literals, is_plain
from sparring.schema.peer_names import translation
from sparring.schema.typed import TypedFloat, advice_on

RawSettings = dict[str, Any]

AUTO: Any = None
"""The default of a setting that is chosen to suit the game before training starts."""


def _fit_for_toml(table: RawSettings) -> RawSettings:
    try:
        tomli_w.dumps(table)
    except TypeError:
        raise ValueError("it may hold only numbers, text, booleans, lists and tables") from None
    return table


PlainDict = Annotated[RawSettings, AfterValidator(_fit_for_toml)]
"""A setting whose keys are checked by whoever it is passed on to."""


def _kept_exactly(table: RawSettings) -> RawSettings:
    kept = {key: as_literals(value) for key, value in table.items()}
    for key, value in kept.items():
        if not is_plain(value):
            raise ValueError(
                f"{key} could not be stored and come back as it is. Options hold numbers, text, "
                "booleans, None, and lists, tuples, sets and dicts of them. Give anything else to "
                "the game with functools.partial"
            )
    return kept


Keywords = Annotated[RawSettings, AfterValidator(_kept_exactly)]
"""The keywords for a user's code. `from_literals` gives them back."""


OneOrMore = BeforeValidator(lambda given: [given] if isinstance(given, str) else given)
"""Lets a list of names be given as a single name."""


def path_names(given: Any, kinds: str) -> list[str]:
    """Read a setting that is one path or several. `kinds` says what each may be, for a message."""
    names = given if isinstance(given, list | tuple) else [given]
    if not all(isinstance(name, str | os.PathLike) for name in names):
        raise ValueError(f"each should be {kinds}")
    return [os.fspath(name) for name in names if name]


class Free:
    """Marks a setting that cannot change what is learnt, and so may differ on a resume."""


class Settings(BaseModel):
    """Each setting is declared once, as a field with its help in the docstring below it."""

    model_config = pydantic.ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        use_attribute_docstrings=True,
        defer_build=True,
        ser_json_inf_nan="constants",
    )

    usual: ClassVar[Mapping[str, Any]] = {}
    """What some AUTO settings become when nothing about the game calls for another value."""

    @model_validator(mode="before")
    @classmethod
    def _tidy(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        tidy = dict(given)
        for name, field in cls.model_fields.items():
            value, default = given.get(name), cls.usual.get(name, field.default)
            if field.default is AUTO and (value is None or str(value) == "auto"):
                tidy.pop(name, None)
            elif isinstance(value, TypedFloat):
                is_whole = field.annotation is int or type(default) is int
                tidy[name] = value.refused() if is_whole else float(value)
            elif isinstance(value, str) and value.lower() in get_args(field.annotation):
                tidy[name] = value.lower()  # one of its choices, in another letter case
            elif isinstance(value, os.PathLike):
                tidy[name] = os.fspath(value)
            elif isinstance(value, bool) and field.annotation not in (bool, Literal[True]):
                tidy[name] = str(value).lower()  # or pydantic would take it as 0 or 1
            elif isinstance(value, Mapping) and isinstance(default, Settings):
                # So that `epsilon.end=0.1` changes one part of the default schedule.
                own = {key: getattr(default, key) for key in default.model_fields_set}
                tidy[name] = merge({name: own}, {name: value})[name]
        return tidy

    @classmethod
    def parse(cls, table: Mapping[str, Any], prefix: str = "", others: Iterable[str] = ()) -> Self:
        """Validate a nested table.

        For messages, `prefix` is its place among all settings, and `others` may have been meant.
        """
        try:
            return cls.model_validate(table)
        except ValidationError as error:
            known = [*(key for key, _ in cls.declared(prefix)), *others]
            raise SparringError(_explain(error.errors()[0], prefix, known)) from None

    @classmethod
    def declared(cls, prefix: str = "") -> Iterator[tuple[str, FieldInfo]]:
        """Yield every dotted key with its declaration, groups before their members."""
        for name, field in cls.model_fields.items():
            yield prefix + name, field
            for kind in (field.annotation, *get_args(field.annotation)):
                if isinstance(kind, type) and issubclass(kind, Settings):
                    yield from kind.declared(f"{prefix}{name}.")

    def with_defaults(self, **chosen: Any) -> Self:
        """Return a copy in which those of the named settings that are AUTO have these values."""
        return self.changed(**{k: v for k, v in chosen.items() if getattr(self, k) is AUTO})

    def unless_given(self, **chosen: Any) -> Self:
        """Return a copy with these values for those of the named settings that nobody has set."""
        return self.changed(**{k: v for k, v in chosen.items() if k not in self.model_fields_set})

    def with_usual(self) -> Self:
        """Return a copy in which what is still AUTO has its `usual` value, in its groups too."""
        groups = {name: x.with_usual() for name, x in self if isinstance(x, Settings)}
        return self.changed(**groups).with_defaults(**self.usual)

    def changed(self, **values: Any) -> Self:
        return self.model_copy(update=values)

    def to_dict(self) -> RawSettings:
        """Return the settings as plain data, without those that are still to be chosen."""
        return self.model_dump(mode="json", exclude_none=True, serialize_as_any=True)


def _explain(problem: Mapping[str, Any], prefix: str, known: list[str]) -> str:
    key = (prefix + ".".join(part for part in problem["loc"] if isinstance(part, str))).strip(".")
    value = problem["input"]
    if problem["type"] == "extra_forbidden":
        key = next(iter(flatten({key: value})), key)
        parts = key.lower().split(".")
        for said in filter(None, map(translation, reversed(parts))):
            return f"Unknown setting {key}.{said}"
        return f"Unknown setting {key}. Did you mean {_meant_by(key, known)}?"
    if problem["type"] == "missing":
        return f"The setting {key} is missing."
    if key.rpartition(".")[0] in known and key not in known:
        key = key.rpartition(".")[0]  # pydantic adds which member of a union it tried
    if problem["type"] == "model_type":
        members = [other for other in known if other.startswith(key + ".")]
        return f"{key} = {brief(value)}: this is a group of settings, such as {members[0]}."
    reason = problem["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    advice = advice_on(value if isinstance(value, str) else repr(value))
    advice = "" if isinstance(value, float) else advice  # it was taken for what it is
    return f"{key} = {brief(value)}: {reason}.{advice}" if key else f"{reason}."


def _meant_by(key: str, known: list[str]) -> str:
    group, _, name = key.lower().rpartition(".")
    by_name = {other: other.rpartition(".")[2] for other in known}
    near = get_close_matches(name, set(by_name.values()), n=1, cutoff=0.7)
    beside = [other for other in known if other.rpartition(".")[0] == group]
    shortened = [x for x in beside if len(name) > 3 and by_name[x].startswith(name.rstrip("s"))]
    if name not in by_name.values() and shortened:
        return shortened[0]
    if not near and (not group or (group == "game" and "game.options" in known)):
        return f"game.options.{key.rpartition('.')[2]}, an option of your game"
    likely = [other for other in known if by_name[other] in near]
    return get_close_matches(key.lower(), likely or known, n=1, cutoff=0)[0]


def merge(*tables: Mapping[str, Any]) -> RawSettings:
    """Lay nested tables over each other, the last on top. Dotted keys become nested ones."""
    return _merged(tables, are_options=False)


def _merged(tables: Sequence[Mapping[Any, Any]], are_options: bool) -> RawSettings:
    """Merge tables. A game's options keep their types, and none of them is a schedule."""
    merged: RawSettings = {}
    for table in tables:
        for dotted, value in table.items():
            key, _, rest = str(dotted).partition(".")
            if rest:
                value = {rest: value}
            elif are_options:
                value = as_literals(value)
            if key == "bots" and isinstance(value, Mapping) and not are_options:
                below = merged.get(key)  # a bot's name may hold dots, as FILE.py:NAME does
                value = {**(below if isinstance(below, dict) else {}), **value}
            elif isinstance(value, Mapping):
                below, within = merged.get(key), are_options or key == "options"
                is_whole_schedule = "start" in value and "end" in value and not within
                kept = below if isinstance(below, dict) and not is_whole_schedule else {}
                value = _merged((kept, value), within)
            merged[key] = value
    return merged


def flatten(table: Mapping[str, Any], prefix: str = "") -> RawSettings:
    """Return a nested table as dotted keys."""
    flat: RawSettings = {}
    for key, value in table.items():
        if isinstance(value, Mapping):
            flat |= flatten(value, f"{prefix}{key}.")
        else:
            flat[prefix + key] = value
    return flat


def value_at(key: str, table: Mapping[str, Any]) -> object:
    """Return what a nested table has at a dotted key, or None."""
    found: Any = table
    for part in key.split("."):
        found = found.get(part) if isinstance(found, Mapping) else None
    return found
