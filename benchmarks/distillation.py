"""Members, ensemble and student on fresh episodes, beside the student's network trained alone.

python benchmarks/distillation.py {maze,cartpole} [--seeds 2] [--out DIR]

With --out, the runs are kept, and the same command again only scores them.
"""

import argparse
import json
import tempfile
from pathlib import Path

from measure import SPARRING, TEST_SEED, output_of

import sparring

STUDIES = {
    "maze": {
        "student": ["maze-distill"],
        "teaching": [],
        "steps": [1_152_000, 576_000],
        "test": {"episodes": 1000, "game": {"size": 64}},
    },
    "cartpole": {
        "student": ["cartpole", "agent.network.hidden=[16]", "eval.every=2500"],
        "teaching": ["teacher.recipe=cartpole", "teacher.run.agent.members=3", "teacher.budget=4"],
        "steps": [10_000],
        "test": {"episodes": 100},
    },
}


def policies_of(study: dict, seed: int, folder: Path) -> dict[str, sparring.Policy]:
    def train(name: str, steps: int, *settings: str) -> sparring.Policy:
        out = folder / f"{name}-{steps}"
        command = [*SPARRING, "train", *study["student"], f"steps={steps}", f"seed={seed}"]
        output_of([*command, *settings, "--out", out])
        return sparring.load(out)

    full, *shorter = study["steps"]
    student = train("student", full, *study["teaching"])
    first_run = folder / f"student-{full}"
    team = sparring.load(first_run / "teacher")
    policies = {f"member {number}": member for number, member in enumerate(team.members, 1)}
    policies |= {"ensemble": team, f"student, {full:,} steps": student}
    for steps in shorter:
        policies[f"student, {steps:,} steps"] = train(
            "student", steps, f"teacher={first_run}/teacher"
        )
    for steps in study["steps"]:
        alone = [f"teacher={first_run}", "teacher.power=0"]  # exactly plain DQN
        policies[f"alone, {steps:,} steps"] = train("alone", steps, *alone)
    return policies


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=STUDIES)
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--out", type=Path)
    options = parser.parse_args()
    study = STUDIES[options.study]
    with tempfile.TemporaryDirectory() as scratch:
        for seed in range(options.seeds):
            print(f"seed {seed}")
            folder = Path(options.out or scratch) / f"seed-{seed}"
            for name, policy in policies_of(study, seed, folder).items():
                result = sparring.evaluate(policy, seed=TEST_SEED, **study["test"])
                figures = result.get("score", result["return"])
                shown = json.dumps({key: round(value, 3) for key, value in figures.items()})
                print(f"  {name:26}{policy.parameters:>9,} parameters  {shown}", flush=True)


if __name__ == "__main__":
    main()
