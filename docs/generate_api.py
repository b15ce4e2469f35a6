"""Write docs/api.md from the docstrings of the public names. `make docs` runs this, and a test checks it."""

import inspect
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import reviewrec as rr

PAGE = Path(__file__).with_name("api.md")
INTRODUCTION = """# Python API

These are the names in `import reviewrec as rr`. Tables come back as Polars frames, and `.to_pandas()`
converts them. `reviewrec settings MODEL` lists a model's settings. `make docs` writes this page from the
docstrings."""

SECTIONS = {
    "Reading and writing": ("io", "data", "text"),
    "Models and folders": ("api", "models"),
    "Results": ("explain", "insights", "report"),
    "Evaluation": ("evaluation",),
    "Errors": ("errors",),
}
"""Each section lists the public names that these packages define."""

MEMBERS = {
    "Model": """fit predict recommend recommend_to_visitor similar topics opinions search alerts watch
        drift timelines explain useful add update_catalogue remove forget reviews_by learn_topics describe
        save""",
    "LiveModel": "add update_catalogue remove forget catch_up save",
    "DRRBoW": "forecast score_text score_arrivals",
    "DRRLMC": "sample_text",
    "DRRLMNC": "attention_timeline",
    "Reviews": "take extend",
    "Experiment": "compare",
}
"""These are the methods that users call. A class that is not named here shows all of its own."""

RESULTS = ("Reviews", "Explanation", "ConfirmationNeeded")
"""Users are handed these, and do not call their constructors."""


def markdown(docstring: str) -> str:
    """Turn the indented entries under ``Args:`` and its like into a list."""
    text = re.sub(r"\n {8}", " ", docstring.replace("``", "`"))
    text = re.sub(r"(?m)^ {4}(\w+(?:, \w+)*): ", r"- `\1`: ", text)
    text = re.sub(
        r"(?m)^Returns:\n((?: {4}.*\n?)+)", lambda found: "Returns: " + inspect.cleandoc(found[1]), text
    )
    return re.sub(r"(?m)^(?:Args|Attributes):\n", "", text).replace("Raises:\n", "Raises:\n\n")


def call(name: str, thing: Any) -> str:
    """Spell out a call with its defaults, and without the annotations, which name inner types."""
    given = inspect.signature(thing).parameters.values()
    bare = [each.replace(annotation=each.empty) for each in given if each.name not in ("self", "cls")]
    return f"{name}{inspect.Signature(bare)}"


def entry(name: str, thing: Any) -> Iterator[str]:
    yield f"### {name}"
    is_class = inspect.isclass(thing)
    if not is_class or (inspect.isfunction(vars(thing).get("__init__")) and name not in RESULTS):
        yield f"`rr.{call(name, thing)}`"
    yield markdown(inspect.getdoc(thing))
    if is_class and not issubclass(thing, rr.Settings | Exception):
        own = [key for key, value in vars(thing).items() if inspect.isfunction(value) and key[0] != "_"]
        for member in MEMBERS[name].split() if name in MEMBERS else own:
            method = getattr(thing, member)
            yield from (
                f"#### {name}.{member}",
                f"`{call(member, method)}`",
                markdown(inspect.getdoc(method)),
            )


def page() -> str:
    """Give the whole page. A public name from a package that has no section is an error."""
    section_of = {package: title for title, packages in SECTIONS.items() for package in packages}
    entries: dict[str, list[str]] = {title: [] for title in SECTIONS}
    things = {name: getattr(rr, name) for name in rr.__all__}
    for name in sorted(things, key=lambda name: (things[name].__module__, name.lower())):
        entries[section_of[things[name].__module__.split(".")[1]]] += entry(name, things[name])
    sections = (part for title, parts in entries.items() for part in (f"## {title}", *parts))
    return "\n\n".join([INTRODUCTION, *sections]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
