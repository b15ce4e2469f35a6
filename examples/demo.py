"""Train on a file of reviews, and show what reviewrec has to say about them. `make demo` runs this.

python examples/demo.py REVIEWS FOLDER
"""

import shlex
import sys
from pathlib import Path
from typing import Any

import reviewrec as rr
from reviewrec.cli import run


def heading(text: str) -> None:
    print(f"\n━━ {text}", flush=True)


def command(*arguments: Any) -> bool:
    """Show a command as one would type it, run it, and say whether it succeeded."""
    words = list(map(str, arguments))
    print(f"$ reviewrec {shlex.join(words)}\n", flush=True)
    try:
        run(words)
    except SystemExit as stopped:
        if stopped.code == 130:  # Ctrl-C
            raise
        return not stopped.code
    return True


def trained(name: str, model: Path) -> Path | None:
    """Train one of the papers' models on the default model's reviews, if they have what it needs."""
    folder = model.with_name(name)
    try:
        rr.train(model, folder, name, {"epochs": 5}, topics=False)
    except rr.DataError as refusal:
        print(f"Skipped. {refusal}")
        return None
    return folder


def main(source: str, folder: Path) -> None:
    model, report = folder / "model", folder / "report.html"
    heading("Training the default model")
    if not command("train", source, "-o", model) or not command("report", model, "-o", report):
        sys.exit(2)

    loaded = rr.load(model)
    reviews = loaded.history.reviews
    user, item = (reviews.frame[side].mode().min() for side in ("user", "item"))
    item = next(iter(loaded.alerts()["item"].drop_nulls()), item)

    if loaded.has_ratings:
        heading("MAHR: the reviews and words behind one predicted rating")
        if mahr := trained("mahr", model):
            command("explain", mahr, f"--user={user}", f"--item={item}", "-k", 1)
        heading("DRR: when a product's next review will come, and what it will say")
        if drr := trained("drr-bow", model):
            command("forecast", drr, f"--item={item}")

    heading("What needs attention")
    command("alerts", model, "--digest")
    if reviews.has_text:
        heading("What customers say about one product")
        command("topics", model, f"--item={item}")
    if loaded.has_ratings:
        heading("What to offer one customer, and why")
        command("recommend", model, f"--user={user}", "-k", 3, "--reasons")
    heading(f"Open the report in a browser: {report.resolve()}")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
