"""zino-bridge as its package installs it, with real accounts, and Telegram's stand-in over TLS."""

import json
import re
from pathlib import Path

import pytest

from support.model import bash, call
from support.network import private_authority
from support.sample_files import png
from support.telegram import Telegram
from support.zino import eventually

UNIT = "zino-bridge.service"


@pytest.fixture(scope="module")
def host(boot, installed, tmp_path_factory):
    authority, tls = private_authority(tmp_path_factory.mktemp("tls"))
    with boot(installed) as system, system.in_network(lambda: Telegram(tls)) as system.telegram:
        system.configure(idle_seconds=1)
        system.set_up()
        assert system.run("dpkg --status zino-bridge", check=False).returncode == 1
        system.apt("install zino-bridge")
        system.write("/root/ca.pem", Path(authority).read_text())
        yield system
        assert system.telegram.token.partition(":")[2] not in system.log()


def resident_kib(host):
    return int(host.run(f"grep VmRSS /proc/{host.pid('bridge')}/status").stdout.split()[1])


def test_one_command_sets_it_up_and_a_chat_acts_as_its_user(host):
    telegram = host.telegram
    assert host.show(UNIT, "ActiveState") == "inactive"
    add = f"zino-cli bridge add telegram --url {telegram.url} --ca-file /root/ca.pem"
    assert "sudo" in host.run(add, "alice", check=False).stderr
    said = host.run(f"umask 077; SUDO_USER=alice {add}", stdin=telegram.token + "\n").stdout
    ann = telegram.person("Ann")
    ann.say(said.split()[-1])
    ann.wait("you are alice")
    assert re.fullmatch("[0-9a-f]{64}", host.run("cat /etc/zino/host/bridge.pub").stdout)

    host.model.script(bash("cp attachments/photo.jpg copy.png"), "**Here:** [it](copy.png)")
    ann.send_photo(picture := png(size=3_000_000))
    assert telegram.until(lambda: ann.seen[-1].file) == ("copy.png", picture)
    assert ann.wait("Here:").marked("bold") == ["Here:"]
    (channel,) = host.cli("channels")["channels"]
    assert channel["channel_id"].startswith("telegram-")
    assert host.cli("bridge", "bob")["pairings"] == []
    assert host.run(f"zino-cli bridge unpair telegram:{ann.id}", "bob", check=False).returncode
    eventually(lambda: set(host.states().values()) == {"idle"})
    eventually(lambda: resident_kib(host) < 30 * 1024)

    # Its unit must let it sign, which takes a child, PyNaCl and the credential.
    host.apt("install zino-host")
    listed = {"any_plan": {"users": ["alice"], "paths": ["/srv"]}}
    listed["approvers"] = {"alice": [f"telegram:{ann.id}"]}
    host.write("/etc/zino/host/plans.yaml", json.dumps(listed))
    steps = [{"do": "write", "path": "/srv/note", "content": "signed"}]
    host.model.script(call("host_plan", goal="Leave a note", steps=steps), "Proposed.")
    ann.say("Leave a note on the host.")
    ann.press(ann.wait("Apply the plan"), "Apply")
    ann.wait("Applied")
    assert host.run("cat /srv/note").stdout == "signed"

    host.run(f"systemctl stop {UNIT}")
    assert "telegram: down" in host.run("zino-cli status", "alice", check=False).stdout
    ann.say("Still there?")
    host.run("systemctl restart zino.target")
    ann.wait("OK.")


def test_its_account_is_nobody_without_a_token_and_no_user_can_stand_in_for_it(host):
    assert "token.use" in host.run("zino-cli status", "zino-bridge", check=False).stderr
    pair = "from zino_sdk.client.blocking import call; call('/run/zino/daemon.sock', 'bridge.pair'"
    pair += ", code='0000-0000-0000', account='telegram:1')"
    assert "only zino-bridge" in host.run(f'python3 -c "{pair}"', "bob", check=False).stderr
    for path in ("/var/lib/zino-bridge", "/etc/zino/secrets/bridge"):
        assert host.run(f"ls {path}", "zino-daemon", check=False).returncode


def test_its_unit_is_hardened_and_a_purge_leaves_nothing(host):
    report = host.run(f"systemd-analyze security --offline=true {UNIT}").stdout
    assert float(re.search(r"Overall exposure level .*: ([\d.]+)", report)[1]) <= 1.3
    done = host.run(f"systemd-analyze verify --man=no /lib/systemd/system/{UNIT}")
    assert done.stdout + done.stderr == ""
    host.run("ls /usr/share/man/man8/zino-bridge.8.gz")

    assert len(host.cli("bridge remove telegram", "root")["unpaired"]) == 1
    eventually(lambda: host.cli("status", check=False)["chats"] == [])
    assert host.show(UNIT, "ActiveState") == "inactive"
    host.apt("purge zino-bridge")
    assert host.run("find /etc/zino /var/lib -maxdepth 2 -name '*bridge*'").stdout == ""
