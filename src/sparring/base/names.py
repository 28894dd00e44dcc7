"""The files of a run folder that layers below training also read."""

from sparring.base.archive import ArchiveFormat
from sparring.base.migrations import checkpoint_1_to_2, policy_1_to_2

CONFIG = "config.toml"
BEST = "best.safetensors"
LAST = "last.safetensors"
CHECKPOINTS = "checkpoints"
POLICY_FORMAT = ArchiveFormat("policy", (policy_1_to_2,))
CHECKPOINT_FORMAT = ArchiveFormat("checkpoint", (checkpoint_1_to_2,))
