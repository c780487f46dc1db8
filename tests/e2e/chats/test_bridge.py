"""The real bridge and daemon with the real servers, set up as the manual says."""

import pytest

from support.bridge import Bridge
from support.model import Model
from support.synapse import PASSWORD
from support.zino import Zino, eventually

pytestmark = pytest.mark.timeout(600)  # It may have to install the servers.


def test_people_pair_through_matrix_and_ntfy_and_no_secret_is_logged(synapse, ntfy_server):
    bot, ann, bob = synapse.account(), synapse.account(), ntfy_server.person()
    with Zino(Model(), memory={"consolidate": False}).running() as zino:
        bridge = Bridge(zino)
        bridge.add("matrix", PASSWORD, "--url", synapse.url, "--login", bot.id)
        bridge.add("ntfy", ntfy_server.token, "--url", ntfy_server.url, "--topic", bob.topic)
        bridge.start()
        try:
            ann.invite(bot, encrypted=True).wait("Accept its invitation")
            room = ann.join(eventually(lambda: ann.invitations)[0])
            room.say(zino.op("bridge.code")["code"])
            room.wait("Paired")
            zino.model.script("It is **fine**.")
            room.say("How is the disk?")
            assert "<strong>fine</strong>" in room.wait("fine").content["formatted_body"]

            bob.say(zino.op("bridge.code")["code"])
            bob.wait("Paired")
            told = str(zino.op("bridge.list"))
        finally:
            bridge.stop()
        token = (zino.folder / "secrets/bridge/MATRIX_TOKEN").read_text()
        for secret in (PASSWORD, token, ntfy_server.token, bob.topic):
            assert secret not in told + bridge.log + zino.log
        assert token != PASSWORD
