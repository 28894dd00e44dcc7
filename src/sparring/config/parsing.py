"""From a nested table to a run's settings. Each group is parsed once, and the agent's last."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from sparring.config import tasks
from sparring.config.method import method_for
from sparring.config.settings import RunSettings
from sparring.games.catalog import game_settings, game_table
from sparring.games.settings import GameSettings
from sparring.methods.registry import DEFAULT_METHOD, METHODS
from sparring.methods.settings import AgentSettings
from sparring.runtime.errors import SparringError, brief
from sparring.schema.peer_names import translation
from sparring.schema.settings import RawSettings
from sparring.usercode.code import names_a_file


def parse_settings(
    table: RawSettings, begun_with: Callable[[RunSettings], str] = lambda _: ""
) -> RunSettings:
    """Validate the settings. Those that were left open stay AUTO, but for the method.

    That is the one that the table names, or the run has `begun_with`, or the game calls for.
    """
    agent = table.get("agent", {})
    if not isinstance(agent, Mapping):
        raise SparringError(
            f"agent = {brief(agent)}: this is a group of settings, such as agent.kind."
        )
    settings = _all_but_the_agent(table)
    unknown = {key: agent[key] for key in agent if not _methods_with(key)}
    if unknown and "kind" not in agent:
        # Refuses a misspelling now, before any game is played.
        _parse_agent(unknown, DEFAULT_METHOD)
    kind = agent["kind"] if "kind" in agent else begun_with(settings) or method_for(settings, agent)
    return settings.changed(agent=_parse_agent(agent, str(kind).lower()))


def _all_but_the_agent(table: RawSettings) -> RunSettings:
    table = tasks.with_game_named(table) | {"agent": AgentSettings(kind="")}
    if "game" not in table:  # perhaps misspelt: say so before saying that there is no game
        RunSettings.parse(table | {"game": game_settings({"id": "pacman"})})
    game, listed = game_settings(game_table(table.get("game"))), tasks.listed_tasks(table)
    task_games = tuple(tasks.game_of(task, n, game) for n, task in enumerate(listed, 1))
    if listed:
        pairs = zip(listed, task_games, strict=True)
        held = [task | {"game": _as_held(task["game"], own)} for task, own in pairs]
        table["continual"] = {**table["continual"], "tasks": held}
    settings = RunSettings.parse(table | {"game": game}).with_task_games(task_games)
    changes = _as_held(settings.eval.game, settings.eval.version_of(settings.games[0]))
    # A teacher that is a callable is stored by its name alone, which would not find it again.
    bot, against = settings.teacher.function, settings.eval.against
    against = against and tuple(bot if name == bot else name for name in against)
    origin = settings.start_from and str(Path(settings.start_from).expanduser().resolve())
    evaluation = settings.eval.changed(game=changes, against=against)
    return settings.changed(eval=evaluation, start_from=origin)


def _as_held(changes: RawSettings, game: GameSettings) -> RawSettings:
    """Return the changes as the game holds them, so that a layout's file is read only once."""
    held = game.to_dict()
    return {key: held[key] for key in changes if key in held}


def _methods_with(key: str) -> list[str]:
    classes = {kind: method.settings for kind, method in METHODS.items()}
    return [kind for kind, own in classes.items() if key in own.model_fields.keys() - own.unused]


def _parse_agent(table: Mapping[str, Any], kind: str) -> AgentSettings:
    if kind not in METHODS:
        kinds = ", ".join(METHODS)
        raise SparringError(f"agent.kind = {brief(kind)}: it should be one of {kinds}.")
    own, is_named = METHODS[kind].settings, "kind" in table
    for key in table:
        if (owners := _methods_with(key)) and kind not in owners:
            method = f"agent.kind is {kind}" if is_named else f"this run's method is {kind}"
            advised = own.instead if own.instead in owners else owners[0]
            raise SparringError(
                f"agent.{key} is a setting of {', '.join(owners)}, but {method}. To use it, add "
                f"agent.kind={advised}.{translation(key, own.is_on_policy)}"
            )
    others = () if is_named else (k for k, _ in RunSettings.declared() if k.startswith("agent."))
    return own.parse(table, "agent.", others)


def with_short_forms_spelt_out(table: Mapping[str, Any], place: str = "") -> RawSettings:
    """Write `teacher=X` as `teacher.policies=X`, and so on. Keys may be nested or dotted."""
    spelt: RawSettings = {}
    for key, value in table.items():
        path = f"{place}{key}".removeprefix("teacher.run.")
        if isinstance(value, Mapping):
            value = with_short_forms_spelt_out(value, f"{place}{key}.")
        elif path == "teacher":
            is_code = callable(value) or (isinstance(value, str) and names_a_file(value))
            value = {"function" if is_code else "policies": value}
        elif path == "demonstrations":
            value = {"games": value}
        elif path == "agent.network" and (callable(value) or names_a_file(str(value))):
            value = {"code": value}
        spelt[key] = value
    return spelt
