"""The settings of CFR."""

from typing import Any, ClassVar, Literal, Self

from pydantic import Field, model_serializer

from sparring.games.protocol import GameSpec
from sparring.games.traits import Traits
from sparring.methods.settings import AgentSettings, GameClass, Needs, Preset


class CFRSettings(AgentSettings):
    summary = "Discounted CFR: solves a game that fits in a table, with no network"
    output, can_start_from = "logits", ()
    default_for, plays_itself, instead = "small", True, "mmd"
    presets: ClassVar[dict[GameClass, Preset]] = {"vectors": Preset(32_768, 16, 400, {})}
    unused = tuple(AgentSettings.model_fields.keys() - {"kind", "reward_scale"})

    kind: Literal["cfr"] = "cfr"
    """The learning method."""
    learn_every: int = Field(16, ge=1)
    """Steps of self-play for each iteration over the whole table. They only show its progress."""

    @property
    def needs(self) -> Needs:
        why = "CFR solves the game, and has no network to teach. Leave that out, or add agent.kind=mmd."  # noqa: E501
        return Needs(why_no_loss_terms=why, solves=True)

    def planned(self, preset: Preset, spec: GameSpec, traits: Traits) -> tuple[Self, Preset]:
        return self.changed(input_scaling="none"), preset

    @model_serializer(mode="wrap")
    def _without_the_unused(self, as_table: Any) -> Any:
        return {key: x for key, x in as_table(self).items() if key not in self.unused}
