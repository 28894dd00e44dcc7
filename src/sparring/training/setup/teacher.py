"""A run's teacher: where it comes from, and how the student compares with it at the end."""

import json
from typing import Any

from sparring.base.errors import situated
from sparring.base.files import read_json, replacing
from sparring.base.runtime import start_jax
from sparring.games.protocol import GameSpec
from sparring.matches.comparison import compare
from sparring.matches.evaluation import PlayOptions
from sparring.methods.terms.distillation import suitable_sharpness
from sparring.models.policy import Policy
from sparring.models.policy_files import as_policy, ensemble, load, matching
from sparring.training.runs.folder import RunFolder
from sparring.training.settings import RunSettings
from sparring.training.setup.probe import RandomPlay


def load_teacher(settings: RunSettings, spec: GameSpec, folder: RunFolder) -> Policy:
    asked = settings.teacher
    with situated(lambda: "This is about the setting teacher.policies."):
        names = matching(asked.policies, but=folder.path)
        if len(names) == 1:
            teacher = as_policy(names[0], asked.network)
        else:
            teacher = ensemble(names, asked.combine, network=asked.network)
    teacher.spec.require_spaces_of(spec, f"The teacher {names[0]}")
    return teacher


def with_softness_for(teacher: Policy, settings: RunSettings, sample: RandomPlay) -> RunSettings:
    """Choose how sharp the teacher's labels are, and a temperature that suits them."""
    frames = teacher.model.frames
    stacks = tuple(leaf[:, None].repeat(frames, axis=1) for leaf in sample.observations)
    sharpness = suitable_sharpness(teacher.rate_stacks(stacks, sample.masks), sample.masks)
    chosen = settings.teacher.with_defaults(sharpness=sharpness)
    # A student whose values equal its teacher's then has no loss from either side.
    temperature = 1 / chosen.sharpness if settings.agent.kind == "dqn" else 1
    return settings.changed(teacher=chosen.with_defaults(temperature=float(f"{temperature:.2g}")))


def comparison_of(folder: RunFolder, settings: RunSettings, step: int) -> dict[str, Any]:
    """Members, teacher and student on fresh episodes. Made once for each end of the run."""
    if folder.comparison.exists() and (kept := read_json(folder.comparison))["step"] == step:
        return kept
    start_jax()
    teacher = load(folder.teacher, network=settings.teacher.network)
    policies = {f"member {number}": member for number, member in enumerate(teacher.members, 1)}
    policies["ensemble" if teacher.members else "teacher"] = teacher
    policies["student"] = load(folder.best, network=settings.agent.network.code)
    metric, episodes = settings.eval.metric, settings.eval.episodes
    with settings.open_eval_games(settings.games[0]) as games:
        seeds = PlayOptions(episodes=episodes, seed=0).seeds()
        rows = compare(policies, games, seeds, metric, settings.override_function(evaluating=True))
    comparison = {"step": step, "metric": metric, "episodes": episodes, "policies": rows}
    with replacing(folder.comparison) as draft:
        draft.write_text(json.dumps(comparison, indent=1) + "\n", encoding="utf-8")
    return comparison
