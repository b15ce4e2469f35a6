"""The ``predict`` command predicts ratings for a file of user-item pairs."""

from typing import Annotated

import typer

import reviewrec as rr
from reviewrec.cli import inputs, models
from reviewrec.cli.output import AsJson, Output, emit


def predict(
    folder: models.Folder,
    pairs: Annotated[
        str, typer.Argument(metavar="PAIRS", help="A file with user, item and optionally time.")
    ],
    output: Output = None,
    device: models.Device = "cpu",
    workers: models.Workers = None,
    ray_address: models.RayAddress = None,
    query: inputs.Query = None,
    columns: inputs.Columns = None,
    day_first: inputs.DayFirst = None,
    encoding: inputs.Encoding = None,
    as_json: AsJson = False,
) -> None:
    """Predict a rating for each row of PAIRS, in order."""
    from reviewrec.io.reading import read_pairs
    from reviewrec.storage.folder import read_manifest

    roles = inputs.parse_columns(columns)
    table = read_pairs(pairs, query=query, columns=roles, day_first=day_first, encoding=encoding)
    if workers is not None or ray_address is not None:
        from reviewrec.api.ray_batch import predict_on_ray

        predictions = predict_on_ray(folder, table, workers=workers, ray_address=ray_address)
    else:
        predictions = rr.load(folder, device=device).predict(table)
    saved = read_manifest(folder.expanduser())
    models.note_if_non_causal(saved["model"], saved["causal"])
    emit(predictions, output, as_json)
