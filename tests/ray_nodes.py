"""A real Ray cluster of two nodes, on loopback."""

import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace

import psutil
from helpers import SPARRING
from platformdirs import user_cache_path

# `ray start` joins no second node while Ray is kept to loopback, so Ray's test cluster does.
NODES = """
import sys
from ray.cluster_utils import Cluster

cluster, own = Cluster(), {"node_ip_address": "127.0.0.1"}
cluster.add_node(include_dashboard=False, **own)
second = cluster.add_node(**own).all_processes["raylet"][0].process.pid
print(cluster.address, second, flush=True)
sys.stdin.read()
"""


def kill_with_children(process):
    with suppress(psutil.NoSuchProcess):
        for each in [process, *process.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                each.kill()


@contextmanager
def two_nodes():
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:  # short, for its sockets
        # Without this file, Ray asks cloud metadata addresses where it is.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        environment = os.environ | {
            "HOME": home,  # which also gets the cluster's token
            "SPARRING_CACHE": os.environ.get("SPARRING_CACHE") or str(user_cache_path("sparring")),
            "RAY_TMPDIR": home,
            "RAY_AUTH_MODE": "token",
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
            "RAY_health_check_initial_delay_ms": "1000",
            "RAY_health_check_period_ms": "1000",
        }
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        nodes = psutil.Popen([sys.executable, "-c", NODES], env=environment, cwd=home, **pipes)
        try:
            address, second = nodes.stdout.readline().split()

            def sparring(*words):
                command = [*SPARRING, *words, "--ray", address]
                return subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True)

            yield SimpleNamespace(sparring=sparring, second_node=psutil.Process(int(second)))
        finally:
            kill_with_children(nodes)
