"""How often alerts find a planted fault, how soon, how often they cry wolf, and how long they take.

python benchmarks/alerts.py ../shared/data [--models FOLDER] [--sets NAME…] [--only PART…]
"""

import argparse
import json
import os
import re
import subprocess
import sys
import time
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

import reviewrec as rr
from reviewrec.data.reviews import Reviews
from reviewrec.insights.alerts.changes import ITEM, ChangeFinder
from reviewrec.insights.alerts.digest import heading
from reviewrec.insights.alerts.signals import Signals
from reviewrec.insights.alerts.watched import find_mentions, reports_among

SETS = {
    "skincare": ("skincare_reviews.csv.gz", {}),
    "hotels": ("hotels.parquet", {"columns": {"item": "Hotel"}}),
    "automotive": ("automotive.json.gz", {}),
    "films": ("films_regulars.parquet", {}),
}
# Model-written faults: the words, one of which an alert must list or have as its topic, and eight wordings.
FAULTS = {
    "skincare": {
        "pump|dispens|nozzle|packag": """
            The pump stopped working after a week. My dispenser jammed and nothing comes out. The nozzle
            clogged on day two. I can't get the pump to work at all. Broken pump, so I had to cut it
            open. The packaging is faulty and will not dispense. It arrived with a cracked pump. The
            dispenser is useless.""",
        "smell|odor|stink|scent|rancid|stench": """
            It smells rancid now. This batch has a sour odor. It stinks like old fish. The scent has
            turned foul. There is a strange chemical stench. Mine smelled spoiled. The smell made me
            gag. It reeks of vinegar.""",
        "grit|grain|lump|sand|textur|clump": """
            This batch is gritty. There are hard grains in it. It feels like sand. The cream has gone
            lumpy. The texture is grainy now. Mine was full of clumps. It has little gritty bits. It
            separated into lumps.""",
        "seal|open|tamper|used|packag": """
            The seal was broken when it came. Mine arrived already opened. There was no safety seal. It
            looked tampered with. Somebody had used it before me. The foil seal was torn off. It came
            unsealed. The box had been opened and taped shut.""",
    },
    "hotels": {
        "construct|drill|nois|hammer|build": """
            Construction next door woke us at six. The drilling never stopped. Builders were hammering
            all day. The noise from the building site was unbearable. Jackhammers ruined our mornings.
            We could not sleep for the construction. Workmen made a racket from dawn. Loud drilling
            shook the walls.""",
        "water|shower|bathroom": """
            There was no hot water. The shower ran ice cold. We had to wash in freezing water. The
            boiler was out, so no warm showers. The water never got hot. Cold showers every morning. The
            hot water failed twice. Our shower was lukewarm at best.""",
        "wifi|internet|wireless|connect": """
            The wifi never worked. The internet kept dropping. We could not get online. The wireless
            signal was useless. No connection in our room. The internet was down all week. The wifi was
            painfully slow. I could not even check my email.""",
        "key|lock|card|door|secur": """
            Our key cards kept failing. The door lock was broken. We were locked out three times. The
            keys stopped working every day. Our door would not lock. The card reader rejected our key.
            The lock jammed. We needed new keys each night.""",
    },
}
# Other faults, on which no setting may be chosen.
HELD_OUT = {
    "skincare": {
        "leak|spill|packag": """
            The jar leaked all over my bag. Half of it had spilled into the box. It oozes out around the
            cap. Mine was leaking when it got here. The lid does not close, so it drips. The tube split
            at the seam and leaked. Product seeps from the bottom. The bottle leaks if it lies down.""",
        "sting|stung|burn|irritat|itch": """
            It stings as soon as it goes on. My cheeks burned for an hour. The new batch irritates my
            skin. It left my face red and itchy. I felt a sharp stinging. It made my skin raw and sore.
            There was a burning feeling all evening. It stung so much that I washed it off.""",
        "colo|orange|brown|yellow|oxidi|stain": """
            It has turned orange in the bottle. Mine came out dark brown. The color is different from my
            last one. It was already oxidized. It stained my pillow yellow. The liquid is discolored.
            It went brown within a week. It leaves an orange tint on my hands.""",
        "empty|half|fill|amount|size|quantity": """
            The jar was half empty. Mine was barely filled. There is far less in it than before. It ran
            out in ten days. They have shrunk the size. The bottle came nearly empty. You get a tiny
            amount now. The tube was mostly air.""",
    },
    "hotels": {
        "air|condition|temperature|heat|hot|thermostat": """
            The air conditioning was broken. Our room was stifling all night. The AC only blew warm air.
            The thermostat did nothing. We sweated with no air conditioner. It was too hot to sleep. The
            cooling unit died on the first day. They could not fix the air con.""",
        "elevator|lift": """
            The elevators were out of order. We waited twenty minutes for a lift. Only one elevator was
            running. We had to climb nine flights of stairs. The lift broke down with us in it. There
            were long lines for the elevator. The lifts kept stalling. The elevator skipped our floor.""",
        "roach|bug|insect|pest|clean": """
            We saw cockroaches in the room. A roach ran across the pillow. There were insects in the
            sink. Bugs crawled out of the drain. The place has a pest problem. I killed three roaches.
            We found a cockroach in our suitcase. Our floor was infested with bugs.""",
        "charg|bill|fee|price|refund": """
            They charged my card twice. The bill had items we never ordered. We were overcharged at
            checkout. A hidden fee appeared on the invoice. I am still waiting for my refund. They billed
            us for an extra night. There were bogus minibar charges. Our deposit was never returned.""",
    },
}
STARS = ["1 or 2 stars", "2 stars fewer"]
LATEST, PLANTED, LEAST_REVIEWS = 12, 8, 30
BEFORE, AFTER, STEP, DAYS_APART = 50, 50, 2, 3


