"""``rr.train``: from files or folders to a saved model, in Python."""

import pytest
from polars.testing import assert_frame_equal

import reviewrec as rr
from tests import shops

REVIEWS = shops.distinct(shops.noise())


@pytest.fixture
def export(tmp_path):
    rr.write_table(REVIEWS.frame, tmp_path / "export.csv")
    return tmp_path / "export.csv"


def test_it_saves_and_returns_the_default_model_in_silence(export, tmp_path, capsys):
    model = rr.train(export, tmp_path / "model")
    assert isinstance(model, rr.Blend)
    expected = rr.Blend().fit(export).predict(REVIEWS)
    assert_frame_equal(model.predict(REVIEWS), expected)
    assert_frame_equal(rr.load(tmp_path / "model").predict(REVIEWS), expected)
    assert capsys.readouterr() == ("", "")


def test_it_takes_several_files_with_settings_and_reading_options(tmp_path):
    paths = [str(tmp_path / name) for name in ("a.csv", "b.csv")]
    for path, part in zip(paths, REVIEWS.frame.rename({"user": "who"}).iter_slices(150), strict=True):
        rr.write_table(part, path)
    seen = []
    model = rr.train(
        paths,
        str(tmp_path / "model"),
        "bias",
        {"user_shrinkage": 3},
        columns={"user": "who"},
        on_read=lambda reviews, model: seen.append((len(reviews), model.name, dict(model.scores))),
    )
    assert seen == [(len(REVIEWS), "bias", {})]
    assert_frame_equal(model.predict(REVIEWS), rr.Bias(user_shrinkage=3).fit(REVIEWS).predict(REVIEWS))


@pytest.mark.parametrize("from_the_folder", [False, True])
def test_training_again_keeps_the_folders_additions_and_erasures(export, tmp_path, from_the_folder):
    folder = tmp_path / "model"
    rr.train(export, folder, "bias", {"user_shrinkage": 3})
    rr.LiveModel(folder).add([{"user": "ann", "item": "i1", "rating": 5}])
    erased = rr.forget(folder, "u3")
    model = rr.train(folder, folder) if from_the_folder else rr.train(export, folder, "bias")
    assert model.settings.user_shrinkage == (3 if from_the_folder else None)
    for each in (model, rr.load(folder)):
        assert len(each.history.reviews) == len(REVIEWS) + 1 - erased < len(REVIEWS)
        assert (len(each.reviews_by("ann")), len(each.reviews_by("u3"))) == (1, 0)


@pytest.mark.parametrize(
    ("model", "settings", "message"), [("magic", None, "no model 'magic'"), ("bias", {"sead": 1}, "'seed'")]
)
def test_a_mistake_in_the_model_shows_before_any_file_is_read_or_written(tmp_path, model, settings, message):
    with pytest.raises(rr.SettingsError, match=message):
        rr.train(tmp_path / "absent.csv", tmp_path / "model", model, settings)
    assert not (tmp_path / "model").exists()
