"""These routes serve the app at ``/``, and the data that only it needs."""

import secrets
from typing import Annotated, Any

import polars as pl
from fastapi import APIRouter, Query, Request, Response

from reviewrec.api.model import Model
from reviewrec.data.codes import UNKNOWN
from reviewrec.report import page
from reviewrec.report.products import alternatives, describe_products
from reviewrec.report.shop import Part, Shop
from reviewrec.report.words import word_timelines
from reviewrec.service import browsing, limits
from reviewrec.service.routes import as_json, call_model, get_engine
from reviewrec.service.schemas import Name

router = APIRouter(include_in_schema=False)
Offset = Annotated[int, Query(ge=0, lt=2**31)]


@router.get("/")
def index() -> Response:
    """Serve the app. It holds no data, so it is also the sign-in page of a browser that has no token."""
    policy = page.content_security_policy(served=True) + "; frame-ancestors 'none'"
    headers = {"Content-Security-Policy": policy, "Referrer-Policy": "no-referrer"}
    return Response(page.render({}), media_type="text/html", headers=headers)


@router.get("/page/shop")
async def overview(request: Request) -> Response:
    """Return the overview. Its ``version`` changes with the reviews, so the app knows what to fetch again."""
    problem = get_engine(request).problem

    def call(model: Model[Any]) -> dict[str, Any]:
        kept = model.history.cache.get(
            "app shop", lambda: Shop(model).overview | {"version": secrets.token_hex(8)}
        )
        return kept | {"problem": problem}

    return await call_model(request, call)


@router.get("/page/part")
async def part(request: Request, name: Part) -> Response:
    """Return a part that covers the whole shop. It is computed once for each state of the reviews."""

    def call(model: Model[Any]) -> Response:
        body = model.history.cache.get(("app part", name), lambda: as_json(getattr(Shop(model), name)).body)
        return Response(body, media_type="application/json")

    return await get_engine(request).submit(call, slow=name != "products")


@router.get("/page/product")
async def product(request: Request, item: Name) -> Response:
    """Return a product's details, as the report holds them. One with no reviews has only alternatives."""

    def call(model: Model[Any]) -> dict[str, Any]:
        items, reviews = pl.Series("item", [item]), model.history.reviews
        if reviews.ids["item"].lookup(items)[0] == UNKNOWN:
            similar = alternatives(model, items)["similar_item"].to_list()
            return {"item": item, "periods": [], "topics": [], "best": [], "similar": similar}
        return describe_products(model, items)[0]

    return await call_model(request, call, slow=True)


@router.get("/page/words")
async def words(request: Request, item: Name) -> Response:
    """Return a list with the product's word timelines, which is empty if the reviews lack text or times."""
    return await call_model(request, lambda model: word_timelines(model, pl.Series([item])), slow=True)


@router.get("/page/customers")
async def customers(
    request: Request, text: Annotated[str, Query(max_length=limits.ID_CHARACTERS)] = "", offset: Offset = 0
) -> Response:
    """Find the customers whose id holds the text, a page at a time."""
    return await call_model(
        request, lambda model: browsing.find_customers(model.history.reviews, text.strip(), offset)
    )


@router.get("/page/reviews")
async def product_reviews(
    request: Request,
    item: Name,
    side: browsing.Side | None = None,
    topic: Name | None = None,
    offset: Offset = 0,
) -> Response:
    """List a product's reviews, a page at a time."""
    return await call_model(
        request, lambda model: browsing.product_reviews(model, item, side, topic, offset), slow=bool(topic)
    )


@router.get("/page/customer")
async def customer_reviews(request: Request, user: Name, offset: Offset = 0) -> Response:
    """List a customer's reviews, a page at a time."""
    return await call_model(
        request, lambda model: browsing.customer_reviews(model.history.reviews, user, offset)
    )
