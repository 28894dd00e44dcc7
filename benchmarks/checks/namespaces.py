"""Two hosts on one machine: network namespaces joined by one link. It needs root and iproute2."""

import os
import subprocess
from contextlib import contextmanager

COORDINATOR = "10.77.0.1:29500"


@contextmanager
def two_hosts():
    """Gives the words that run a command on each host."""
    names = [f"sparring{os.getpid()}{end}" for end in "ab"]

    def run(words: str) -> None:
        subprocess.run(words.split(), check=True)

    try:
        for name in names:
            run(f"ip netns add {name}")
        run(f"ip link add line netns {names[0]} type veth peer name line netns {names[1]}")
        for number, name in enumerate(names, 1):
            run(f"ip -n {name} address add 10.77.0.{number}/24 dev line")
            for device in ("lo", "line"):
                run(f"ip -n {name} link set {device} up")
        yield [["ip", "netns", "exec", name] for name in names]
    finally:
        for name in names:
            subprocess.run(["ip", "netns", "delete", name])
