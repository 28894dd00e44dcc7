"""The settings of distillation."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar, Self

from pydantic import Field, field_validator, model_validator

from sparring.learning.schedules import Amount, Schedule
from sparring.networks.settings import Combine
from sparring.schema.settings import AUTO, PlainDict, Settings, path_names
from sparring.usercode.code import CodeSetting


class TeacherSettings(Settings):
    usual: ClassVar[Mapping[str, Any]] = {"power": Schedule.constant(1)}

    policies: tuple[str, ...] = ()
    """Policy files, run folders or globs. Several teach as one ensemble. `teacher=X` is short for it."""  # noqa: E501
    function: CodeSetting = ""
    """`FILE.py:NAME` of a function that names the right move, in place of `policies`. `teacher=FILE.py:NAME` is short for it."""  # noqa: E501
    combine: Combine = "product"
    """How several `policies` are joined."""
    network: CodeSetting = ""
    """`FILE.py:NAME` of the teacher's network, if that is your own code."""
    recipe: str = ""
    """With no `policies`, first train a teacher by this recipe or TOML file, on the same game."""
    run: PlainDict = Field(default_factory=dict)
    """Settings for training that teacher, as in `teacher.run.agent.members=4`."""
    budget: float = Field(1.0, gt=0, le=1000)
    """Its steps as a multiple of this run's, unless `teacher.run.steps` gives them."""
    power: Amount = AUTO
    """Weight of KL(teacher, softmax(student's logits / `temperature`)) in the loss. For a `function` with `alphazero` or `klent`, it falls from 4 to 0 over a fifth of the run."""  # noqa: E501
    temperature: float = Field(AUTO, gt=0)
    """Divides the student's logits in that loss."""
    sharpness: float = Field(AUTO, gt=0, le=1e6)
    """Multiplies the teacher's logits before their softmax. 1 keeps its own distribution."""
    views: int = Field(0, ge=0, le=8)
    """Each label is the teacher's mean opinion over this many of the game's symmetric views, drawn at random. With 0 it sees the position as it is."""  # noqa: E501

    @field_validator("policies", mode="before")
    @classmethod
    def _from_anywhere(cls, given: Any) -> Any:
        names = path_names(given, "a policy file, a run folder or a glob")
        return [str(Path(name).expanduser().resolve()) for name in names]

    @field_validator("recipe")
    @classmethod
    def _file_from_anywhere(cls, recipe: str) -> str:
        return str(Path(recipe).expanduser().resolve()) if recipe.endswith(".toml") else recipe

    @model_validator(mode="after")
    def _is_one_teacher(self) -> Self:
        if self.function and self.is_a_policy:
            raise ValueError("a function teaches alone, with no policies, recipe or run")
        return self

    @property
    def is_named(self) -> bool:
        return bool(self.function) or self.is_a_policy

    @property
    def is_a_policy(self) -> bool:
        return bool(self.policies or self.recipe or self.run)
