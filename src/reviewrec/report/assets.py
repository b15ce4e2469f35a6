"""The files that the report and the web page are made of."""

import base64
import hashlib
from importlib.resources import files

SHARED_SCRIPTS = ("parts.js", "charts.js")


def asset(name: str) -> str:
    return (files(__package__) / "static" / name).read_text(encoding="utf-8")


def plotly_script() -> str:
    from plotly.offline import get_plotlyjs

    return get_plotlyjs()


def allowed(source: str) -> str:
    """How a Content-Security-Policy names one inline script or style."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
