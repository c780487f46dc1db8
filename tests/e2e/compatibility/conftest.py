import pytest

from support import FIRST_RELEASE


@pytest.fixture(scope="session")
def first_python():
    """The interpreter that has the first release's own code installed."""
    assert (FIRST_RELEASE / ".made").exists(), "run: make .venv/first-release/.made"
    return FIRST_RELEASE / "bin/python"
