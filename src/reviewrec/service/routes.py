"""Each route is one call on the model. Ids travel in the query, as real ones hold slashes."""

from collections.abc import Callable
from typing import Any

import polars as pl
from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic_core import to_json

from reviewrec.api.live import NO_SUCH_PERSON, NO_SUCH_REVIEW
from reviewrec.api.model import Model
from reviewrec.data.attributes import parse_where
from reviewrec.errors import SettingsError
from reviewrec.explain.explanation import Explanation
from reviewrec.insights.useful_reviews import Ranking
from reviewrec.service import replies
from reviewrec.service.engine import ServingEngine
from reviewrec.service.schemas import (
    Count,
    Name,
    Names,
    PairsBody,
    Posted,
    Products,
    Stars,
    TextsBody,
    Time,
    Visitor,
    VisitorBody,
    Words,
    table_of,
)

router = APIRouter()


def get_engine(request: Request) -> ServingEngine:
    """Return the application's serving engine."""
    return request.app.state.engine


def as_json(result: Any) -> Response:
    """Serialise a result as a JSON response. A table becomes a list of rows."""
    content = to_json(result, inf_nan_mode="null", fallback=pl.DataFrame.to_dicts)
    return Response(content, media_type="application/json")


async def call_model(request: Request, call: Callable[[Model[Any]], Any], slow: bool = False) -> Response:
    """Run a call on the model and serialise its result, both off the event loop."""
    return await get_engine(request).submit(lambda model: as_json(call(model)), slow)


@router.get("/predict", response_model=replies.Prediction)
async def predict(request: Request, user: Name, item: Name, time: Time | None = None) -> Response:
    """Predict the rating that a user would give an item: `user`, `item`, `prediction` and `basis`."""
    if time is None:
        return as_json(await get_engine(request).predict(user, item))
    pair = {"user": user, "item": item, "time": time}
    return await call_model(request, lambda model: model.predict([pair]).row(0, named=True))


@router.get("/recommend", response_model=list[replies.Recommendation])
async def recommend(
    request: Request,
    user: Name,
    k: Count = 10,
    allow: Names = None,
    exclude: Names = None,
    where: Names = None,
    floor: float | None = None,
    unavailable: bool = False,
    variety: float | None = None,
    reasons: bool = False,
) -> Response:
    """Recommend unseen items to a user, best first.

    `allow` and `exclude` name items, and `where` is `ATTRIBUTE=VALUE`. Each may be repeated.
    """
    if allow is exclude is where is floor is variety is None and not (unavailable or reasons):
        return as_json(await get_engine(request).recommend(user, k))
    options: dict[str, Any] = {"allow": allow, "exclude": exclude, "where": parse_where(where)}
    options |= {"floor": floor, "unavailable": unavailable, "variety": variety, "reasons": reasons}
    return await call_model(request, lambda model: model.recommend([user], k, **options), slow=reasons)


@router.post("/recommend", response_model=list[replies.Recommendation])
async def recommend_to_visitor(
    request: Request,
    body: VisitorBody,
    k: Count = 10,
    where: Names = None,
    floor: float | None = None,
    unavailable: bool = False,
    variety: float | None = None,
    reasons: bool = False,
) -> Response:
    """Recommend items to a person who is known only by the reviews in the body. Nothing is kept."""
    visitor = body if isinstance(body, Visitor) else Visitor(reviews=body)
    options = visitor.model_dump(include={"allow", "exclude", "orders"})
    options |= {"where": parse_where(where), "floor": floor, "unavailable": unavailable, "variety": variety}

    def call(model: Model[Any]) -> pl.DataFrame:
        return model.recommend_to_visitor(
            table_of(visitor.reviews), visitor.k or k, reasons=reasons, **options
        )

    return await call_model(request, call, slow=reasons)


@router.get("/similar", response_model=list[replies.SimilarItem])
async def similar(
    request: Request,
    item: Name,
    k: Count = 10,
    allow: Names = None,
    exclude: Names = None,
    where: Names = None,
    floor: float | None = None,
    unavailable: bool = False,
    better: Name | None = None,
) -> Response:
    """List alternatives to an item, or those that do `better` on a topic. It filters as `/recommend` does."""
    options: dict[str, Any] = {"allow": allow, "exclude": exclude, "where": parse_where(where)}
    options |= {"floor": floor, "unavailable": unavailable, "better": better}
    return await call_model(request, lambda model: model.similar([item], k, **options), slow=bool(better))


@router.post("/predict", response_model=list[replies.Prediction])
async def predict_many(request: Request, pairs: PairsBody) -> Response:
    """Predict a rating for each pair, in order."""
    return await call_model(request, lambda model: model.predict(table_of(pairs)))


@router.get("/explain", response_model=Explanation)
async def explain(
    request: Request, user: Name, item: Name, time: Time | None = None, k: Count = 3
) -> Response:
    """Explain a prediction by parts that add up to it, and the `k` reviews on each side that weighed most."""
    return await call_model(request, lambda model: model.explain(user, item, time, k=k).to_dict(), slow=True)


