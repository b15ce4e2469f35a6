"""This module assembles the FastAPI application."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Any

from fastapi import Depends, FastAPI
from fastapi.exceptions import RequestValidationError
from fastapi_offline import FastAPIOffline
from pydantic import BaseModel

from reviewrec.errors import ReviewrecError, StorageError
from reviewrec.service import error_handlers, page, routes
from reviewrec.service.batching import Overloaded
from reviewrec.service.engine import ServingEngine
from reviewrec.service.fast_path import FastPathMiddleware
from reviewrec.service.metrics import Metrics
from reviewrec.service.middleware import AccessMiddleware
from reviewrec.service.query_checks import check_query

_DESCRIPTION = """Ratings, recommendations and explanations from a model that follows its folder.

If the server was started with `REVIEWREC_TOKEN`, every route but `/health` needs that token, sent as
`Authorization: Bearer TOKEN`. Without it the reply is 401. On this page, give it under Authorize.
"""


class ErrorResponse(BaseModel):
    """An error reply says in `detail` why the request was refused."""

    detail: str


def create_app(engine: ServingEngine, token: str | None = None, local: bool = True) -> FastAPI:
    """Create the FastAPI application. ``local`` says that the server listens on loopback only."""
    handlers: dict[Any, Any] = {
        RequestValidationError: error_handlers.handle_validation_error,
        ReviewrecError: error_handlers.handle_user_error,
        Overloaded: error_handlers.handle_overload,
        StorageError: error_handlers.handle_storage_error,
    }
    # FastAPI's own documentation page would run a script from another host, with access to the reviews.
    app = FastAPIOffline(
        title="reviewrec",
        version=version("reviewrec"),
        description=_DESCRIPTION,
        responses={"4XX": {"model": ErrorResponse, "description": "Refused. `detail` says why."}},
        dependencies=[Depends(check_query)],
        exception_handlers=handlers,
        lifespan=_lifespan,
        redoc_url=None,
        telemetry=dict.fromkeys(("tracing", "metrics", "logs"), False),  # it would record queries and bodies
        redirect_slashes=False,
    )
    app.state.engine, app.state.metrics = engine, Metrics(engine)
    # FastAPI's own route for the schema takes no dependencies.
    app.router.routes[:] = [route for route in app.routes if getattr(route, "name", "") != "openapi"]
    app.include_router(routes.router)
    app.include_router(page.router)
    app.openapi = _declaring_the_token(app.openapi)  # type: ignore[method-assign]
    app.add_api_route("/openapi.json", app.openapi, include_in_schema=False, response_model=None)
    app.add_middleware(FastPathMiddleware)
    app.add_middleware(AccessMiddleware, token=token, local=local, metrics=app.state.metrics)
    return app


def _declaring_the_token(openapi: Callable[[], dict[str, Any]]) -> Callable[[], dict[str, Any]]:
    """The middleware checks the token, so FastAPI cannot find it on the routes."""

    def schema() -> dict[str, Any]:
        document = openapi()
        document["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        document["paths"]["/health"]["get"]["security"] = [{}, {"token": []}]
        return document | {"security": [{"token": []}]}

    return schema


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    watcher = asyncio.create_task(app.state.engine.watch_folder())
    yield
    watcher.cancel()
    app.state.engine.close()
