"""Which method a run gets when it names none."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from sparring.config.settings import RunSettings
from sparring.methods.registry import DEFAULT_METHOD, DEFAULT_WITH_MEMORY, METHODS
from sparring.runtime.errors import SparringError
from sparring.schema.settings import value_at
from sparring.storage.files import read_toml
from sparring.storage.run_files import CONFIG, newest_checkpoint


def method_for(settings: RunSettings, agent: Mapping[str, Any]) -> str:
    """Return the method for a run's games. Of the agent's settings, only memory counts."""
    try:
        classes = {game.information() for game in settings.games}
    except SparringError:
        # The game's fault is told better once it is opened. Until then, any method that fits does.
        fitting = (k for k, m in METHODS.items() if agent.keys() <= m.settings.model_fields.keys())
        return next(fitting, DEFAULT_METHOD)
    needs_memory = value_at("network.memory", agent) not in (None, "none")
    if len(settings.games) > 1 or needs_memory:  # a table is of one game, and has no network
        classes = {"hidden" if each == "small" else each for each in classes}
    if classes == {"open", "large"}:
        classes = {"open"}
    defaults = (k for k, m in METHODS.items() if {m.settings.default_for} == classes)
    kind = DEFAULT_METHOD if None in classes else next(defaults, DEFAULT_METHOD)
    return DEFAULT_WITH_MEMORY if needs_memory and not METHODS[kind].settings.can_remember else kind


def method_of(folder: Path) -> str:
    """Return the method of the run that has begun in a folder, or of a sweep's runs, or nothing."""
    with suppress(SparringError, LookupError, TypeError):
        if not (folder / CONFIG).exists() and (saved := newest_checkpoint(folder, False)):
            return saved["settings"]["agent"]["kind"]
        for depth in range(3):
            for config in sorted(folder.glob("*/" * depth + CONFIG))[:1]:
                return read_toml(config)["agent"]["kind"]
    return ""
