"""These routes serve the web page at ``/``: its files, and the few queries that only it needs."""

import re
from functools import cache
from importlib.resources import files
from typing import Annotated, Any, Literal

import numpy as np
import polars as pl
from fastapi import APIRouter, Query, Request, Response
from isal import igzip

from reviewrec.api.model import Model
from reviewrec.data.guests import ANONYMOUS
from reviewrec.data.ids import user_keys
from reviewrec.data.reviews import Reviews, Side
from reviewrec.insights.drift.timelines import changes_if_possible
from reviewrec.insights.item_lookup import known_items
from reviewrec.report.assets import asset, csp_hash, plotly_script
from reviewrec.report.contents import item_pages, shortened
from reviewrec.service import limits
from reviewrec.service.routes import call_model
from reviewrec.service.schemas import Name
from reviewrec.text.masking import masked_reviews

router = APIRouter(include_in_schema=False)

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self' {styles}; connect-src 'self'; "
    "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
_MATCHES, _LATEST, _CHARACTERS = 8, 10, 300
File = Literal["style.css", "page.css", "parts.js", "charts.js", "page.js", "plotly.js"]


@router.get("/")
def index() -> Response:
    """Serve the page's HTML, with its Content-Security-Policy."""
    headers = {"Content-Security-Policy": _policy(), "Referrer-Policy": "no-referrer"}
    return Response(_source("page.html"), media_type="text/html", headers=headers)


@router.get("/page/files/{name}")
def file(request: Request, name: File) -> Response:
    """Serve a script or a style sheet, compressed if the client accepts gzip."""
    kind = "text/css" if name.endswith(".css") else "text/javascript"
    if "gzip" in request.headers.get("accept-encoding", ""):
        return Response(_gzipped(name), media_type=kind, headers={"Content-Encoding": "gzip"})
    return Response(_source(name), media_type=kind)


@router.get("/page/search")
async def search(
    request: Request, text: Annotated[str, Query(max_length=limits.ID_CHARACTERS)] = ""
) -> Response:
    """Find the items and the users whose id or name contains the text."""

    def call(model: Model[Any]) -> dict[str, pl.DataFrame]:
        return {f"{side}s": _matches(model.history.reviews, side, text.strip()) for side in ("item", "user")}

    return await call_model(request, call, slow=True)


@router.get("/page/user")
async def user_page(request: Request, user: Name) -> Response:
    """Return a user's number of reviews and the latest ones, with contact details masked."""

    def call(model: Model[Any]) -> dict[str, Any]:
        own = model.reviews_by(user).with_row_index().sort("time", "index", descending=True, nulls_last=True)
        latest = masked_reviews(own.head(_LATEST)).join(
            model.history.reviews.item_names, on="item", how="left", maintain_order="left"
        )
        cut = shortened(_CHARACTERS)
        return {"reviews": own.height, "latest": latest.select("item", "name", "rating", "time", cut)}

    return await call_model(request, call, slow=True)


@router.get("/page/item")
async def item_page(request: Request, item: Name) -> Response:
    """Return an item's timelines and useful reviews, as the report shows them."""

    def call(model: Model[Any]) -> dict[str, Any]:
        codes = known_items(model.history.reviews, item)
        return item_pages(model, codes, changes_if_possible(model.history, codes))[0]

    return await call_model(request, call, slow=True)


@cache
def _policy() -> str:
    """Plotly adds two style elements: one for its maps, and an empty one that it fills by script."""
    styles = ["", *re.findall(r"textContent=`(\.maplibregl[^`]*)`", plotly_script())]
    return _POLICY.format(styles=" ".join(map(csp_hash, styles)))


def _source(name: str) -> str:
    if name.startswith("page."):
        return (files(__package__) / "static" / name).read_text(encoding="utf-8")
    return plotly_script() if name == "plotly.js" else asset(name)


@cache
def _gzipped(name: str) -> bytes:
    return igzip.compress(_source(name).encode())


def _matches(reviews: Reviews, side: Side, text: str) -> pl.DataFrame:
    """Find the users or items whose id or name holds the text: an exact id first, then the most reviewed."""
    ids, pattern = reviews.ids[side], "(?i)" + pl.escape_regex(text)
    counts = np.bincount(ids.codes[~reviews.copies.is_repeat], minlength=len(ids))
    table = pl.DataFrame({"id": ids.names, "reviews": counts})
    holds = pl.col("id").str.contains(pattern)
    if side == "item":
        table = table.join(reviews.item_names, left_on="id", right_on="item", how="left")
        exact, holds = pl.col("id") == text, holds | pl.col("name").str.contains(pattern)
    else:  # an e-mail address is stored as a key
        exact = pl.col("id").eq_missing(user_keys(pl.Series("user", [text])).item())
        holds &= ~pl.col("id").str.starts_with(ANONYMOUS)
    found = table.lazy().filter(exact | holds).with_columns(exact=exact)
    return found.sort("exact", "reviews", "id", descending=[True, True, False]).head(_MATCHES).collect()
