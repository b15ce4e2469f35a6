"""The ``evaluate``, ``tune``, ``ablate`` and ``sweep`` commands run experiments."""

from typing import Annotated, Any

import typer

import reviewrec as rr
from reviewrec.cli import inputs
from reviewrec.cli.experiments import Names, experiment_command
from reviewrec.cli.output import note
from reviewrec.errors import SettingsError


@experiment_command
def evaluate(
    reviews: Any,
    options: dict[str, Any],
    names: Names = None,
    by_history: Annotated[
        bool, typer.Option("--by-history", help="Give the errors by how many reviews each side had.")
    ] = False,
    useful: Annotated[
        bool, typer.Option("--useful", help="Score rankings of reviews on helpful votes, not ratings.")
    ] = False,
    min_votes: Annotated[int, typer.Option(help="With --useful: the votes that make a review helpful.")] = 1,
    ranking: Annotated[
        bool, typer.Option("--ranking", help="Score recommendations over the whole catalogue, not ratings.")
    ] = False,
    k: Annotated[int | None, typer.Option("-k", help="With --ranking: a list's length. Default: 10.")] = None,
    rivals: Annotated[
        str | None, typer.Option(metavar="A,B", help="With --ranking: of popularity, trending, ease and als.")
    ] = None,
    orders: inputs.Orders = None,
    orders_query: inputs.OrdersQuery = None,
) -> Any:
    """Compare models on the same test rows, each with an interval against the bias model."""
    if ranking + useful + by_history > 1:
        raise SettingsError("Give only one of --ranking, --useful and --by-history.")
    if not ranking and (k, rivals, orders) != (None, None, None):
        raise SettingsError("-k, --rivals and --orders apply to recommendations. Add --ranking.")
    if ranking:
        reviews = rr.read_reviews(reviews, orders=inputs.source(orders, orders_query))
        return rr.evaluate_ranking(reviews, names, k=10 if k is None else k, rivals=rivals, **options)
    if useful:
        return rr.evaluate_useful(reviews, names, min_votes=min_votes, **options)
    if reviews.frame["helpful"].gt(0).any():
        note("These reviews have helpful votes. To score rankings of useful reviews on them, add --useful.")
    table = rr.evaluate(reviews, names, **options)
    return rr.by_history(table) if by_history else table


@experiment_command
def tune(
    reviews: Any,
    options: dict[str, Any],
    name: Annotated[str | None, typer.Option("--model", help="The model. Default: mahr.")] = None,
    space: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=A,B|KEY=LOW..HIGH", help="What to search, not the usual. Repeatable."),
    ] = None,
    seconds: Annotated[float, typer.Option(help="The time budget.")] = 300,
    trials: Annotated[int | None, typer.Option(help="The most trials.")] = None,
) -> Any:
    """Search for a model's best settings on the validation rows, within a time budget."""
    searched = {key: _range_or_choices(key, values) for key, values in _parse_value_lists(space).items()}
    table = rr.tune(reviews, name, searched, seconds=seconds, trials=trials, **options)
    note(f"Best on validation: {table['model'][0]}. For its test error, give that name to evaluate --models.")
    return table


@experiment_command
def ablate(
    reviews: Any,
    options: dict[str, Any],
    crossed: Annotated[
        bool, typer.Option("--crossed/--one-at-a-time", help="All 16 pairs, or the paper's 7.")
    ] = True,
) -> Any:
    """Score MAHR on the test rows with each kind of attention and each head."""
    return rr.ablate(reviews, crossed=crossed, **options)


@experiment_command
def sweep(
    reviews: Any,
    options: dict[str, Any],
    names: Names = None,
    vary: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY[=A,B]", help="Default: dropout, hidden_layers and factors. Repeatable."),
    ] = None,
) -> Any:
    """Show how the validation error of some models moves with a setting."""
    return rr.sweep(reviews, names, _parse_value_lists(vary), **options)


def _parse_value_lists(assignments: list[str] | None) -> dict[str, list[str]]:
    parts = (assignment.partition("=") for assignment in assignments or [])
    return {key.strip().replace("-", "_"): values.replace(",", " ").split() for key, _, values in parts}


def _range_or_choices(key: str, values: list[str]) -> Any:
    if len(values) != 1 or ".." not in values[0]:
        return values
    try:
        return rr.Range(*map(float, values[0].split("..", 1)))
    except ValueError:
        raise SettingsError(f"--space {key}={values[0]} must be two numbers, as in 0.1..0.9.") from None
