"""zino-bridge as its package installs it, with real accounts, and Telegram's stand-in over TLS."""

import re
from pathlib import Path

import pytest

from support.model import bash
from support.network import private_authority
from support.sample_files import png
from support.telegram import Telegram
from support.zino import eventually

UNIT = "zino-bridge.service"


@pytest.fixture(scope="module")
def host(boot, installed, tmp_path_factory):
    authority, tls = private_authority(tmp_path_factory.mktemp("tls"))
    with boot(installed) as system, system.in_network(lambda: Telegram(tls)) as system.telegram:
        system.set_up()
        assert system.run("dpkg --status zino-bridge", check=False).returncode == 1
        system.apt("install zino-bridge")
        system.write("/root/ca.pem", Path(authority).read_text())
        yield system
        assert system.telegram.token.partition(":")[2] not in system.log()


def test_one_command_sets_it_up_and_a_chat_acts_as_its_user(host):
    telegram = host.telegram
    assert host.show(UNIT, "ActiveState") == "inactive"
    add = f"zino-cli bridge add telegram --url {telegram.url} --ca-file /root/ca.pem"
    assert "sudo" in host.run(add, "alice", check=False).stderr
    said = host.run(f"umask 077; SUDO_USER=alice {add}", stdin=telegram.token + "\n").stdout
    ann = telegram.person("Ann")
    ann.say(said.split()[-1])
    ann.wait("you are alice")
    assert re.fullmatch("[0-9a-f]{64}\n", host.run("cat /etc/zino/host/bridge.pub").stdout)

    host.model.script(bash("cp attachments/photo.jpg copy.png"), "**Here:** [it](copy.png)")
    ann.send_photo(picture := png(size=3_000_000))
    assert telegram.until(lambda: ann.seen[-1].file) == ("copy.png", picture)
    (channel,) = host.cli("channels")["channels"]
    assert channel["channel_id"].startswith("telegram-")
    assert (host.cli("channels", "bob")["channels"], host.cli("bridge", "bob")["pairings"]) == (
        [],
        [],
    )
    assert host.run(f"zino-cli bridge unpair telegram:{ann.id}", "bob", check=False).returncode
    status = host.run(f"cat /proc/{host.pid('bridge')}/status").stdout
    print("RSS", re.findall("VmRSS.*|Rss.*", status))
    assert int(re.search(r"VmRSS:\s*(\d+)", status)[1]) < 30 * 1024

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
    print(report[-100:])
    assert float(re.search(r"Overall exposure level .*: ([\d.]+)", report)[1]) <= 1.5
    done = host.run(f"systemd-analyze verify --man=no /lib/systemd/system/{UNIT}")
    assert done.stdout + done.stderr == ""
    host.run("ls /usr/share/man/man8/zino-bridge.8.gz")

    assert len(host.cli("bridge remove telegram", "root")["unpaired"]) == 1
    eventually(lambda: host.cli("status", check=False)["chats"] == [])
    assert host.show(UNIT, "ActiveState") == "inactive"
    host.apt("purge zino-bridge")
    assert host.run("find /etc/zino /var/lib -maxdepth 2 -name '*bridge*'").stdout == ""
