"""The ``serve`` command starts the HTTP service."""

import logging
import os
from typing import Annotated

import typer

from reviewrec.cli import models
from reviewrec.threads import configure_threads


def serve(
    folder: models.Folder,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    host: Annotated[str, typer.Option(help="Any address but loopback needs REVIEWREC_TOKEN.")] = "127.0.0.1",
    device: models.Device = "cpu",
) -> None:
    """Answer over HTTP, take in posted reviews, and switch to a retrained model when one is saved."""
    # Requests are small and run side by side. Pools of threads would spin between them and take the cores.
    for pool in ("OMP", "OPENBLAS", "MKL", "NUMBA"):
        os.environ.setdefault(f"{pool}_NUM_THREADS", "1")
    configure_threads()
    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("reviewrec").setLevel(logging.INFO)
    from reviewrec.service import server

    server.serve(folder, host, port, os.environ.get("REVIEWREC_TOKEN", "").strip() or None, device)
