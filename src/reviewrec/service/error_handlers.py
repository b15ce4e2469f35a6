"""From an exception to a reply. No log line quotes a request."""

import logging
import traceback
from pathlib import Path

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse

from reviewrec.errors import StorageError

log = logging.getLogger("reviewrec.service")
_MOST_FAULTS = 5


def refusal(status: int, message: str, headers: dict[str, str] | None = None) -> JSONResponse:
    return JSONResponse({"detail": message.encode(errors="replace").decode()}, status, headers)


def described(error: BaseException) -> str:
    """An exception's type and where it arose. Its message is left out, as that may quote a review."""
    frames = traceback.extract_tb(error.__traceback__)[-8:]
    return f"{type(error).__name__} at {', '.join(f'{Path(at.filename).name}:{at.lineno}' for at in frames)}."


async def malformed(request: Request, error: RequestValidationError) -> JSONResponse:
    faults = (f"{'.'.join(map(str, at['loc']))[:200]}: {at['msg']}" for at in error.errors()[:_MOST_FAULTS])
    return refusal(422, "; ".join(faults))


async def mistaken(request: Request, error: Exception) -> JSONResponse:
    return refusal(422, str(error))


async def overloaded(request: Request, error: Exception) -> JSONResponse:
    return refusal(429, "Too many requests are waiting. Try again shortly.", {"Retry-After": "1"})


async def unstorable(request: Request, error: StorageError) -> JSONResponse:
    log.error("%s", error)
    return refusal(503, str(error))