def trained(name, options):
    folder = options.models and options.models / name
    if folder and folder.exists():
        return rr.load(folder)
    file, reading = SETS[name]
    catalogue = {"items": options.folder / "skincare_products.csv.gz"} if name == "skincare" else {}
    model = rr.Bias().fit(rr.read_reviews(options.folder / file, **reading, **catalogue)).learn_topics()
    if folder:
        model.save(folder)
    return model


def shuffle_dates(reviews, rng):
    """Deal each item's dates out among its reviews afresh."""
    frame = reviews.frame.with_columns(order=rng.random(len(reviews)))
    return replace(
        reviews, frame=frame.with_columns(pl.col("time").sort_by("order").over("item")).drop("order")
    )


def busy_items(reviews, least):
    """List the rated, dated reviews of each item that has enough of them."""
    frame = reviews.frame.filter(~reviews.copies.is_repeat).drop_nulls(["rating", "time"])
    return frame.filter(pl.len().over("item") >= least).sort("item", maintain_order=True).partition_by("item")


def one_item(items, rng):
    """Draw one of those items, and give its reviews by shuffled date."""
    own = items[rng.integers(len(items))]
    return own[rng.permutation(len(own))].with_columns(own["time"].sort())


def plant(frame, rows, wordings, stars, rng):
    """Add a wording of the fault to each of some reviews, and lower its stars."""
    sentences = [sentence.strip() + "." for sentence in wordings.split(".")[:-1]]
    rows = np.sort(rows)
    added = pl.Series(np.resize(rng.permutation(sentences), len(rows)).tolist(), dtype=pl.String)
    ratings = frame["rating"].to_numpy(writable=True)
    ratings[rows] = (
        np.maximum(ratings[rows] - 2, 1) if stars == "2 stars fewer" else rng.integers(1, 3, len(rows))
    )
    return frame.with_columns(
        frame["text"].clone().scatter(rows, added + " " + frame["text"][rows]), rating=ratings
    )


def finder_of(model):
    items = np.arange(len(model.history.reviews.ids["item"]))
    return ChangeFinder(Signals(model.opinion_reader, model.history, items))


def examples(name, model, options, rng):
    def places(table, item, about):
        ranked = table.with_row_index("place", 1).filter(pl.col("status") != "resolved", item=item)
        said = pl.concat_str(pl.col("topic").fill_null(""), pl.col("words").list.join(" "), separator=" ")
        return ranked.filter(said.str.contains(f"(?i){about}"))["place"].to_list()

    table, reviews = model.alerts(), model.history.reviews
    yield f"{len(table)} alerts: {dict(table['kind'].value_counts(sort=True).rows())}"
    if name == "skincare":
        yield f"places of the sunscreen: {places(table, 'P456410', '')}"
        yield f"places of the packaging: {places(table, 'P503634', 'packag')}"
        yield f"places of P455368: {places(table, 'P455368', '')}"
    if name == "hotels":
        yield f"places of the musty smell: {places(table, 'hotel_611114', 'musty')}"
        yield f"words of the complaints: {table.filter(kind='complaint')['words'].list.first().to_list()}"
        for year in (2005, 2007):
            early = reviews.take(np.flatnonzero(reviews.frame["time"] < datetime(year, 7, 1)))
            found = places(model.knowing(early).alerts(), "hotel_93507", "elevator")
            yield f"places of the elevators in mid-{year}: {found}"


