import pytest

import reviewrec as rr
from tests import shops


@pytest.fixture(scope="package")
def saved(tmp_path_factory):
    """The folder of a default blend, which no test may change. Only "zebulon" writes that word."""
    folder = tmp_path_factory.mktemp("blend") / "model"
    rr.Blend().fit(shops.signed(shops.aisles(users=80), "u0", "zebulon")).save(folder)
    return folder
