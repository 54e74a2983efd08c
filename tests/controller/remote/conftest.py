import pytest

from tests.brokers import broker, lax_broker, standing_broker
from tests.controller.remote.labs import Lab

__all__ = ["broker", "lax_broker", "standing_broker"]


@pytest.fixture
def lab(broker, tmp_path):
    return Lab(tmp_path, broker)
