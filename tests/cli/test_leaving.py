"""The program ends without Python's teardown, and must lose nothing by that."""

import os
import subprocess
import sys

import pytest

PROGRAM = """
import atexit, sys, threading
from reviewrec import cli

def command():
    atexit.register(print, "handler")
    threading.Timer(0.05, print, ["thread"]).start()
    print("result")
    {ending}

cli.run = command
cli.main()
"""


@pytest.mark.parametrize(("ending", "status"), [("sys.exit(0)", 0), ("sys.exit(2)", 2), ("1 / 0", 1)])
def test_buffered_output_threads_exit_handlers_and_the_status_survive(ending, status):
    line, buffered = [sys.executable, "-c", PROGRAM.format(ending=ending)], {"PYTHONUNBUFFERED": ""}
    done = subprocess.run(line, capture_output=True, text=True, env=os.environ | buffered)
    assert (done.returncode, sorted(done.stdout.split())) == (status, ["handler", "result", "thread"])
