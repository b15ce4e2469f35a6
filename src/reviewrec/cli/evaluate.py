"""``evaluate``, ``tune``, ``ablate`` and ``sweep`` run experiments, and ``table`` joins their results."""

from pathlib import Path
from typing import Annotated, Any

import typer

import reviewrec as rr
from reviewrec.cli import inputs
from reviewrec.cli.experiments import Names, Outputs, experiment_command, present
from reviewrec.cli.output import AsJson, note
from reviewrec.errors import SettingsError


@experiment_command
def evaluate(
    reviews: Any,
    options: dict[str, Any],
    context: typer.Context,
    names: Names = None,
    against: Annotated[
        str | None,
        typer.Option(metavar="MODEL", help="Test the others against it. Default: bias, or the best rival."),
    ] = None,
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
    k: Annotated[
        list[str] | None, typer.Option("-k", metavar="K,K", help="With --ranking: list lengths. Default: 10.")
    ] = None,
    rivals: Annotated[
        str | None,
        typer.Option(metavar="A,B", help="With --ranking: of popularity, trending, itemknn, ease, als, bpr."),
    ] = None,
    rank_by: Annotated[
        str | None,
        typer.Option(
            metavar="recommend|prediction",
            help="With --ranking: prediction sorts all items by own ratings, with no shared ranker.",
        ),
    ] = None,
    relevant: Annotated[
        str | None,
        typer.Option(
            metavar="liked|all", help="With --ranking: the held-out items that count. Default: liked."
        ),
    ] = None,
    orders: inputs.Orders = None,
    orders_query: inputs.OrdersQuery = None,
) -> Any:
    """Compare models on the same test rows, each with an interval and a paired test."""
    if ranking + useful + by_history > 1:
        raise SettingsError("Give only one of --ranking, --useful and --by-history.")
    given: dict[str, Any] = {
        "k": k and _lengths(k),
        "rivals": rivals,
        "rank_by": rank_by,
        "relevant": relevant,
    }
    given = {name: value for name, value in given.items() if value is not None}
    if not ranking and (given or orders or orders_query):
        raise SettingsError("-k, --rivals, --rank-by, --relevant and --orders apply to lists. Add --ranking.")
    if against and (useful or by_history):
        raise SettingsError("--against tests ratings or lists as a whole. Drop it, --useful or --by-history.")
    if ranking:
        bought = inputs.source(orders, orders_query, context.params["files"])
        reviews = rr.read_reviews(reviews, orders=bought)
        return rr.evaluate_ranking(reviews, names, against=against, **given | options)
    if useful:
        return rr.evaluate_useful(reviews, names, min_votes=min_votes, **options)
    if reviews.frame["helpful"].gt(0).any():
        note("These reviews have helpful votes. To score rankings of useful reviews on them, add --useful.")
    table = rr.evaluate(reviews, names, against=against or "bias", **options)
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


def table(
    results: Annotated[
        list[str],
        typer.Argument(metavar="[NAME=]FILE...", help="What evaluate -o wrote for each data set."),
    ],
    metrics: Annotated[
        str | None, typer.Option(metavar="A,B", help="The columns to show. Default: rmse,mae or ndcg,recall.")
    ] = None,
    outputs: Outputs = None,
    as_json: AsJson = False,
) -> None:
    """Put the results of several data sets side by side, each named as given or after its file."""
    from reviewrec.evaluation.result_files import check_results_path, combined

    paths, tables = [check_results_path(path) for path in outputs or []], {}
    for each in results:
        name, _, file = each.partition("=")
        if not file or Path(each).is_file():
            name, file = Path(each).stem, each
        if name in tables:
            raise SettingsError(f"Two data sets are called {name}. Name each, as NAME=FILE.")
        tables[name] = rr.read_results(file)
    present(combined(tables), paths, as_json, _words(metrics or ""))


def _words(text: str) -> list[str]:
    return text.replace(",", " ").split()


def _lengths(given: list[str]) -> list[int]:
    try:
        return [int(word) for word in _words(",".join(given))]
    except ValueError:
        raise SettingsError(f"-k {','.join(given)} must be whole numbers, as in -k 5,10.") from None


def _parse_value_lists(assignments: list[str] | None) -> dict[str, list[str]]:
    parts = (assignment.partition("=") for assignment in assignments or [])
    return {key.strip().replace("-", "_"): _words(values) for key, _, values in parts}


def _range_or_choices(key: str, values: list[str]) -> Any:
    if len(values) != 1 or ".." not in values[0]:
        return values
    try:
        return rr.Range(*map(float, values[0].split("..", 1)))
    except ValueError:
        raise SettingsError(f"--space {key}={values[0]} must be two numbers, as in 0.1..0.9.") from None