def planted(name, model, options, rng, faults=FAULTS):
    reviews = model.history.reviews
    items = busy_items(reviews, LEAST_REVIEWS)
    for stars in options.stars if name in FAULTS else ():
        results = []
        for trial in range(options.trials):
            about, wordings = list(faults[name].items())[trial % len(faults[name])]
            frame = one_item(items, rng)
            rows = len(frame) - 1 - rng.choice(LATEST, PLANTED, replace=False)
            # An item's alerts rest on its own reviews alone, so the rest of the shop need not be read again.
            table = model.knowing(
                replace(reviews, frame=plant(frame, rows, wordings, stars, rng), roster={})
            ).alerts()
            # A change that reports have joined is a watched alert, so the sentence tells and not the kind.
            table = table.filter(pl.col("summary").str.contains("rating has fallen|have risen"))
            said = " ".join(
                f"{topic} {' '.join(words)}" for topic, words in table.select("topic", "words").rows()
            )
            results.append((len(table) > 0, bool(re.search(about, said, re.IGNORECASE))))
        found, named = np.mean(results, axis=0)
        by_fault = ", ".join(
            f"{np.mean(results[at :: len(faults[name])], axis=0)[1]:.0%}" for at in range(len(faults[name]))
        )
        yield f"{stars}: found {found:.0%}, and named {named:.0%} (by fault: {by_fault})"


def held_out(name, model, options, rng):
    return planted(name, model, options, rng, HELD_OUT)


def z_scores(ratings, looks):
    """At each look, the largest two-sample z of the latest reviews against the earlier ones."""
    scores = []
    for look in looks:
        sums, before = ratings[:look].cumsum(), np.arange(8, look - 2)
        fall = sums[before - 1] / before - (sums[-1] - sums[before - 1]) / (look - before)
        scores.append(
            (fall / (ratings[:look].std() + 1e-9) / np.sqrt(1 / before + 1 / (look - before))).max()
        )
    return np.array(scores)


