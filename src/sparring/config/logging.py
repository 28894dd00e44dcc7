"""The settings of checkpoints and logs."""

from typing import Annotated

from pydantic import Field

from sparring.schema.settings import AUTO, Free, Settings


class CheckpointSettings(Settings):
    seconds: Annotated[float, Free] = Field(60.0, ge=0)
    """Time between checkpoints. A run also saves when it starts, ends or is stopped."""
    keep: Annotated[int, Free] = Field(2, ge=1)
    """How many of the latest checkpoints stay."""


class LogSettings(Settings):
    every: Annotated[int, Free] = Field(AUTO, ge=1)
    """Steps between lines of `metrics.jsonl`. With a budget of time, by default there are 100 over that time."""  # noqa: E501
    every_episodes: Annotated[int, Free] = Field(AUTO, ge=1)
    """The same in training episodes. Chosen only for a run with a budget of `episodes`."""
    tensorboard: Annotated[bool, Free] = True
    """Write the same metrics to `tensorboard/`."""
    curve: Annotated[bool, Free] = True
    """Keep `curve.png`, the learning curve, up to date."""
    histograms: Annotated[bool, Free] = False
    """Add histograms of each layer's weights and gradients to TensorBoard."""
    wandb: Annotated[str, Free] = ""
    """The Weights & Biases project to log to, as `PROJECT` or `ENTITY/PROJECT` (`wandb` extra)."""
    wandb_offline: Annotated[bool, Free] = False
    """Write that log only to `wandb/` in the run folder, for `wandb sync` to send later."""
