"""Connect to a Ray cluster, or start one that keeps to this machine."""

import logging
import os
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from unittest.mock import patch

import psutil

from reviewrec.errors import SettingsError
from reviewrec.extras import require
from reviewrec.kernels.jit import thread_count

MAX_RESTARTS = 3
"""How often a job, or a part of one, is run again after its worker has died."""

_QUIET = {"logging_level": logging.ERROR, "log_to_driver": False}
# A task on a node that goes silent fails only when a ping does, which by default takes up to seven minutes.
# Ray's servers accept one ping a minute.
_KEEPALIVE = {"RAY_grpc_client_keepalive_time_ms": "60000", "RAY_grpc_client_keepalive_timeout_ms": "60000"}
_TOKEN = secrets.token_hex(32)  # Ray keeps the first one that a process gives it


@contextmanager
def connected(address: str | None, workers: int) -> Iterator[Any]:
    """Connect, and yield the module ``ray``. The caller's own connection is used as is, and left open."""
    ray = require("ray", "ray")
    with ExitStack() as stack:
        if not ray.is_initialized():
            stack.enter_context(patch.dict(os.environ, RAY_USAGE_STATS_ENABLED="0"))
            stack.callback(ray.shutdown)
            if address is None:
                _start_locally(ray, workers, stack)
            else:
                stack.enter_context(patch.dict(os.environ, _KEEPALIVE | os.environ))
                _connect(ray, address)
        yield ray


def is_private() -> bool:
    """Tell whether the cluster in use is one that ``connected`` has started."""
    return os.environ.get("RAY_AUTH_TOKEN") == _TOKEN


def cores_per_worker(ray: Any, workers: int) -> int:
    """Return the most cores that each worker can have while all of them fit on the cluster."""
    cores = [int(node["Resources"].get("CPU", 0)) for node in ray.nodes() if node["Alive"]]
    fitting = [each for each in range(1, max(cores) + 1) if sum(node // each for node in cores) >= workers]
    if not fitting:
        raise SettingsError(f"The Ray cluster has {sum(cores)} cores, so it cannot run {workers} workers.")
    return fitting[-1]


def interface_of(address: str) -> str | None:
    """Name this machine's network interface that has an IP address, if one does."""
    interfaces = psutil.net_if_addrs().items()
    return next((name for name, own in interfaces if any(each.address == address for each in own)), None)


def _connect(ray: Any, address: str) -> None:
    if address in ("", "local"):  # to Ray, these mean a new cluster with its own defaults
        raise SettingsError("Give the cluster's address as HOST:PORT, or none to run on this machine.")
    try:
        ray.init(address, **_QUIET)
    except (ConnectionError, ValueError) as error:
        raise SettingsError(f"Cannot reach a Ray cluster at {address}: {error}") from error


def _start_locally(ray: Any, workers: int, stack: ExitStack) -> None:
    """Start a private cluster.

    Ray's defaults would listen on the network, ask cloud metadata services, and report usage. Stopping that
    takes private hooks, so the extra ``ray`` pins Ray's minor version.
    """
    environment = {
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on any system, this binds every port to loopback
        # Otherwise any user of this machine could run code in it.
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": _TOKEN,
        "RAY_TRAIN_ENABLE_PREEMPTION_WATCHER": "0",  # a process that waits for a cloud to take a node back
    }
    stack.enter_context(patch.dict(os.environ, environment))
    stack.enter_context(patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False))
    # Even with the dashboard and usage reports off, this server looks for a cloud and reports that.
    with patch("ray._private.node.Node.start_api_server"):
        cores = max(workers, thread_count())
        # A count that is given is not detected, and detecting a TPU asks Google's metadata service.
        ray.init("local", num_cpus=cores, num_gpus=0, resources={"TPU": 0}, include_dashboard=False, **_QUIET)
