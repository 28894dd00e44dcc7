"""A 7 Wonders league in two processes: on one host, and then on two with one lost twice.

    sudo python -m benchmarks.checks.two_hosts [STEPS]

The hosts are network namespaces that share no folder. A process is killed, and later the link cut.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from benchmarks.checks.namespaces import COORDINATOR, two_hosts
from benchmarks.measure import SPARRING, evaluate, timed


def newest_step(folder: Path) -> int:
    return max((int(path.stem[5:]) for path in folder.glob("checkpoints/step-*")), default=0)


def main() -> None:
    steps = int(sys.argv[1]) if sys.argv[1:] else 2_048_000
    train = [
        *SPARRING,
        "train",
        "wonders-league-small",
        f"steps={steps}",
        "threads=1",
        "--processes=2",
    ]
    with tempfile.TemporaryDirectory() as scratch, two_hosts() as hosts:
        whole, *folders = (Path(scratch, name) for name in ("whole", "first", "second"))
        print(f"On one host: {timed([*train, '--out', whole]).seconds:.0f} s")

        def start() -> list[psutil.Popen]:
            joining = ["checkpoint.seconds=10", "--coordinator", COORDINATOR]
            return [
                psutil.Popen(
                    [*host, *train, *joining, f"--rank={rank}", "--out", folder],
                    stderr=subprocess.PIPE,
                    text=True,
                )
                for rank, (host, folder) in enumerate(zip(hosts, folders, strict=True))
            ]

        def set_link(state: str) -> None:
            subprocess.run([*hosts[1], "ip", "link", "set", "line", state], check=True)

        for share, harm in ((0.3, "killed"), (0.6, "cut off")):
            commands = start()
            while newest_step(folders[0]) < share * steps and commands[0].poll() is None:
                time.sleep(0.5)
            time.sleep(2)
            commands[1].children()[0].kill() if harm == "killed" else set_link("down")
            since = time.monotonic()
            for rank, command in enumerate(commands):
                message = command.communicate()[1].partition("Error: ")[2].splitlines()[0]
                print(f"Process 1 {harm}. Host {rank}, {time.monotonic() - since:.0f} s: {message}")
            set_link("up")
        for command in start():
            command.communicate()

        for name in ("last.safetensors", "best.safetensors", "episodes.csv"):
            is_same = (whole / name).read_bytes() == (folders[0] / name).read_bytes()
            print(f"{name} is {'the same' if is_same else 'DIFFERENT'}")
        first = whole / "generations/balanced-001.safetensors"
        for title, policy in {"The first generation": first, "The best policy": whole}.items():
            win = evaluate(policy, 2000, "game.players=4", "--against", "rules")["win"]
            print(f"{title} wins {win['mean']:.1%} ({win['low']:.1%} to {win['high']:.1%})")


if __name__ == "__main__":
    main()
