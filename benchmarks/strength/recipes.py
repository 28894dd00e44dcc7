"""Train something on several seeds, and score each best policy on fresh episodes.

python -m benchmarks.strength.recipes WHAT [key=value ...] [--seeds 3] [--episodes 500] [--last]
    [--out DIR]
"""

import argparse
import json
import tempfile
import tomllib
from pathlib import Path

from benchmarks.measure import SPARRING, evaluate, timed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what")
    parser.add_argument("settings", nargs="*")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--episodes", type=int, default=500)
    parser.add_argument("--out", type=Path, help="keep the runs in this new folder")
    parser.add_argument("--last", action="store_true", help="score the last policy instead")
    options = parser.parse_args()
    if options.out and options.out.exists():
        parser.error(f"{options.out} exists, and runs that resume cannot be timed")
    print(options.what, *options.settings)
    with tempfile.TemporaryDirectory() as scratch:
        for seed in range(options.seeds):
            run = Path(options.out or scratch) / f"seed-{seed}"
            command = [*SPARRING, "train", options.what, *options.settings, f"seed={seed}"]
            cost = timed([*command, "--out", run])
            changes = tomllib.loads((run / "config.toml").read_text())["eval"]["game"]
            policy = run / "last.safetensors" if options.last else run
            words = (f"game.{key}={value}" for key, value in changes.items())
            result = evaluate(policy, options.episodes, *words)
            steps = json.loads((run / "metrics.jsonl").read_text().splitlines()[-1])["step"]
            score = "return {mean:.2f} (std {std:.2f})".format(**result["return"])
            if "win" in result:
                score += "  wins {mean:.1%} ({low:.1%} to {high:.1%})".format(**result["win"])
            elif "score" in result:
                score += "  score {mean:.3f} (p10 {p10:.3f}, p90 {p90:.3f})".format(
                    **result["score"]
                )
            spent = f"{steps:,} steps  {cost.seconds:.1f} s  {cost.cpu_seconds:.1f} CPU-s"
            spent += f"  {cost.peak_megabytes:.0f} MB"
            print(f"  seed {seed}  {spent}  {score}", flush=True)


if __name__ == "__main__":
    main()
