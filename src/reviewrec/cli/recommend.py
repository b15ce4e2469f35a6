"""The ``recommend`` and ``similar`` commands list the top k items for users and for items."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import reviewrec as rr
from reviewrec.cli import inputs, models
from reviewrec.cli.output import AsJson, Output, emit, note, note_orders
from reviewrec.errors import SettingsError

if TYPE_CHECKING:
    from reviewrec.data.reviews import Reviews

Length = Annotated[int, typer.Option("-k", help="How many items to list for each.")]
Allow = Annotated[Path | None, typer.Option(metavar="FILE", help="Choose among these items only.")]
Exclude = Annotated[Path | None, typer.Option(metavar="FILE", help="Never list these items.")]
Where = Annotated[
    list[str] | None,
    typer.Option(
        metavar="ATTRIBUTE=VALUE", help="Only such items, as in brand=Acme or price=..30. Repeatable."
    ),
]
Floor = Annotated[
    float | None,
    typer.Option(metavar="RATING", help="The lowest mean and predicted rating to list."),
]
Unavailable = Annotated[
    bool, typer.Option("--unavailable", help="Also list what is out of stock or discontinued.")
]


def recommend(
    folder: models.Folder,
    user: Annotated[list[str] | None, typer.Option(help="A user to recommend to. Repeatable.")] = None,
    users: Annotated[Path | None, typer.Option(metavar="FILE", help="Or a file of users.")] = None,
    everyone: Annotated[bool, typer.Option("--all", help="Or every known user.")] = False,
    visitor: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Or one newcomer's reviews, which are not kept.")
    ] = None,
    k: Length = 10,
    allow: Allow = None,
    exclude: Exclude = None,
    where: Where = None,
    floor: Floor = None,
    unavailable: Unavailable = False,
    variety: Annotated[
        float | None, typer.Option(help="From 0, the likeliest picks, to 1, less alike and less known ones.")
    ] = None,
    orders: inputs.Orders = None,
    reasons: Annotated[bool, typer.Option("--reasons", help="Say why, with a quotation.")] = False,
    output: Output = None,
    device: models.Device = "cpu",
    workers: models.Workers = None,
    ray_address: models.RayAddress = None,
    query: inputs.Query = None,
    orders_query: inputs.OrdersQuery = None,
    columns: inputs.Columns = None,
    day_first: inputs.DayFirst = None,
    encoding: inputs.Encoding = None,
    as_json: AsJson = False,
) -> None:
    """List the items that a user has not reviewed or bought, and is likeliest to pick and like."""
    from reviewrec.io.reading import read_users
    from reviewrec.io.reading.orders import read_order_lines
    from reviewrec.io.reading.table import quote
    from reviewrec.recommend.unknown_items import collected_notes

    if sum(map(bool, (user, users, everyone, visitor))) != 1:
        raise SettingsError("Say whom to recommend to, with one of --user, --users, --all and --visitor.")
    roles = inputs.parse_columns(columns)
    places = [users, visitor, allow, exclude]
    users, visitor, allow, exclude = inputs.sources(places, query)
    orders = inputs.source(orders, orders_query, places)
    user_ids = read_users(users, columns=roles, encoding=encoding)["given_user"] if users else user
    model = rr.load(folder, device=device)
    known = model.history.reviews
    options = _filters(known, allow, exclude, where, encoding)
    options |= {"floor": floor, "unavailable": unavailable, "variety": variety, "reasons": reasons}
    with collected_notes() as notes:
        if visitor:
            table = model.recommend_to_visitor(
                visitor, k, orders=orders, columns=roles, day_first=day_first, encoding=encoding, **options
            )
        else:
            if orders:
                options["orders"], lines = read_order_lines(
                    orders, known, day_first=day_first, encoding=encoding
                )
                note_orders(options["orders"], known, lines)
            if workers is not None or ray_address is not None:
                from reviewrec.api.ray_batch import recommend_on_ray

                table = recommend_on_ray(
                    folder, user_ids, k, workers=workers, ray_address=ray_address, **options
                )
            else:
                table = model.recommend(user_ids, k, **options)
    for message in notes:
        note(message)
    if len(cold_users := table.filter("fallback", rank=1)):
        who = f"{len(cold_users):,} of the users" + (
            "" if visitor else f", such as {quote(cold_users['user'][0])}"
        )
        note(f"No review or order is known for {who}. They get the fallback list.")
    if output is None and not as_json:
        table = table.drop("^reason_.*$")
    emit(table, output, as_json)


def similar(
    folder: models.Folder,
    item: Annotated[list[str], typer.Option(help="The item to find others like. Repeatable.")],
    k: Length = 10,
    allow: Allow = None,
    exclude: Exclude = None,
    where: Where = None,
    floor: Floor = None,
    unavailable: Unavailable = False,
    better: Annotated[
        str | None, typer.Option(metavar="TOPIC", help="Only those that do better on this.")
    ] = None,
    output: Output = None,
    encoding: inputs.Encoding = None,
    as_json: AsJson = False,
) -> None:
    """List alternatives to an item, by its description, by what its reviews say and by who picks it."""
    from reviewrec.recommend.unknown_items import collected_notes

    model = rr.load(folder)
    options = _filters(model.history.reviews, allow, exclude, where, encoding)
    with collected_notes() as notes:
        table = model.similar(item, k, floor=floor, unavailable=unavailable, better=better, **options)
    for message in notes:
        note(message)
    emit(table, output, as_json)


def _filters(
    known: "Reviews", allow: Path | None, exclude: Path | None, where: list[str] | None, encoding: str | None
) -> dict[str, Any]:
    from reviewrec.data.attributes import parse_where
    from reviewrec.io.reading import read_items

    files = {"allow": allow, "exclude": exclude}
    lists = {name: read_items(path, known, encoding=encoding) for name, path in files.items() if path}
    return {**lists, "where": parse_where(where)}
