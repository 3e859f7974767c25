import pytest

import pylabelrank as plr


@pytest.fixture
def data():
    return plr.datasets.make_rankings(60, 3, 4, random_state=1)
