"""This dependency refuses query parameters that a route would ignore."""

from collections import Counter
from typing import Any

from fastapi import Request
from fastapi.routing import APIRoute
from pydantic import TypeAdapter

from reviewrec.errors import SettingsError
from reviewrec.io.reading.table import quote

_MOST_NAMED = 5
_parameters: dict[Any, dict[str, bool]] = {}


async def check_query(request: Request) -> None:
    """Refuse unknown or wrongly repeated query parameters, going by the route's own signature.

    Every route depends on this.
    """
    given, route = request.query_params, request.scope["route"]
    if route.endpoint not in _parameters:
        _parameters[route.endpoint] = _accepted_by(route)
    accepted = _parameters[route.endpoint]
    if unknown := [name for name in given if name not in accepted]:
        named = ", ".join(map(quote, unknown[:_MOST_NAMED])) + ", …" * (len(unknown) > _MOST_NAMED)
        raise SettingsError(
            f"Unknown query parameter{'s' * (len(unknown) > 1)} {named}. "
            f"{request.method} {route.path} takes {', '.join(accepted) or 'none'}."
        )
    if len(given.multi_items()) > len(given):
        for name, count in Counter(name for name, _ in given.multi_items()).items():
            if count > 1 and not accepted[name]:
                raise SettingsError(f"The query parameter {name!r} is given {count:,} times. Give it once.")


def _accepted_by(route: APIRoute) -> dict[str, bool]:
    """Return each parameter's name, and whether it may be repeated."""
    return {field.alias: _is_list(field.field_info.annotation) for field in route.dependant.query_params}


def _is_list(annotation: Any) -> bool:
    schema = TypeAdapter(annotation).json_schema()
    return any(option.get("type") == "array" for option in schema.get("anyOf", [schema]))
