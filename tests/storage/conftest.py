import pytest

import reviewrec as rr


@pytest.fixture
def without_rankers(monkeypatch):
    """Saves learn no auxiliary models, which would take most of the time of a test that trains often."""
    monkeypatch.setattr(rr.Model, "prepare", lambda _: None)