def delay(name, model, options, rng):
    """Follow an item through 50 reviews after 50 others. The rivals' thresholds match our false alarms."""
    if name not in FAULTS:
        return
    reviews, looks = model.history.reviews, np.arange(BEFORE + STEP, BEFORE + AFTER + 1, STEP)
    items, days = busy_items(reviews, BEFORE + AFTER), DAYS_APART * np.arange(BEFORE + AFTER) + 18_000

    def follow(share, trial, with_drift):
        frame = one_item(items, rng).head(BEFORE + AFTER)
        frame = frame.with_columns(time=days.astype("datetime64[D]").astype("datetime64[us]"))
        wordings = list(FAULTS[name].values())[trial % len(FAULTS[name])]
        frame = plant(
            frame, BEFORE + np.flatnonzero(rng.random(AFTER) < share), wordings, "1 or 2 stars", rng
        )
        finder = finder_of(model.knowing(Reviews(frame, reviews.scale)))
        first = next((look for look in looks if finder.open_on(days[look - 1], days[look - 1])), np.inf)
        drift = np.zeros(len(looks))
        if with_drift:  # which tells an item's own words by the rest of the shop
            rest = reviews.frame.filter(pl.col("item") != frame["item"][0]).sample(300, seed=trial)
            for at, look in enumerate(looks):
                known = model.knowing(Reviews(pl.concat([frame.head(look), rest]), reviews.scale))
                drift[at] = known.drift(frame["item"][0]).filter(direction="up")["strength"].max() or 0
        return np.array([looks >= first, z_scores(frame["rating"].to_numpy(), looks), drift])

    def delays(null, scores, method):
        """Give one method's delays at our rate of false alarms, with a miss as the longest."""
        level = np.quantile(null[:, method], 1 - null[:, 0].mean(), method="lower") if method else 0
        alarms = scores[:, method] > level
        return np.where(alarms.any(axis=1), looks[alarms.argmax(axis=1)] - BEFORE, AFTER)

    def lead(null, scores):
        return np.mean(delays(null, scores, 1) - delays(null, scores, 0))

    few = options.drift_trials
    null = np.array([follow(0, trial, trial < few) for trial in range(3 * options.trials)]).max(axis=2)
    yield f"false alarms {null[:, 0].mean():.1%} of {len(null):,}"
    # The smallest share is the hardest to tell, so it gets the most trials.
    for share, count in ((0.1, options.trials), (0.2, options.trials // 4), (0.5, options.trials // 4)):
        scores = np.array([follow(share, trial, trial < few) for trial in range(count)])
        means = [delays(null, scores, method).mean() for method in (0, 1)]
        means.append(delays(null[:few], scores[:few], 2).mean() if few else np.nan)
        # The z-test's threshold is uncertain too, so the bootstrap draws both sets of trials again.
        leads = [lead(*(rng.choice(each, len(each)) for each in (null, scores))) for _ in range(500)]
        yield (
            f"{share:.0%}, of {count}: alerts {means[0]:.1f}, z-test {means[1]:.1f}, drift {means[2]:.1f}; "
            f"ahead of the z-test by {np.quantile(leads, 0.025):.1f} to {np.quantile(leads, 0.975):.1f} (95%)"
        )


def shuffled(name, model, options, rng):
    reviews, alarmed, shared = model.history.reviews, [], 0
    for _ in range(options.shuffles):
        known = model.knowing(shuffle_dates(reviews, rng))
        known.history.cache.per_review = model.history.cache.per_review  # the texts are the same
        finder = finder_of(known)
        changes = [each for day in reviews.last_day - 7 * np.arange(53) for each in finder.open_on(day, day)]
        alarmed.append(len({item for each in changes if each.key.scope == ITEM for item in each.items}))
        shared += len({each.key for each in changes if each.key.scope != ITEM})
    sizes = np.bincount(reviews.ids["item"].codes)
    yield (
        f"{np.mean(alarmed) / len(sizes):.1%} of {len(sizes):,} items get an alert (by shuffle: {alarmed}); "
        f"{np.sum(sizes > 10):,} have over 10 reviews; {shared} alerts of a brand or the shop in all"
    )


def speed(name, model, options, rng):
    """Time the command on a saved model of 250,000 reviews: the set again and again, under other ids."""
    if name not in FAULTS:
        return
    reviews = model.history.reviews
    with TemporaryDirectory() as scratch:
        folder = (options.models or Path(scratch)) / f"{name}-large"
        if not folder.exists():
            turns = range(250_000 // len(reviews))
            copies = [reviews.frame.with_columns(pl.col("user", "item") + f"-{turn}") for turn in turns]
            frame = pl.concat([reviews.frame, *copies]).head(250_000).rechunk()
            model.knowing(replace(reviews, frame=frame)).save(folder)
        command, times = [sys.executable, "-m", "reviewrec", "alerts", folder, "--json"], []
        for _ in range(4):  # the first may compile the kernels
            wall, cpu = time.perf_counter(), sum(os.times()[2:4])
            count = len(json.loads(subprocess.run(command, capture_output=True, check=True).stdout))
            times.append((time.perf_counter() - wall, sum(os.times()[2:4]) - cpu))
    wall, cpu = np.median(times[1:], axis=0)
    yield f"{wall:.1f} s, {cpu:.1f} s of CPU, {count:,} alerts"


def judge(name, model, options, rng):
    """Print what a reader is to judge: the top 20 alerts, and 20 of last year's reports at random."""
    if name not in FAULTS:
        return
    reviews = model.history.reviews
    yield f"the last review is of {reviews.frame['time'].max():%d %B %Y}"
    for place, alert in enumerate(model.alerts().head(20).iter_rows(named=True), 1):
        quotes = "".join(f'\n    - "{quote}"' for quote in alert["quotes"])
        yield f"{place}. [{alert['status']}, {alert['kind']}] {heading(alert)}: {alert['summary']}{quotes}"
    rows = np.flatnonzero((reviews.days > reviews.last_day - 365) & ~reviews.copies.is_copy)
    reports = reports_among(
        model.opinion_reader, model.history, find_mentions(reviews, rows, model.watch_list.concerns)
    )
    for place, at in enumerate(rng.permutation(len(reports))[:20], 1):
        concern, row, _, sentence, *_ = reports[at]
        sentence = sentence or reviews.documents(np.array([row]))[0]  # of a gifted review
        yield f'report {place}. {concern.name}: "{sentence}"'


def main():
    parts = {part.__name__: part for part in (examples, planted, held_out, delay, shuffled, speed, judge)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--models", type=Path, help="Keep the trained models here, for the next run.")
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    parser.add_argument("--trials", type=int, default=100)
    parser.add_argument("--drift-trials", type=int, default=25, help="Fewer, as drift is slow to follow.")
    parser.add_argument("--stars", nargs="+", choices=STARS, default=STARS)
    parser.add_argument("--shuffles", type=int, default=5)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    options = parser.parse_args()
    for name in options.sets:
        model = trained(name, options)
        for part in options.only:
            for line in parts[part](name, model, options, np.random.default_rng(options.seed)):
                print(f"{name} {part}: {line}", flush=True)


if __name__ == "__main__":
    main()
