"""This module inlines the app's style sheets and ES modules into one HTML page."""

import base64
import hashlib
import posixpath
import re
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from string import Template

_STYLES = ("base", "frame", "controls", "figures", "content", "media")  # later ones override earlier ones
_IMPORT = re.compile(r'^import (\{[^}]*\}) from "(.+)";$', re.MULTILINE)
_EXPORT = re.compile(r"^export (?=(?:async function|function|const|class) (\w+))", re.MULTILINE)


def render(parts: Mapping[str, str]) -> str:
    """Make the page with some packed parts inside. With none, the app asks the server that sent it."""
    blocks = (
        f'<script type="application/gzip" id="part-{name}">{part}</script>' for name, part in parts.items()
    )
    return Template(_read("page.html")).substitute(
        policy=content_security_policy(served=not parts),
        style=_style(),
        script=_script(),
        parts="\n".join(blocks),
    )


def content_security_policy(served: bool) -> str:
    """Allow only the page's own script and style, and no request but to the server that sent it."""
    return (
        f"default-src 'none'; script-src {_hash(_script())}; style-src {_hash(_style())}; "
        "img-src data:; base-uri 'none'; form-action 'none'" + "; connect-src 'self'" * served
    )


@cache
def _style() -> str:
    return "".join(_read(f"styles/{name}.css") for name in _STYLES)


@cache
def _script() -> str:
    """Join the modules that ``main.js`` needs, as a page opened from a file cannot import other files.

    Each keeps a scope of its own. They may use only named imports, and ``export`` before a declaration.
    """
    modules: dict[str, str] = {}

    def add(path: str) -> None:
        def bind(found: re.Match[str]) -> str:
            imported = posixpath.normpath(posixpath.join(posixpath.dirname(path), found[2]))
            if imported not in modules:
                add(imported)
            return f'const {found[1]} = modules["{imported}"];'

        source = _IMPORT.sub(bind, _read(path))
        body, exported = _EXPORT.sub("", source), ", ".join(_EXPORT.findall(source))
        modules[path] = f'modules["{path}"] = (() => {{\n{body}return {{ {exported} }};\n}})();\n'

    add("main.js")
    return "const modules = {};\n" + "".join(modules.values())


def _read(path: str) -> str:
    return (files(__package__) / "app" / path).read_text(encoding="utf-8")


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
