import pytest

from support.model import Model
from support.rest import Rest
from support.zino import Zino


@pytest.fixture(scope="session")
def _served():
    model = Model()
    zino = Zino(model).start()
    flags = ["--allow-host", "zino.example", "--allow-origin", "https://chat.example"]
    with Rest(zino, *flags) as rest:
        yield rest
    zino.remove()
    model.close()


@pytest.fixture
def rest(_served):
    _served.zino.model.reset()
    return _served


@pytest.fixture
def model(rest):
    return rest.zino.model
