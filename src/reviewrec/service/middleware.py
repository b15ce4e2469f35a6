"""This ASGI middleware authenticates requests, limits their size and records their metrics."""

import asyncio
import base64
import hmac
import ipaddress
import time
from functools import lru_cache

from starlette.exceptions import HTTPException
from starlette.responses import HTMLResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from reviewrec.recommend.unknown_items import collected_notes
from reviewrec.service import limits, page
from reviewrec.service.error_handlers import describe_error, error_response, log
from reviewrec.service.metrics import Metrics

_PAGES = ("/", "/docs")
_TOO_LARGE = f"The body is larger than the limit of {limits.BODY_BYTES >> 20} MB. Send it in parts."
_TOKEN_NEEDED = (
    "<!doctype html><html lang=en><title>The token is needed</title><main><h1>The token is needed</h1>"
    "<p>Reload this page to sign in. Give any user name, and the server's REVIEWREC_TOKEN as the password."
)
_NOTE = b"reviewrec-note"
_HEADERS = [
    (b"cache-control", b"no-store"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"x-content-type-options", b"nosniff"),
    (b"x-frame-options", b"DENY"),
]


@lru_cache(64)
def is_loopback(host: str) -> bool:
    """Tell whether a host is loopback, by spelling alone: any other name's owner can point it here."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class AccessMiddleware:
    """This middleware checks each request's host, origin, token and size, and adds security headers.

    With ``local``, only requests that call this machine by a loopback name get in.
    """

    def __init__(self, app: ASGIApp, token: str | None, local: bool, metrics: Metrics) -> None:
        self._app, self._token, self._local, self._metrics = app, token and token.encode(), local, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started, status, received = time.perf_counter(), 0, 0

        async def receive_limited() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > limits.BODY_BYTES:
                raise HTTPException(413, _TOO_LARGE)
            return message

        async def send_with_headers(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status, message["headers"] = message["status"], [*message.get("headers", ()), *_HEADERS]
                if notes:
                    message["headers"].append((_NOTE, " ".join(notes).encode("ascii", "backslashreplace")))
            await send(message)

        try:
            with collected_notes() as notes:
                await (self._rejection(scope) or self._app)(scope, receive_limited, send_with_headers)
        except asyncio.CancelledError:  # the server cancels the requests that outlast its stop
            if not status:
                await error_response(503, "The server is stopping. Send the request again.")(
                    scope, receive, send_with_headers
                )
        except Exception as error:
            log.error("A request failed: %s", describe_error(error))
            if not status:
                await error_response(500, "The request failed. The server's log says where.")(
                    scope, receive, send_with_headers
                )
        self._metrics.count(scope, status, time.perf_counter() - started)

    def _rejection(self, scope: Scope) -> Response | None:
        headers = dict(scope["headers"])
        host = headers.get(b"host", b"").decode("latin-1").lower()
        if self._local and not is_loopback(_name_in(host)):
            return error_response(403, "The Host header must be localhost or a loopback address.")
        if _is_from_another_site(scope, headers, host):
            return error_response(403, "Requests from another website are refused.")
        scope["authorized"] = not self._token or hmac.compare_digest(_token_in(headers), self._token)
        if not scope["authorized"] and scope["path"] != "/health":
            return _request_for_token(scope, headers)
        if int(headers.get(b"content-length", 0)) > limits.BODY_BYTES:
            return error_response(413, _TOO_LARGE)
        return None


def _request_for_token(scope: Scope, headers: dict[bytes, bytes]) -> Response:
    """Reply 401. The app has a sign-in form, so a browser's own dialog is kept for the other routes."""
    is_app = scope["path"] == "/"
    if is_app or b"text/html" in headers.get(b"accept", b""):
        reply = page.index() if is_app else HTMLResponse(_TOKEN_NEEDED)
        reply.status_code = 401
    else:
        reply = error_response(401, "Send the token as Authorization: Bearer.")
    reply.headers.append("WWW-Authenticate", 'Bearer realm="reviewrec"')
    if not is_app and b"x-requested-with" not in headers:
        reply.headers.append("WWW-Authenticate", 'Basic realm="reviewrec", charset="UTF-8"')
    return reply


def _name_in(host: str) -> str:
    name, _, port = host.rpartition(":")
    return (name if port.isdigit() else host).removeprefix("[").removesuffix("]")


def _is_from_another_site(scope: Scope, headers: dict[bytes, bytes], host: str) -> bool:
    """Detect a cross-site request, by headers that a page cannot set.

    A link to one of the pages is harmless.
    """
    site, origin = headers.get(b"sec-fetch-site"), headers.get(b"origin")
    if site in (None, b"none"):
        return origin is not None and origin.decode("latin-1").lower() not in (
            f"http://{host}",
            f"https://{host}",
        )
    link = (
        headers.get(b"sec-fetch-dest") == b"document" and scope["method"] == "GET" and scope["path"] in _PAGES
    )
    return site != b"same-origin" and not link


def _token_in(headers: dict[bytes, bytes]) -> bytes:
    """A browser cannot send a bearer token for a page, but it can ask for a password and send that."""
    scheme, _, value = headers.get(b"authorization", b"").partition(b" ")
    if scheme.lower() == b"basic":
        try:
            return base64.b64decode(value).partition(b":")[2]
        except ValueError:
            return b""
    return value.strip() if scheme.lower() == b"bearer" else b""
