"""No answer holds NaN in silence."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from numpy.lib.stride_tricks import as_strided

import reviewrec as rr
from reviewrec.features.linalg import row_dots
from reviewrec.insights.helpfulness import HelpfulnessModel
from reviewrec.storage import folder
from tests import shops


def no_columns(rows):
    """An array of zero width, in memory that holds NaN."""
    return as_strided(np.full((rows, 4), np.nan, "f4"), (rows, 0), (0, 0))


def test_rows_without_columns_have_a_dot_product_of_zero():
    assert row_dots(no_columns(3), no_columns(3)).tolist() == [0, 0, 0]
    assert row_dots(np.array([[1.0, 2]]), np.array([[3.0, 4]])).tolist() == [11]


def test_a_fit_with_no_number_for_validation_fails(monkeypatch):
    monkeypatch.setattr(rr.Mean, "_predict", lambda self, history, pairs: np.full(len(pairs), np.nan))
    with pytest.raises(rr.TrainingError, match="validation predictions are not all finite"):
        rr.Mean().fit(shops.noise())


def test_broken_ranking_weights_are_an_error(tmp_path):
    rr.Bias().fit(shops.aisles()).save(tmp_path)
    contents = folder.read(tmp_path)
    for name, array in contents.arrays.items():
        if "/" in name and array.dtype.kind == "f" and array.ndim > 1:  # the auxiliary models' matrices
            contents.arrays[name] = np.full_like(array, np.nan)
    folder.write(tmp_path, contents.reviews, lambda: contents)
    model = rr.load(tmp_path)
    with pytest.raises(rr.TrainingError, match="ranking scores"):
        model.recommend("u0")
    with pytest.raises(rr.TrainingError, match="similarities"):
        model.similar("i0")


def test_broken_helpfulness_weights_are_an_error():
    with pytest.raises(rr.TrainingError, match="usefulness"):
        replace(HelpfulnessModel(), level=np.nan).predict(shops.noise())


@pytest.mark.parametrize("part", ["arrivals", "content"])
def test_broken_forecasting_weights_are_an_error(part):
    model = rr.DRRBoW(epochs=1).fit(shops.noise())
    with torch.no_grad():
        for weight in getattr(model.predictor.network, part).parameters():
            weight.fill_(np.nan)
    with pytest.raises(rr.TrainingError, match="forecasts are not all finite"):
        model.forecast(item="i1")
