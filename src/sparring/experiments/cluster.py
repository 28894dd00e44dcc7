"""Connecting to a Ray cluster."""

import os
import socket
import threading
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sparring.config.settings import RunSettings
from sparring.runtime.errors import SparringError, require_extra
from sparring.training.distributed.places import host_and_port

_SECONDS_TO_ANSWER, _SECONDS_TO_CONNECT = 10, 35


@contextmanager
def connected(address: str) -> Iterator[Any]:
    """Connect, and give the `ray` module. It never starts a cluster, and reports no usage."""
    require_extra("ray", "--ray")
    try:  # Ray itself would try for many minutes
        with socket.create_connection(host_and_port(address, "--ray"), _SECONDS_TO_ANSWER) as line:
            own_host = line.getsockname()[0]
    except OSError as error:
        raise _unreachable(address, error.strerror or str(error)) from None
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    if own_host.startswith("127."):  # or Ray would swap loopback for an outward address
        os.environ.setdefault("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    import ray

    if ray.is_initialized():  # the caller's own connection
        yield ray
        return
    outcome: Future[None] = Future()

    def connect() -> None:
        try:
            ray.init(address, logging_level="ERROR", log_to_driver=False, _node_ip_address=own_host)
            outcome.set_result(None)
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=connect, daemon=True).start()
    try:
        outcome.result(_SECONDS_TO_CONNECT)
    except Exception as error:
        raise _unreachable(address, str(error) or "it does not answer as Ray does") from None
    try:
        yield ray
    finally:
        ray.shutdown()


def _unreachable(address: str, reason: str) -> SparringError:
    return SparringError(f"Cannot reach the Ray cluster at {address}: {reason.rstrip('.')}.")


def needs_of_process(settings: RunSettings) -> dict[str, int]:
    """Return what one process of a run keeps busy, by Ray's names."""
    workers = max(getattr(game, "workers", 0) for game in settings.games)
    return {"CPU": (settings.threads or 1) + workers, "GPU": int(settings.device == "gpu")}


def require_room(ray: Any, address: str, needs: dict[str, int], times: int = 1) -> None:
    """Refuse a job that no node is large enough for, as Ray would wait for ever."""
    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    fit = sum(min(node.get(name, 0) // n for name, n in needs.items() if n) for node in nodes)
    if fit < times:
        wanted = " and ".join(f"{n} {name}" for name, n in needs.items() if n)
        raise SparringError(
            f"This needs {wanted} on one node, {times} at once, and the Ray cluster at {address} "
            f"has room for {int(fit)}."
        )


def require_shared(path: Path) -> None:
    """Call on a node, with a file or folder that the driver has made."""
    if not path.exists():
        raise SparringError(
            f"The node {socket.gethostname()} does not see {path}. Every node needs the --out "
            "folder on shared storage, at the same path."
        )