@router.get("/useful", response_model=list[replies.UsefulReview])
async def useful(
    request: Request,
    item: Name,
    k: Count = 3,
    by: Ranking = "merit",
    stars: Stars = None,
    topic: Name | None = None,
    pair: bool = False,
) -> Response:
    """List an item's most useful reviews, with some `stars` or on a `topic`, or a `pair` for and against."""
    options: dict[str, Any] = {"by": by, "stars": stars, "topic": topic, "pair": pair}
    return await call_model(request, lambda model: model.useful(item, k, **options), slow=True)


@router.get("/topics", response_model=list[replies.Topic])
async def topics(
    request: Request, item: Name | None = None, by: Name | None = None, where: Names = None
) -> Response:
    """Say what customers say about each topic: of the shop, of an `item`, or `by` item or by an attribute."""
    return await call_model(
        request, lambda model: model.topics(item, by=by, where=parse_where(where)), slow=True
    )


@router.get("/opinions", response_model=list[replies.Opinion])
async def opinions(request: Request, text: Words) -> Response:
    """List the clauses of one text, each with its span, topic and sentiment."""
    return await call_model(request, lambda model: model.opinions(text), slow=True)


@router.post("/opinions", response_model=list[replies.Opinion])
async def opinions_of_many(request: Request, texts: TextsBody) -> Response:
    """List the clauses of each text, where `row` is its place in the list. Nothing is kept."""
    given = [text if isinstance(text, str) else text.text for text in texts]
    return await call_model(request, lambda model: model.opinions(given), slow=True)


@router.get("/search", response_model=list[replies.SearchResult])
async def search(request: Request, q: Words, where: Names = None) -> Response:
    """Find the items whose reviews talk about something, with counts for and against and a quotation."""
    return await call_model(request, lambda model: model.search(q, where=parse_where(where)), slow=True)


@router.get("/alerts", response_model=list[replies.Alert])
async def alerts(
    request: Request, since: Time | None = None, where: Names = None, watch: Names = None
) -> Response:
    """List what needs attention, most urgent first. Each `watch` is one more phrase to watch."""
    phrases = {phrase: [phrase] for phrase in watch or []}  # as a dict, so that none names a file
    return await call_model(
        request, lambda model: model.alerts(since, where=parse_where(where), watch=phrases), slow=True
    )


@router.get("/drift", response_model=list[replies.WordChange])
async def drift(request: Request, item: Name) -> Response:
    """List changes in what an item's reviews talk about, strongest first."""
    return await call_model(request, lambda model: model.drift(item), slow=True)


@router.get("/forecast", response_model=replies.Forecast)
async def forecast(request: Request, item: Name | None = None, user: Name | None = None) -> Response:
    """Forecast when an item's or a user's next review comes, and what it will say. Needs a DRR model."""

    def call(model: Model[Any]) -> Any:
        if not hasattr(model, "forecast"):
            raise SettingsError(f"The model {model.name} cannot forecast. Train one with --model drr-bow.")
        return model.forecast(item=item, user=user)

    return await call_model(request, call, slow=True)


@router.get("/reviews", response_model=list[replies.StoredReview])
async def list_reviews(request: Request, user: Name) -> Response:
    """List all that the model holds of a user's reviews."""
    return await call_model(request, lambda model: model.reviews_by(user))


@router.post("/reviews", response_model=replies.Added)
async def add_reviews(request: Request, reviews: Posted) -> Response:
    """Take in new and changed reviews, all or none. They are on disk before the reply.

    The reply counts those that were `added`, `updated` and `removed`, and the `repeats` that changed nothing.
    """
    return as_json(await get_engine(request).add(reviews))


@router.delete("/reviews", response_model=replies.Removed | replies.Erased)
async def delete_reviews(request: Request, user: Name | None = None, review: Name | None = None) -> Response:
    """Erase a `user`, or remove one `review`, from every answer and every file, and from later training."""
    engine = get_engine(request)
    if review is not None and user is None:
        removed = await engine.remove(review)
        return as_json({"removed": removed} | ({} if removed else {"detail": NO_SUCH_REVIEW}))
    if user is not None and review is None:
        erased, orders = await engine.forget(user)
        detail = {} if erased or orders else {"detail": NO_SUCH_PERSON}
        return as_json({"erased": erased, "orders": orders} | detail)
    raise SettingsError("Give either user, to erase a person, or review, to remove one review.")


@router.post("/catalogue", response_model=replies.CatalogueCounts)
async def update_catalogue(
    request: Request, products: Products, complete: bool = False, confirm: bool = False
) -> Response:
    """Take in new products, names, stock and other attributes. They are served before the reply."""
    counts = await get_engine(request).update_catalogue(products, complete=complete, confirm=confirm)
    return as_json(counts._asdict())


@router.get("/health", response_model=replies.Health)
async def health(request: Request) -> Response:
    """Confirm that the service answers. With the token, or where none is set, also say what it serves."""
    if not request.scope["authorized"]:
        return as_json({"status": "ok"})
    engine = get_engine(request)
    model = engine.model
    return as_json(
        {
            "status": "ok",
            "model": model.name,
            "fingerprint": model.fingerprint,
            "reviews": len(model.history.reviews),
            "scale": model.history.reviews.scale,
            "switches": engine.switches,
            "problem": engine.problem,
        }
    )


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
async def metrics(request: Request) -> Response:
    """Report requests, their durations, memory and the model's state, for Prometheus."""
    return Response(generate_latest(request.app.state.metrics.registry), media_type=CONTENT_TYPE_LATEST)
