"""A real server process on loopback."""

import os
import re
import subprocess
import sys
import time
from pathlib import Path

import httpx

import reviewrec

SOURCE = str(Path(reviewrec.__file__).parents[1])


def eventually(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (outcome := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.02)
    return outcome


class Server:
    """``http`` is a client that sends the token. Leaving the ``with`` block kills the process."""

    def __init__(self, folder, token=""):
        self.folder, self._log = folder, folder.parent / f"{folder.name}.log"
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "reviewrec", "serve", folder, "--port", "0"],
                env=os.environ | {"REVIEWREC_TOKEN": token, "PYTHONPATH": SOURCE},
                stdout=log,
                stderr=log,
            )
        try:
            self.url = eventually(self._address)
        except BaseException:
            self.kill()
            raise
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        self.http = httpx.Client(base_url=self.url, headers=headers, timeout=120, trust_env=False)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.kill()
        self.http.close()

    @property
    def log(self):
        return self._log.read_text()

    def get(self, path, **query):
        return self.http.get(path, params=query).raise_for_status().json()

    def post(self, *reviews):
        return self.http.post("/reviews", json=reviews)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def _address(self):
        assert self.process.poll() is None, self.log
        found = re.search(r"at (http://\S+)\n", self.log)
        return found and found[1]
