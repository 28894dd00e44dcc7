"""The files of a run folder that layers below training also read."""

from sparring.base.archive import ArchiveFormat

CONFIG = "config.toml"
BEST = "best.safetensors"
LAST = "last.safetensors"
POLICY_FORMAT = ArchiveFormat("policy", version=1)
