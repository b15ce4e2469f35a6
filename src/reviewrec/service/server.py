"""This module runs the application under Uvicorn."""

import gc
import os
import signal
import socket
import sys
from pathlib import Path

import uvicorn

from reviewrec.errors import SettingsError
from reviewrec.service.app import create_app
from reviewrec.service.engine import ServingEngine
from reviewrec.service.error_handlers import log
from reviewrec.service.middleware import is_loopback

_GRACE_SECONDS = 3


def serve(path: Path, host: str, port: int, token: str | None, device: str = "cpu") -> None:
    """Answer requests until SIGTERM or SIGINT ends the process. Port 0 takes any free one.

    Requests that are under way then get three seconds to finish.
    """
    if not token and not is_loopback(host):
        raise SettingsError(
            f"Listening on {host!r} would let other machines read and erase reviews. "
            "Set REVIEWREC_TOKEN to a long random secret, or leave out --host."
        )
    # Uvicorn takes these signals over while it runs, and passes them on once it has stopped.
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, _exit)
    engine = ServingEngine(path, device)
    app = create_app(engine, token, local=is_loopback(host))
    listener = _listen(host, port)
    gc.freeze()  # a collection that walked all the loaded libraries would stall every request
    gc.set_threshold(700, 10, 10)  # a stray cycle can hold a whole superseded history
    sys.setswitchinterval(0.0005)  # how long a slow call may keep the interpreter from a quick one
    address = f"[{host}]" if ":" in host else host
    log.info(
        "Serving %s from %s at http://%s:%d", engine.model.name, path, address, listener.getsockname()[1]
    )
    # Queries hold ids, which may be e-mail addresses, so there is no access log.
    config = uvicorn.Config(
        app,
        access_log=False,
        log_level="warning",
        server_header=False,
        proxy_headers=False,
        ws="none",
        timeout_graceful_shutdown=_GRACE_SECONDS,
    )
    uvicorn.Server(config).run([listener])


def _exit(number: int, frame: object) -> None:
    """An ordinary exit would wait for a slow call's thread. What was acknowledged is on disk already."""
    os._exit(0 if number == signal.SIGTERM else 128 + number)


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise SettingsError(
            f"Cannot listen on {host}, port {port}: {error.strerror}. Choose another --port or --host."
        ) from error
