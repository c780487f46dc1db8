import pytest

from support.model import Model
from support.targets import STAND_INS, Target, live_models
from support.zino import Zino


def pytest_addoption(parser):
    described = "use the models of this zino.yaml, or if it is empty those with exported keys"
    parser.addoption("--live", metavar="CONFIG", help=described)


def pytest_configure(config):
    if (path := config.getoption("live", None)) is not None and not live_models(path):
        raise pytest.UsageError("export a provider's usual key (docs/models.md), or give CONFIG")


def pytest_generate_tests(metafunc):
    if "target" in metafunc.fixturenames:
        path = metafunc.config.getoption("live", None)
        names = STAND_INS if path is None else live_models(path)
        metafunc.parametrize("target", list(names), indirect=True)


@pytest.fixture(scope="session")
def _hosted(request):
    zino = Zino(Model(), memory={"consolidate": False})
    if (path := request.config.getoption("live", None)) is not None:
        # A service gets only the secrets that its settings named when it started.
        models = live_models(path)
        zino.configure(models=models | {"default": next(iter(models.values()))})
    with zino.running():
        zino.op("model.list")
        yield zino


@pytest.fixture
def target(request, _hosted):
    """Each provider in turn."""
    path = request.config.getoption("live", None)
    made = (
        Target.stand_in(_hosted, request.param)
        if path is None
        else Target(_hosted, live_models(path)[request.param])
    )
    yield made
    made.close()


@pytest.fixture
def stand_in(_hosted):
    """Makes one provider's, with options."""
    made = []

    def make(*arguments, **options):
        made.append(Target.stand_in(_hosted, *arguments, **options))
        return made[-1]

    yield make
    for each in made:
        each.close()
