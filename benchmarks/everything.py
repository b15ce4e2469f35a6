"""Every feature through the command line, Python and HTTP, on made-up shops of several shapes.

python benchmarks/everything.py [--shops usual large] [--seed 7] [--first-run]

A command's time includes its start-up. Python and HTTP give the median of five calls about different ids.
--first-run also trains once with no compiled kernels.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

import httpx
import polars as pl

import reviewrec as rr

COMMAND = sys.executable, "-m", "reviewrec"
LATIN = "abcdefghijklmnopqrstuvwxyz"
SHOPS = {
    "usual": {"reviews": 10_000},
    "large": {"reviews": 100_000},
    "short": {"reviews": 20_000, "words": 20},
    "long": {"reviews": 2000, "words": 2000},
    "one-off": {"reviews": 20_000, "users": 18_000},
    "cyrillic": {"reviews": 20_000},
}
# The arguments that each of these has on the command line, and in its route's query.
QUESTIONS = {
    "recommend": ["user"],
    "similar": ["item"],
    "explain": ["user", "item"],
    "useful": ["item"],
    "drift": ["item"],
    "topics": ["item"],
    "alerts": [],
}
QUERIES = ["seal leaks", "price", "hard to set up", "manual", "arrived late"]
# The app's own routes, with their queries.
PAGES = {"shop": [], "product": ["item"], "words": ["item"], "reviews": ["item"], "customer": ["user"]}


def seconds(call, *arguments, **options) -> float:
    started = time.perf_counter()
    call(*arguments, **options)
    return time.perf_counter() - started


def command(*arguments, **environment) -> float:
    line = [*COMMAND, *map(str, arguments)]
    return seconds(subprocess.run, line, check=True, capture_output=True, env=os.environ | environment)


def write_shop(name: str, seed: int) -> list[dict[str, str]]:
    frame = rr.synthetic_sample(**SHOPS[name], seed=seed).reviews.frame
    if name == "cyrillic":
        letters = {letter: chr(ord("а") + at) for at, letter in enumerate(LATIN)}
        frame = frame.with_columns(pl.col("title", "text").str.to_lowercase().str.replace_many(letters))
    rr.write_table(frame.head(-10), "reviews.csv")
    rr.write_table(frame.tail(10), "new.csv")
    rr.write_table(frame.select("item", stock=pl.col("item").hash() % 20).unique(), "products.csv")
    pairs = frame.head(-10).select("user", "item").sample(5, seed=seed)
    rr.write_table(pairs.head(1), "pair.csv")
    return pairs.to_dicts()


def review(pair: dict[str, str]) -> list[dict[str, object]]:
    return [pair | {"rating": 1, "text": "New."}]


def on_command_line(pair: dict[str, str]) -> dict[str, float]:
    lines = {
        "inspect": ["reviews.csv"],
        "train": ["reviews.csv", "-o", "model"],
        "predict": ["model", "pair.csv"],
        **{name: ["model", *(f"--{key}={pair[key]}" for key in keys)] for name, keys in QUESTIONS.items()},
        "recommend --all": ["model", "-o", "out.parquet"],
        "drift --all": ["model", "-o", "out.parquet"],
        "topics --all": ["model", "-o", "out.parquet"],
        "search": ["model", QUERIES[0]],
        "opinions": ["model", "-o", "out.parquet"],
        "recommend --all --reasons": ["model", "-o", "out.parquet"],
        "report": ["model", "-o", "report.html"],
        "add": ["model", "new.csv"],
        "catalogue": ["model", "products.csv"],
        "remove": ["model", "--review", pl.read_csv("new.csv", infer_schema=False)["review_id"][0]],
        "forget": ["model", "--user", "nobody"],
    }
    item, brief = f"--item={pair['item']}", "--set=epochs=1"
    lines |= {
        "train --model mahr --no-topics": ["reviews.csv", "-o", "mahr"],
        "predict, mahr": ["mahr", "pair.csv"],
        "recommend, mahr": ["mahr", f"--user={pair['user']}"],
        "highlights": ["mahr", item, "-o", "words.png"],
        "train --model drr-bow --no-topics": ["reviews.csv", "-o", "drr"],
        "forecast": ["drr", item],
        "train --model drr-lm-nc --no-topics, one epoch": ["reviews.csv", "-o", "lm", brief],
        "attention": ["lm", item],
        "evaluate --models mf,timesvdpp": ["reviews.csv", "-o", "results.csv"],
        "table": ["results.csv", "-o", "table.tex"],
        "tune --model bias --trials 10": ["reviews.csv"],
        "sweep --models mf": ["reviews.csv"],
        "ablate --one-at-a-time, one epoch": ["reviews.csv", brief],
    }
    return {name: command(*name.split(", ")[0].split(), *line) for name, line in lines.items()}


def in_python(pairs: list[dict[str, str]]) -> dict[str, float]:
    model = rr.load("model")
    times = {"predict": median(seconds(model.predict, [tuple(pair.values())]) for pair in pairs)}
    for name, keys in QUESTIONS.items():
        times[name] = median(seconds(getattr(model, name), *(pair[key] for key in keys)) for pair in pairs)
    forecast = rr.load("drr").forecast
    return times | {
        "reasons": median(seconds(model.recommend, pair["user"], reasons=True) for pair in pairs),
        "search": median(seconds(model.search, query) for query in QUERIES),
        "opinions": median(seconds(model.opinions, query) for query in QUERIES),
        "visitor": median(seconds(model.recommend_to_visitor, review(pair)) for pair in pairs),
        "forecast": median(seconds(forecast, item=pair["item"]) for pair in pairs),
        "add": median(seconds(model.add, review(pair)) for pair in pairs),
    }


@contextmanager
def served(folder: str) -> Iterator[httpx.Client]:
    environment = os.environ | {"REVIEWREC_TOKEN": ""}
    line = [*COMMAND, "serve", folder, "--port", "0"]
    with subprocess.Popen(line, stderr=subprocess.PIPE, text=True, env=environment) as server:
        try:
            url = re.search(r"http://\S+", server.stderr.readline())[0]
            checked = {"response": [httpx.Response.raise_for_status]}
            yield httpx.Client(base_url=url, timeout=120, trust_env=False, event_hooks=checked)
        finally:
            server.terminate()


def over_http(pairs: list[dict[str, str]]) -> dict[str, float]:
    def asked(client: httpx.Client, name: str, keys: list[str], **fixed) -> float:
        queries = ({key: pair[key] for key in keys} | fixed for pair in pairs)
        return median(seconds(client.get, name, params=query) for query in queries)

    with served("model") as client:
        times = {
            name: asked(client, name, keys)
            for name, keys in (QUESTIONS | {"predict": ["user", "item"]}).items()
        }
        times["reasons"] = asked(client, "recommend", ["user"], reasons=True)
        times |= {f"page/{name}": asked(client, f"page/{name}", keys) for name, keys in PAGES.items()}
        for name, key in (("search", "q"), ("opinions", "text")):
            times[name] = median(seconds(client.get, name, params={key: query}) for query in QUERIES)
        times["catalogue"] = seconds(client.post, "catalogue", json=[{"item": pairs[0]["item"], "stock": 3}])
        for name, route in (("visitor", "recommend"), ("add", "reviews")):
            times[name] = median(seconds(client.post, route, json=review(pair)) for pair in pairs)
        times["erase"] = seconds(client.delete, "reviews", params={"user": pairs[0]["user"]})
    with served("drr") as client:
        return times | {"forecast": asked(client, "forecast", ["item"])}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--shops", nargs="+", choices=SHOPS, default=["usual", "large"])
    parser.add_argument("--seed", type=int, default=7)
    parser.add_argument("--first-run", action="store_true")
    options, columns = parser.parse_args(), {}
    print(f"--help: {median(command('--help') for _ in range(5)):.2f} s")
    for shop in options.shops:
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            pairs = write_shop(shop, options.seed)
            if options.first_run and not columns:
                took = command("train", "reviews.csv", "-o", "first", NUMBA_CACHE_DIR="kernels")
                print(f"The first train, on {shop}: {took:.0f} s")
            columns[shop] = {f"{name}, s": f"{s:.1f}" for name, s in on_command_line(pairs[0]).items()}
            for way, times in (("Python", in_python(pairs)), ("HTTP", over_http(pairs))):
                columns[shop] |= {f"{way} {name}, ms": f"{1000 * s:.1f}" for name, s in times.items()}
            os.chdir(Path.home())
    print("| |", " | ".join(columns), "|\n|---|" + "--:|" * len(columns))
    for row in columns[options.shops[0]]:
        print(f"| {row} |", " | ".join(column[row] for column in columns.values()), "|")


if __name__ == "__main__":
    main()
