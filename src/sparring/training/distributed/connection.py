"""Joining the other processes through `jax.distributed`, on the named network only."""

import os
import sys
from functools import partial

import jax
from jax._src import distributed, xla_bridge
from jax._src.lib import _jax
from jax.extend.backend import register_backend_factory

from sparring.config.settings import RunSettings
from sparring.runtime.devices import devices, start_jax
from sparring.runtime.team import Team
from sparring.training.distributed.places import SECONDS_UNTIL_LOST, Place
from sparring.training.distributed.rendezvous import meet


def join(place: Place, settings: RunSettings) -> Team:
    _, port = place.host_and_port
    if sys.platform == "linux":
        # Gloo's thread spins on a lock whose holder it has just pushed off the core. Under this
        # policy a waking thread waits its turn, which makes an exchange several times quicker.
        os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
    # In JAX 0.12 an exchange hangs for good unless all processes run the very same program. That
    # includes the call stack that traced it, and whether it came from process 0's cache.
    jax.config.update("jax_traceback_in_locations_limit", 0)
    jax.config.update("jax_enable_compilation_cache", False)
    start_jax(settings.threads)
    jax.config.update("jax_enable_preemption_service", False)  # it would swallow SIGTERM
    os.environ.setdefault("NCCL_DEBUG", "WARN")  # or its errors name no cause
    host, own_host = meet(place, settings.processes)
    jax.distributed.initialize(
        f"{host}:{port}",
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
    register_backend_factory("cpu", make_client, priority=0, fail_quietly=False)
    devices(settings.device)
    team = Team(place.rank, settings.processes, settings.device)
    team.wait()  # Gloo connects at its first use, and waits only briefly then
    return team
