"""This module renders the report as one self-contained HTML file."""

from __future__ import annotations

import base64
from os import PathLike
from typing import TYPE_CHECKING, Any

import jinja2
from isal import igzip

from reviewrec.checks import check_number
from reviewrec.io.writing import atomic_write, check_path
from reviewrec.report.assets import SHARED_SCRIPTS, asset, csp_hash, plotly_script
from reviewrec.report.contents import build_report_data

if TYPE_CHECKING:
    from reviewrec.api.model import Model

EXTENSIONS = (".html", ".htm")
_MOST_DETAILED = 20_000


def write_report(model: Model[Any], path: str | PathLike[str], items: int = 500) -> None:
    """Write one HTML file that needs no network: changes, items, the data and the model's accuracy.

    ``items`` is how many get their complaints, praise, useful reviews and timelines, at about 6 kB each.
    """
    path = check_path(path, EXTENSIONS)
    check_number("items", items, 1, _MOST_DETAILED)
    plotly, script = plotly_script(), "\n".join(map(asset, [*SHARED_SCRIPTS, "report.js"]))
    templates = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    templates.policies["json.dumps_kwargs"] = {
        "separators": (",", ":"),
        "ensure_ascii": False,
        "allow_nan": False,
    }
    html = templates.from_string(asset("report.html")).render(
        report=build_report_data(model, items),
        style=asset("style.css"),
        script=script,
        scripts_allowed=f"{csp_hash(script)} {csp_hash(plotly)}",
        plotly=base64.b64encode(igzip.compress(plotly.encode(), 3, mtime=0)).decode(),
    )
    with atomic_write(path) as draft:
        draft.write_bytes(html.encode())
