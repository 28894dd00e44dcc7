"""Joining the other processes through `jax.distributed`, on the named network only."""

import os
import socket
import time
from functools import partial

import jax
from jax._src import distributed, xla_bridge
from jax._src.lib import _jax

from sparring.base.errors import SparringError
from sparring.base.runtime import devices, start_jax
from sparring.base.team import Team
from sparring.training.settings import RunSettings
from sparring.training.team.places import SECONDS_UNTIL_LOST, Place


def join(place: Place, settings: RunSettings) -> Team:
    host, port = place.host_and_port
    if hasattr(os, "SCHED_BATCH"):
        # Gloo's thread spins on a lock whose holder it has just pushed off the core. Under this
        # policy a waking thread waits its turn, which makes an exchange several times quicker.
        os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
    start_jax(settings.threads)
    jax.config.update("jax_enable_preemption_service", False)  # it would swallow SIGTERM
    own_host = _own_host_towards(place) if place.rank else _require_free(place)
    jax.distributed.initialize(
        f"{socket.gethostbyname(host)}:{port}",
        settings.processes,
        place.rank,
        local_device_ids=[place.local_rank] if settings.device == "gpu" else None,
        cluster_detection_method="deactivate",
        coordinator_bind_address=f"{own_host}:{port}",  # the default is every interface
        initialization_timeout=place.wait,
        heartbeat_timeout_seconds=SECONDS_UNTIL_LOST,
    )
    # Left alone, Gloo listens wherever the machine's name leads. JAX has no setting for it.
    gloo = _jax.make_gloo_tcp_collectives(distributed.global_state.client, hostname=own_host)
    make_client = partial(xla_bridge.make_cpu_client, gloo)
    xla_bridge.register_backend_factory("cpu", make_client, priority=0, fail_quietly=False)
    devices(settings.device)
    team = Team(place.rank, settings.processes, settings.device)
    team.wait()  # Gloo connects at its first use, and waits only briefly then
    return team


def _require_free(place: Place) -> str:
    try:
        with socket.create_server(place.host_and_port) as server:
            return server.getsockname()[0]
    except OSError as error:
        raise SparringError(
            f"Process 0 cannot listen at {place.coordinator}: {error.strerror}. The coordinator is "
            "an address of the machine that runs process 0, with a free port."
        ) from None


def _own_host_towards(place: Place) -> str:
    """Waits for process 0. The address that reaches it is the one that the others can reach."""
    deadline = time.monotonic() + place.wait
    while True:
        try:
            with socket.create_connection(place.host_and_port, timeout=5) as connection:
                return connection.getsockname()[0]
        except OSError as error:
            if time.monotonic() > deadline:
                raise SparringError(
                    f"Cannot reach process 0 at {place.coordinator} after {place.wait} s: "
                    f"{error.strerror or error}. If it starts later, raise --wait."
                ) from None
        time.sleep(0.2)
