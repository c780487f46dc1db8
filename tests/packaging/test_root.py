"""zino-host's package and units, with the examples that it ships."""

import json
import os

import pytest

from harness.session import QUESTION, Session
from support.model import call
from support.zino import eventually
from zino_common import PROTOCOL
from zino_common.root.consent import digest

EXCHANGE = """
import socket, sys
with socket.socket(socket.AF_UNIX) as connection:
    connection.connect("/run/zino/host.sock")
    connection.sendall(sys.stdin.buffer.read() + b"\\n")
    print(connection.makefile().readline())
"""
OWN = """
actions:
  restart-zino:
    description: Restart ZINO, and leave something running.
    users: [alice]
    ask: false
    steps:
      - {do: write, path: /etc/restarted, content: "yes"}
      - {do: run, command: "systemctl restart zino.target; setsid sleep 777 >/dev/null 2>&1 &"}
"""
FILL_ITS_DISK = """
cp -a /var/lib/zino-host /tmp/state; mount -t tmpfs -o size=2m,mode=700 small /var/lib/zino-host
cp --sparse=never /tmp/state/* /var/lib/zino-host; ! cat /dev/zero >/var/lib/zino-host/filler
"""
BROKEN = "[Service]\nExecStart=/usr/bin/slep 1000\nType=exec\n"


@pytest.fixture
def host(own_zino):
    own_zino.apt("install --no-install-recommends zino-host")
    own_zino.run(r"sed -i 's/\[root,/[alice, zino-job,/' /usr/share/zino/host-examples/*.yaml")
    return own_zino


def request(host, op, caller="zino-daemon", **fields):
    line = json.dumps({"op": op, "protocol": PROTOCOL, "user": "alice", **fields})
    said = json.loads(host.run(f"python3 -c '{EXCHANGE}'", user=caller, stdin=line).stdout)
    return said.get("done", said)


def act(host, caller="alice", user="alice", **change):
    shown = digest(request(host, "prepare", caller, user=user, change=change)["question"])
    fields = {"change": change, "shown": shown, "request_id": os.urandom(16).hex()}
    return request(host, "apply", caller, user=user, channel="web", **fields)


def look(host, tool, **arguments):
    fields = {"paths": list(arguments.values()), "hidden": [], "withheld": []}
    return request(host, "look", tool=tool, arguments=arguments, **fields)["text"]


def zino_cli_needs_no_sudo(host):
    """bob has neither sudo nor adm."""
    for words in ("look", "restart-unit"):
        host.run(f"zino-cli host allow {words} --user bob --yes")
    read = call("host_read", path="/etc/systemd/system/cron.service")
    assert "ExecStart" in host.run_tool(read, user="bob")

    host.model.script(call("host_action", name="restart-unit", unit="cron.service"), "Done.")
    for words, state in (("-c cron Start it.", "active"), ("undo cron", "inactive")):
        assert Session(host, f"zino-cli {words}", "bob").until(QUESTION).type("y\n").status() == 0
        assert host.show("cron", "ActiveState") == state

    host.run("mkdir /home/root")  # Where a session begins.
    undo = Session(host, "zino-cli undo web --user alice", "root").until("/etc/restarted")
    assert undo.until(QUESTION).type("y\n").status() == 0
    host.run("! ls /etc/restarted")


def test_it_looks_and_acts_as_root_once_root_has_listed_that(host):
    assert request(host, "list")["actions"] == []
    host.run("cp /usr/share/zino/host-examples/*.yaml /etc/zino/host/")
    host.write("/etc/zino/host/own.yaml", OWN)
    assert request(host, "list")["problems"] == []
    assert request(host, "list", "bob")["code"] == "forbidden"
    assert host.run(f"python3 -c '{EXCHANGE}'", user="outsider", check=False).returncode

    host.write("/etc/systemd/system/cron.service", BROKEN)
    host.run("chmod 600 /etc/systemd/system/cron.service; ! systemctl start cron")
    assert "/usr/bin/sleep" in look(host, "unit_status", unit="cron")
    assert "held back" in look(host, "host_read", path="/etc/shadow")
    assert "Read-only file system" not in look(host, "host_status", show="upgrades")

    restart = {"action": "restart-unit", "parameters": {"unit": "cron.service"}}
    failed = act(host, **restart)
    assert "Failed to start" in failed["output"] and "Failed to start" not in failed["summary"]
    host.run("sed -i s/slep/sleep/ /etc/systemd/system/cron.service")
    assert act(host, "zino-daemon", **restart)["code"] == "forbidden"
    assert "needs a person's yes" in act(host, "zino-job", "zino-job", **restart)["error"]
    done = act(host, **restart)
    assert done["state"] == "applied" and host.run("systemctl is-active cron")
    assert act(host, undo=done["record"])["state"] == "undone"
    host.run("! systemctl is-active cron")

    host.run(FILL_ITS_DISK)
    host.run("touch /var/cache/apt/archives/old_1_all.deb")
    assert act(host, action="clean-apt-cache")["state"] == "applied"
    host.run("! ls /var/cache/apt/archives/*.deb")
    done = act(host, action="vacuum-journal", parameters={"megabytes": 100})
    assert done["state"] == "applied" and "Vacuuming done" in done["output"]

    assert act(host, "zino-daemon", action="restart-zino")["state"] == "applied"
    eventually(lambda: not host.run("systemctl list-units --no-legend 'zino-host@*'").stdout)
    host.run("grep -qax 777 -z /proc/[0-9]*/cmdline")
    assert "Restart ZINO" in host.run("zino-cli plans", "alice").stdout
    assert "/etc/restarted" in host.run("zino-cli diff web", "alice").stdout
    journal = host.run("journalctl --sync; journalctl -t zino-host").stdout
    for line in ("looks with unit_status", "refused 'apply'", "with the yes of alice"):
        assert line in journal

    zino_cli_needs_no_sudo(host)

    verified = host.run("systemd-analyze verify --man=no /lib/systemd/system/zino-host*")
    assert verified.stdout + verified.stderr == ""
    host.run("umount /var/lib/zino-host")
    host.apt("purge zino-host")
    host.run("! ls /var/lib/zino-host && ! ls /run/zino/host.sock && ls /etc/zino/host/own.yaml")
