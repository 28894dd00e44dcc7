"""The files of a run folder that layers below training also read."""

CONFIG = "config.toml"
BEST = "best.safetensors"
LAST = "last.safetensors"
