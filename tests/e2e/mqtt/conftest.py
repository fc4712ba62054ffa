import pytest

from tests.support.broker import Mosquitto


@pytest.fixture
def broker(bed):
    bed.env["MAM_HOST"] = "alpha"
    return bed.stack.enter_context(Mosquitto(bed.folder))
