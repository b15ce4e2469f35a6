"""This middleware answers the two busiest requests without FastAPI's routing and dependency injection.

Those cost more than the model's share of a batch. Anything unusual goes the ordinary way, and so does a
request that fails here, so that errors have one source.
"""

from contextlib import suppress
from typing import Any
from urllib.parse import parse_qsl

from fastapi import Request
from fastapi.routing import APIRoute
from pydantic import ConfigDict, ValidationError, create_model
from starlette.types import ASGIApp, Receive, Scope, Send

from reviewrec.errors import ReviewrecError
from reviewrec.service import routes
from reviewrec.service.batching import Overloaded

_PLAIN_PARAMETERS = {"/predict": ("user", "item"), "/recommend": ("user", "k")}


class FastPathMiddleware:
    """This calls a route's function directly, if the query holds only its plain parameters, each once."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._routes = {
            route.path: (route, _query_model(route))
            for route in routes.router.routes
            if isinstance(route, APIRoute) and route.path in _PLAIN_PARAMETERS and route.methods == {"GET"}
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answer = self._app
        if scope.get("method") == "GET" and scope["path"] in self._routes:
            route, query_model = self._routes[scope["path"]]
            given = parse_qsl(scope["query_string"].decode("latin-1"), keep_blank_values=True)
            if len(query := dict(given)) == len(given):
                with suppress(ValidationError, ReviewrecError, Overloaded):
                    arguments, scope["route"] = vars(query_model.model_validate(query)), route
                    answer = await route.endpoint(Request(scope), **arguments)
        await answer(scope, receive, send)


def _query_model(route: APIRoute) -> Any:
    """Make a model of a route's plain parameters, with the limits and defaults that the route declares."""
    fields: dict[str, Any] = {
        field.name: (field.field_info.annotation, field.field_info)
        for field in route.dependant.query_params
        if field.name in _PLAIN_PARAMETERS[route.path]
    }
    return create_model("Query", __config__=ConfigDict(extra="forbid"), **fields)
