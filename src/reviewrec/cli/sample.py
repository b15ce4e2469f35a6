"""The ``sample`` command generates synthetic reviews."""

from typing import Annotated

import typer

from reviewrec.cli.output import AsJson, Output, emit, note


def sample(
    output: Output = None,
    reviews: Annotated[int, typer.Option(help="How many reviews to make.")] = 6000,
    seed: Annotated[int, typer.Option(help="The same seed gives the same reviews.")] = 0,
    as_json: AsJson = False,
) -> None:
    """Make synthetic shop reviews to try things on."""
    from reviewrec.data.synthetic import synthetic_sample

    made = synthetic_sample(reviews, seed=seed).reviews
    names = made.item_names.rename({"name": "product_name"})
    note("These reviews are synthetic: the shop, its products and its customers are made up.")
    emit(made.frame.join(names, on="item", how="left", maintain_order="left"), output, as_json)
