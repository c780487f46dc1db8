"""From a chat to zino-host and back, with every part real but Telegram."""

from support.bridge import Bridge
from support.model import call
from support.telegram import Telegram
from support.zino_host import USER


def test_a_plan_from_a_chat_is_applied_by_one_tap_and_undone_by_two(zino, host):
    (conf := host.files / "conf").write_text("lisen 80\n")
    steps = [{"do": "edit", "path": str(conf), "old": "lisen", "new": "listen"}]
    zino.model.script(call("host_plan", goal="Mend the typo", steps=steps), "It is a typo.")
    with Telegram() as telegram:
        bridge = Bridge(zino)
        zino.write("secrets/bridge/SIGNING_KEY", bytes(host.key).hex())
        bridge.add("telegram", telegram.token, "--url", telegram.url)
        assert (zino.folder / "host/bridge.pub").read_text() == (
            (host.folder / "bridge.pub").read_text()
        )
        try:
            ann = bridge.start().pair(telegram.person("Ann"))
            ann.say("Mend it.")
            assert "zino-cli plans apply" in ann.wait("It is a typo.").text
            listed = {"users": [USER], "paths": [str(host.files)]}
            host.write("plans", {"any_plan": listed, "approvers": {USER: [f"telegram:{ann.id}"]}})
            ann.say("/plans")
            offer = ann.wait("Apply the plan")
            assert "+listen 80" in offer.marked("pre")[0]
            ann.press(offer, "Apply")
            outcome = ann.wait("Applied: Mend the typo")
            assert conf.read_text() == "listen 80\n"
            ann.press(outcome, "Undo")
            ann.press(ann.wait("Undo the plan"), "Undo it")
            ann.wait("Undone: Mend the typo")
            assert conf.read_text() == "lisen 80\n"
        finally:
            bridge.stop()
