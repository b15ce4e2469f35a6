"""A small shop for the app's tests, and a report's parts unpacked."""

import base64
import gzip
import json
import re
import tempfile
from dataclasses import replace
from functools import cache
from pathlib import Path

import polars as pl

import reviewrec as rr

NAMES = {
    "synthetic-item-02": "Avocado Ceramide Moisture Barrier Cleanser For Every Morning And Every Night",
    "synthetic-item-03": "Crème de la Mer",
    "synthetic-item-04": "15% Vitamin C Serum",
    "synthetic-item-05": "Advanced Génifique",
    "synthetic-item-06": "Vitamin E Cream",
}
UNREVIEWED = "new/item?a=1&b #2"


@cache
def sample():
    return rr.synthetic_sample(1000, items=20, changed_item_reviews=200, words=25)


def names():
    return dict(sample().reviews.item_names.rows()) | NAMES | {UNREVIEWED: "Newcomer"}


@cache
def reviews():
    """The sample with a catalogue of two brands. An emoji starts each text, to shift every span."""
    catalogue = {
        "id": list(names()),
        "name": list(names().values()),
        "brand": ["Acme", "Bolt"] * 10 + ["Acme"],
    }
    frame = sample().reviews.frame.select("user", "item", "rating", "time", "title", "text", "helpful")
    return rr.read_reviews(frame.with_columns(text="😀 " + pl.col("text")), items=catalogue)


@cache
def model():
    return rr.Bias().fit(reviews()).learn_topics()


def refitted(kind, known):
    """Another model, which is spared learning the topics again."""
    fitted = kind.fit(known)
    fitted.auxiliary.put(model().opinion_reader)
    return fitted


def with_columns(fitted, **columns):
    """The same weights over changed reviews."""
    known = fitted.history.reviews
    frame = known.frame.with_columns(**columns).cast(known.frame.schema)
    return fitted.knowing(replace(known, frame=frame))


def written(fitted, folder, **options):
    rr.write_report(fitted, folder / "report.html", **options)
    return (folder / "report.html").as_uri()


def unpacked(path):
    found = re.findall(r'id="part-([\w-]+)">([^<]*)<', path.read_text())
    assert found
    return {name: json.loads(gzip.decompress(base64.b64decode(part))) for name, part in found}


def report_parts(fitted, **options):
    """All the data that a model's report holds."""
    with tempfile.TemporaryDirectory() as folder:
        written(fitted, Path(folder), **options)
        return unpacked(Path(folder) / "report.html")


def details_in(parts):
    return [each for name, part in parts.items() if name.startswith("details") for each in part]
