"""Members, ensemble and student on fresh episodes, beside the student's network trained alone.

python -m benchmarks.strength.distillation {maze,cartpole} [--seeds 3] [--out DIR]

With --out, the runs are kept, and the same command again only scores them.
"""

import argparse
import json
import tempfile
from pathlib import Path

import sparring
from benchmarks.measure import SPARRING, TEST_SEED, output_of

STUDIES = {
    "maze": {
        "student": ["maze-distill"],
        "teaching": [],
        "test": {"episodes": 1000, "game": {"size": 64}},
    },
    "cartpole": {
        "student": ["cartpole", "steps=10000", "agent.network.hidden=[16]", "eval.every=2500"],
        "teaching": ["teacher.recipe=cartpole", "teacher.run.agent.members=3", "teacher.budget=4"],
        "test": {"episodes": 100},
    },
}


def policies_of(study: dict, seed: int, folder: Path) -> dict[str, sparring.Policy]:
    def train(name: str, *settings: str) -> sparring.Policy:
        out = folder / name
        command = [*SPARRING, "train", *study["student"], "threads=1", f"seed={seed}"]
        output_of([*command, *settings, "--out", out])
        return sparring.load(out)

    student = train("student", *study["teaching"])
    team = sparring.load(folder / "student" / "teacher")
    members = {f"member {number}": member for number, member in enumerate(team.members, 1)}
    alone = train("alone", f"teacher={folder / 'student'}", "teacher.power=0")  # exactly plain DQN
    return members | {"ensemble": team, "student": student, "alone": alone}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=STUDIES)
    parser.add_argument("--seeds", type=int, default=3)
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
                print(f"  {name:10}{policy.parameters:>9,} parameters  {shown}", flush=True)


if __name__ == "__main__":
    main()
