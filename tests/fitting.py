"""What keeps the suite quick: small models for checks that hold for any weights, and fewer repetitions."""

import pytest

from reviewrec.api.models import model_class

_NARROW = {
    "vector_size": 16,
    "filters": 8,
    "factors": 8,
    "hidden_size": 16,
    "embedding_size": 16,
    "state_size": 16,
    "text_size": 16,
    "joint_size": 16,
}


def brief(name, epochs=2, patience=None, **settings):
    """A narrow model, trained briefly but for certain.

    Early stopping could keep the untrained weights, which hide faults.
    """
    kind = model_class(name)
    wanted = _NARROW | {"epochs": epochs, "patience": patience}
    return kind(**{key: wanted[key] for key in wanted if key in kind.Settings.model_fields} | settings)


def seeds(usual, total):
    """Seeds for a check that is only repeated. Those after the ``usual`` number run with ``-m slow``."""
    return [*range(usual), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(usual, total))]
