"""The thread pools read their settings once, so each case takes a process of its own."""

import os
import subprocess
import sys

import pytest

CLEAN = {name: value for name, value in os.environ.items() if "OMP_" not in name and "_THREAD" not in name}
LIMITED_TO_ONE_CORE = "import polars; polars.thread_pool_size = lambda: 1\n"
SHOW_THREADS = """
import reviewrec as rr
rr.Bias
import numba, threadpoolctl
print({numba.config.NUMBA_NUM_THREADS, *(pool["num_threads"] for pool in threadpoolctl.threadpool_info())})
"""
SERVE_ON_FOUR_OF_64_CORES = """
import os, sys, types, polars
polars.thread_pool_size, os.cpu_count = lambda: 4, lambda: 64
show = lambda *_: print(os.environ["OMP_NUM_THREADS"], os.environ["NUMBA_NUM_THREADS"])
sys.modules["reviewrec.service.server"] = types.SimpleNamespace(serve=show)
from reviewrec.cli import run
run(["serve", "."])
"""


def run(*arguments, **environment):
    done = subprocess.run(
        [sys.executable, *arguments], env=CLEAN | environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


@pytest.mark.parametrize(("own", "spins"), [({}, 2000), ({"OMP_WAIT_POLICY": "passive"}, 0)])
def test_openmp_spins_only_briefly_unless_the_user_chose(own, spins):
    code = "import reviewrec as rr; rr.Bias; from reviewrec.kernels import jit; jit.thread_count()"
    assert f"GOMP_SPINCOUNT = '{spins}'" in run("-c", code, OMP_DISPLAY_ENV="verbose", **own)


def test_every_pool_keeps_to_the_containers_limit():
    assert run("-c", LIMITED_TO_ONE_CORE + SHOW_THREADS).strip() == "{1}"


@pytest.mark.parametrize(("own", "threads"), [({}, "1 1"), ({"OMP_NUM_THREADS": "3"}, "3 1")])
def test_the_server_keeps_one_thread_in_a_container_unless_the_user_chose(own, threads):
    assert run("-c", SERVE_ON_FOUR_OF_64_CORES, **own).strip() == threads


def test_importing_the_package_changes_no_variable():
    assert (
        run("-c", "import os; was = dict(os.environ); import reviewrec; print(was == os.environ)") == "True\n"
    )
