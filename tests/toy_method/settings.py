from typing import ClassVar, Literal

from sparring.methods.settings import Plan, ReplaySettings


class ToySettings(ReplaySettings):
    summary, output, can_start_from = "One-step Q-learning", "q-values", ("q-network",)
    plans: ClassVar = {"vectors": Plan(2000, 4, 8, {"batch_size": 64, "learn_every": 4})}

    kind: Literal["toy"] = "toy"
