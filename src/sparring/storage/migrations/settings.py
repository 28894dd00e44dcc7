"""Migrations of a run's settings.

Each writes in the values that an older run had for the settings that came later. So no default
reaches a stored run, and any default may change.
"""

import re
from importlib.util import find_spec

from sparring.schema.literals import LITERAL, to_json
from sparring.schema.settings import RawSettings, flatten, merge, value_at

_EVERY_RUN = {
    "minutes": 0.0,
    "cut_aimless": 0.0,
    "device": "cpu",
    "processes": 1,
    "eval.share": 0.0,
    "continual.drift.observations": False,
    "teacher": {"function": "", "views": 0},
    "demonstrations": {
        "games": [],
        "pretraining": 500,
        "weight": {"start": 0.5, "end": 0.0, "over": 0.5, "shape": "linear"},
        "batch_size": 128,
    },
    "agent.network": {
        "memory": "none",
        "memory_size": 64,
        "card_rows": [],
        "residual": False,
        "board_blocks": 0,
    },
}
_ACTOR_CRITIC: RawSettings = {"optimiser": "adam", "acts_behind": False, "play_simulations": 0}
_AGENTS: dict[str, RawSettings] = {
    "dqn": {"mixes": False, "random_hold": 1},
    "bdpi": {"mixes": False, "sharpness": 1.0},
    "a2c": _ACTOR_CRITIC | {"mixes": False, "barrier": 0.0},
    "ppo": _ACTOR_CRITIC | {"mixes": False, "barrier": 0.0},
    "mmd": _ACTOR_CRITIC
    | {"mixes": True, "prunes": False, "sharpness": 1.0, "margin": 0.0, "abstains": 0.0},
}
_GAMES = {"maze": {"training_moves": 10_000_000, "overview": 0}}
_OUTSIDE_GAME: RawSettings = {"wrappers": [], "pick": [], "drop": [], "figures": []}


def settings_to_3(settings: RawSettings, given: list[str]) -> list[str]:
    """Return the keys that its user had `given`, by the names that they now have."""
    name, kind = settings["game"]["id"], settings["agent"]["kind"]
    game = _OUTSIDE_GAME if _is_outside(name) else _GAMES.get(name, {})
    settings.update(merge(_EVERY_RUN, {"game": game, "agent": _AGENTS.get(kind, {})}, settings))
    for learner in settings.get("league", {}).get("learners", ()):
        learner.setdefault("seats", 1.0)
    if not _meant_open_spiels_mcts(settings):
        return given
    league, test = settings["league"], settings["eval"]
    league["bots"] = {_of_open_spiel(bot): x for bot, x in league.get("bots", {}).items()}
    test["against"] = list(map(_of_open_spiel, test["against"]))
    return list(map(_of_open_spiel, given))


def migrate_config(config: RawSettings) -> None:
    """Bring the `config.toml` of a run up to date. Since version 3, each has had `minutes`."""
    if was_written_by_a_run(config) and "minutes" not in config:
        settings_to_3(config, [])


def was_written_by_a_run(config: RawSettings) -> bool:
    always = "horizon", "parallel_games", "threads", "game.id", "agent.kind", "agent.reward_scale"
    return flatten(config).keys() >= set(always)


def with_options_as_asked(stored: RawSettings, asked: RawSettings) -> RawSettings:
    """Give a game's options their types again. Version 1 kept a list for a tuple or a set."""
    for key, value in flatten(asked).items():
        if LITERAL in str(value) and value_at(key, stored) == to_json(value):
            stored = merge(stored, {key: value})
    return stored


def _is_outside(name: str) -> bool:
    return ":" in name and not name.lower().endswith(".cfg")


def _meant_open_spiels_mcts(settings: RawSettings) -> bool:
    """On an OpenSpiel game that pays only at the end, `mcts` was OpenSpiel's own."""
    name = settings["game"]["id"]
    bots = [*settings.get("league", {}).get("bots", {}), *settings["eval"].get("against", ())]
    is_named = name.startswith("openspiel:") and any(bot.startswith("mcts") for bot in bots)
    if not (is_named and find_spec("pyspiel")):
        return False
    import pyspiel

    kind = pyspiel.load_game(name.removeprefix("openspiel:")).get_type()
    return kind.reward_model == kind.RewardModel.TERMINAL


def _of_open_spiel(name: str) -> str:
    return re.sub(r"^(league\.bots\.)?(?=mcts(-\d+)?(@|$))", r"\1openspiel-", name)
