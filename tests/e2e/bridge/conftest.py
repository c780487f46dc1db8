import re

import pytest

from support.bridge import Bridge
from support.model import Model
from support.telegram import Telegram
from support.zino import Zino


@pytest.fixture(scope="session")
def _bridged():
    with Telegram() as telegram, Zino(Model(), memory={"consolidate": False}).running() as zino:
        bridge = Bridge(zino)
        bridge.telegram = telegram
        bridge.add("telegram", telegram.token, "--url", telegram.url)
        try:
            yield bridge.start()
        finally:
            bridge.stop()
        assert telegram.token.partition(":")[2] not in bridge.log + zino.log
        assert not re.search("zino_[0-9a-f]{64}", bridge.log + zino.log)


@pytest.fixture
def bridge(_bridged):
    """With its `zino` and `telegram`. A test that kills either of the first two starts it again."""
    _bridged.zino.model.reset()
    yield _bridged
    for pairing in _bridged.zino.op("bridge.list")["pairings"]:
        _bridged.zino.op("bridge.unpair", account=pairing["account"])


@pytest.fixture
def model(bridge):
    return bridge.zino.model


@pytest.fixture
def ann(bridge):
    return bridge.pair(bridge.telegram.person("Ann"))
