"""This module loads the static files of the report and the web page."""

import base64
import hashlib
from importlib.resources import files

SHARED_SCRIPTS = ("parts.js", "charts.js")


def asset(name: str) -> str:
    """Read one of the report's static files."""
    return (files(__package__) / "static" / name).read_text(encoding="utf-8")


def plotly_script() -> str:
    """Return the source of plotly.js."""
    from plotly.offline import get_plotlyjs

    return get_plotlyjs()


def csp_hash(source: str) -> str:
    """Return the hash by which a Content-Security-Policy allows one inline script or style."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
