"""Each service's fixture is a Driver, with a `person` who can write to it."""

import pytest

from support.chats import Driver
from support.ntfy import Ntfy
from support.synapse import Synapse
from support.telegram import Telegram
from zino_bridge.matrix import sync
from zino_bridge.services import matrix as matrix_service
from zino_bridge.services import ntfy as ntfy_service
from zino_bridge.services import telegram as telegram_service


@pytest.fixture
def bot_api():
    with Telegram() as server:
        server.longest_poll = 0
        yield server


@pytest.fixture
def telegram(bot_api):
    with Driver(telegram_service, telegram_service.Settings(bot_api.url), bot_api.token) as driver:
        driver.person = bot_api.person()
        driver.chat, driver.answers = driver.person.id, bot_api.answers
        yield driver


@pytest.fixture(scope="session")
def synapse():
    with Synapse() as server:
        yield server


@pytest.fixture
def matrix(synapse, monkeypatch):
    monkeypatch.setattr(sync, "_POLL_SECONDS", 1)
    bot = synapse.account()
    with Driver(matrix_service, matrix_service.Settings(synapse.url), bot.token) as driver:
        driver.bot, driver.person = bot, synapse.account().invite(bot)
        driver.chat = driver.person.id
        driver.step()
        yield driver


@pytest.fixture(scope="session")
def ntfy_server():
    with Ntfy() as server:
        yield server


@pytest.fixture
def ntfy(ntfy_server):
    person = ntfy_server.person()
    settings = ntfy_service.Settings(ntfy_server.url, person.topic)
    with Driver(ntfy_service, settings, ntfy_server.token) as driver:
        person.say("hello")
        driver.person, driver.chat = person, driver.hear()[0].chat
        yield driver
