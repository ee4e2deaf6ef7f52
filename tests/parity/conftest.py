import pytest

from baselines_repro.core import originals


@pytest.fixture(autouse=True)
def original_values():
    """The recorded numbers have the originals' slips in them."""
    with originals.applied():
        yield
