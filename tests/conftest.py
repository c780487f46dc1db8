import gc
import os
import signal
import uuid

import pytest

from support.model import Model
from support.routes import Routes
from support.zino import Zino

# A shell starts a background job with Ctrl-C ignored, which the programs under test inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)
# Or each of the thousands of processes that the tests start would compile ZINO anew.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

NO_CONSOLIDATION = {"consolidate": False}
"""For a ZINO that outlives a channel's quiet time, when it would take another test's replies."""


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """The providers' SDKs make many lasting objects, which the garbage collector can skip."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


@pytest.fixture(scope="session")
def _shared():
    with Zino(Model(), memory=NO_CONSOLIDATION).running() as zino:
        yield zino


@pytest.fixture
def zino(_shared):
    """A ZINO with the default settings, shared by the tests that don't harm it."""
    _shared.model.reset()
    return _shared


@pytest.fixture(scope="session")
def _rerouted():
    env = {"ANTHROPIC_API_KEY": "sk-for-anthropic-alone"}
    with Zino(Model(), env=env, memory=NO_CONSOLIDATION).running() as zino:
        yield zino


@pytest.fixture
def routes(_rerouted):
    """A shared ZINO whose models the test sets, each with a server of its own."""
    routes = Routes(_rerouted)
    yield routes
    routes.close()


@pytest.fixture
def channel():
    return f"channel-{uuid.uuid4().hex}"


@pytest.fixture
def make_zino():
    """Makes a ZINO of the test's own, with its own model server. It is not yet started."""
    made = []

    def make(**settings):
        made.append(Zino(Model(), **settings))
        return made[-1]

    yield make
    for zino in made:
        zino.model.close()
        zino.remove()


@pytest.fixture(scope="session")
def postgres():
    from support.postgres import PostgresServer

    server = PostgresServer()
    yield server
    server.remove()
