from typing import ClassVar, Literal

from sparring.methods.settings import Preset, ReplaySettings


class ToySettings(ReplaySettings):
    summary, output, can_start_from = "One-step Q-learning", "q-values", ("q-network",)
    presets: ClassVar = {"vectors": Preset(2000, 4, 8, {"batch_size": 64, "learn_every": 4})}

    kind: Literal["toy"] = "toy"
