"""These handlers turn exceptions into JSON replies. No log line quotes a request."""

import logging
import traceback
from pathlib import Path

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse

from reviewrec.errors import StorageError

log = logging.getLogger("reviewrec.service")
_MOST_FAULTS = 5


def error_response(status: int, message: str, headers: dict[str, str] | None = None) -> JSONResponse:
    """Build a JSON error reply with the message in ``detail``."""
    return JSONResponse({"detail": message.encode(errors="replace").decode()}, status, headers)


def describe_error(error: BaseException) -> str:
    """Name an exception's type and where it arose. Its message is left out, as that may quote a review."""
    frames = traceback.extract_tb(error.__traceback__)[-8:]
    return f"{type(error).__name__} at {', '.join(f'{Path(at.filename).name}:{at.lineno}' for at in frames)}."


async def handle_validation_error(request: Request, error: RequestValidationError) -> JSONResponse:
    """Reply 422, with the first few faults of a request that failed validation."""
    faults = (f"{'.'.join(map(str, at['loc']))[:200]}: {at['msg']}" for at in error.errors()[:_MOST_FAULTS])
    return error_response(422, "; ".join(faults))


async def handle_user_error(request: Request, error: Exception) -> JSONResponse:
    """Reply 422, with the message of an error that the caller can put right."""
    return error_response(422, str(error))


async def handle_overload(request: Request, error: Exception) -> JSONResponse:
    """Reply 429, and ask the caller to retry in a second."""
    return error_response(429, "Too many requests are waiting. Try again shortly.", {"Retry-After": "1"})


async def handle_storage_error(request: Request, error: StorageError) -> JSONResponse:
    """Log a failure of the model folder, and reply 503."""
    log.error("%s", error)
    return error_response(503, str(error))
