"""Run a file's Ray tests in a pytest of their own, in a network namespace that has no way out."""

import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest

ISOLATED = [name for _, name in socket.if_nameindex()] == ["lo"] and "REVIEWREC_ISOLATED" in os.environ
isolated = pytest.mark.skipif(not ISOLATED, reason="runs inside a network namespace")
# When the first process of a PID namespace ends, the kernel kills all the others.
OWN_PROCESSES = ["--pid", "--fork", "--kill-child", "--mount-proc"]
_UNSHARE = ["unshare", "--net", "--map-root-user", *OWN_PROCESSES]


def run_isolated(file, environment=None, timeout=600):
    """Run the file's tests whose names say "isolated", with loopback as the only interface."""
    if not all(map(shutil.which, ("unshare", "nsenter", "ip"))) or subprocess.call([*_UNSHARE, "true"]):
        pytest.skip("needs unshare, nsenter, ip and the right to make namespaces")
    inner = [
        sys.executable,
        "-m",
        "pytest",
        "-qx",
        "-p",
        "no:cacheprovider",
        "-m",
        "",
        "-k",
        "isolated",
        file,
    ]
    variables = {"REVIEWREC_ISOLATED": "1", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"} | (environment or {})
    run = subprocess.run(
        # The shell stays as the first process, which reaps the orphans.
        [*_UNSHARE, "sh", "-c", 'ip link set lo up && "$@"; exit $?', "sh", *inner],
        env=os.environ | variables,
        capture_output=True,
        text=True,
        timeout=timeout,
    )
    assert run.returncode == 0, run.stdout[-6000:]
    assert " passed" in run.stdout
    assert "skipped" not in run.stdout


def attempts_to_leave(process="self"):
    """The kernel counts each packet and each connection for which a process's namespace had no route."""
    names, values = (line.split() for line in Path(f"/proc/{process}/net/snmp").read_text().splitlines()[:2])
    return int(values[names.index("OutNoRoutes")])


def has_checkpoint(folder):
    """Whether Ray has counted a checkpoint."""
    return any(folder.glob("ray/*/checkpoint_manager_snapshot.json"))
