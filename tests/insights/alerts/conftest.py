import pytest

import reviewrec as rr
from tests.insights.alerts import steady


@pytest.fixture(scope="session")
def steady_model():
    """The steady shop's model. A test changes only what ``knowing`` gives."""
    return rr.Mean().fit(steady.shop()).learn_topics(steady.TOPICS)


@pytest.fixture
def alerts_of(steady_model):
    return lambda reviews, *arguments, **options: steady_model.knowing(reviews).alerts(*arguments, **options)
