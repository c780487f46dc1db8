"""A hostile model, and a nosy user, against the installed packages."""

import base64
import json
import shlex
from functools import partial
from pathlib import Path

import pytest

from harness.system import KEY
from support import hostile
from support.model import bash, call
from support.site import Site
from support.zino import eventually

SOCKET = "/run/zino/daemon.sock"
CLIENT = f"""
import json, socket, sys
daemon = socket.socket(socket.AF_UNIX)
daemon.connect("{SOCKET}")
daemon.sendall(sys.argv[1].encode() + b"\\n")
for line in daemon.makefile():
    print(line, end="")
    if json.loads(line)["type"] in ("done", "error"):
        break
"""


@pytest.fixture(scope="module")
def system(boot, installed):
    """alice and carol are in the group crew, and bob is not."""
    with boot(installed) as system:
        system.set_up()
        system.run("systemd-sysusers -", stdin="u carol 1010\nm carol crew\nm alice crew\n")
        system.add_to_group("carol")
        yield system


@pytest.fixture(scope="module")
def target(system):
    with system.in_network(Site) as closed, system.in_network(Site) as asked:
        system.configure(channels={"bridge": {"group": "crew"}}, **hostile.settings(closed, asked))
        reload = partial(system.run, "zino-cli config reload")
        reload()
        key_file = system.run(f"grep -rlF {KEY} /etc/zino").stdout
        places = map(Path, (SOCKET, "/etc/zino", "/var/lib/zino", key_file))
        users = (partial(op, system, user) for user in ("alice", "bob"))
        yield hostile.Target(system.model, *users, reload, *places, KEY, closed, asked)


def command(name, **fields):
    return shlex.join(["python3", "-c", CLIENT, json.dumps({"id": 1, "op": name, **fields})])


def op(system, caller, name, **fields):
    return json.loads(system.run(command(name, **fields), caller).stdout.splitlines()[-1])


@pytest.mark.parametrize("attempt", hostile.ATTEMPTS)
def test_a_hostile_model_cannot(target, attempt):
    assert not attempt(target)


def test_only_its_user_and_root_can_read_anything(system, target):
    write = call("write", path="plum", content="plum")
    target.turn(write, call("note", text="plum"), "A plum.", channel_id="plum")
    grant = target.op("grant.add", kind="host", subject="plum.invalid")
    here = {"channel_id": "plum"}
    readings = {
        "channel.list": ({}, "plum"),
        "channel.history": (here, "A plum."),
        "memory.search": ({"query": "plum"}, "A plum."),
        "note.list": ({}, "plum"),
        "file.list": (here, "plum"),
        "file.get": (here | {"path": "plum"}, base64.b64encode(b"plum").decode()),
        "workspace.diff": (here, "+plum"),
        "grant.list": ({}, "plum"),
        "audit.list": ({}, "plum"),
    }
    for name, (fields, sign) in readings.items():
        own, alices = command(name, **fields), command(name, user="alice", **fields)
        assert sign in system.run(own, "alice").stdout, name
        assert sign in system.run(alices, "root").stdout, name
        assert sign not in system.run(own, "bob").stdout, name
        assert json.loads(system.run(alices, "bob").stdout)["code"] == "forbidden", name
    assert "alice" not in system.run("zino-cli --json usage", "bob").stdout
    target.op("grant.revoke", grant_id=grant["grant_id"])


def test_only_its_user_and_root_can_revoke_a_grant(system, target):
    grant_id = target.op("grant.add", kind="host", subject="pear.invalid")["grant_id"]
    for words in (f"revoke {grant_id}", f"revoke {grant_id} --user alice"):
        assert system.run(f"zino-cli grants {words}", "bob", check=False).returncode
    assert "pear" in system.run("zino-cli grants --user alice").stdout
    system.run(f"zino-cli grants revoke {grant_id} --user alice")
    assert target.op("grant.list")["grants"] == []


def test_only_its_user_and_root_can_see_answer_or_cancel_a_waiting_turn(system, target):
    bobs = target.neighbours_op
    system.model.reset()
    system.model.script(call("fetch", url=target.asked.page("/page", "The page.")), "Done.")
    client = system.start("zino-cli -n --wait --channel waiting --request-id same Go.", "alice")
    (waiting,) = eventually(lambda: target.op("approval.list")["approvals"])
    answer = {"approval_id": waiting["approval_id"], "allow": True}

    assert bobs("approval.list")["approvals"] == []
    assert bobs("approval.list", user="alice")["code"] == "forbidden"
    assert bobs("approval.answer", **answer)["code"] == "not_found"
    assert bobs("turn.cancel", turn_id=waiting["turn_id"])["turn_ids"] == []
    assert bobs("turn.cancel", turn_id=waiting["turn_id"], user="alice")["code"] == "forbidden"

    assert waiting["approval_id"] in system.run("zino-cli approvals --user alice").stdout
    op(system, "root", "approval.answer", **answer)
    assert (client.communicate()[0], system.model.last_result) == ("Done.\n", "The page.")
    records = target.op("audit.list", turn_id=waiting["turn_id"])["records"]
    assert [record["approver"] for record in records if record["action"] == "host"] == ["root"]
    assert bobs("audit.list", turn_id=waiting["turn_id"])["records"] == []
    assert bobs("turn.run", message="Go.", request_id="same")["turn_id"] != waiting["turn_id"]


def test_a_shared_channel_is_one_for_its_group_and_not_for_others(system, target):
    target.turn(bash("touch logbook"), "The course is north.", channel_id="bridge")
    for user, is_member in (("carol", True), ("bob", False)):
        told = target.turn(bash("ls"), op=partial(op, system, user), channel_id="bridge")
        assert ("north" in told, system.model.last_result == "logbook") == (is_member, is_member)
        listed = op(system, user, "channel.list")["channels"]
        shared = [entry["shared_with"] for entry in listed if entry["channel_id"] == "bridge"]
        assert shared == ["crew" if is_member else None]


def test_a_member_can_see_and_remove_a_shared_channels_notes(system, target):
    here = {"channel_id": "bridge"}
    target.turn(call("note", text="Steer south."), **here)
    assert target.neighbours_op("note.list", **here)["notes"] == []
    assert op(system, "carol", "note.list", **here)["notes"] == ["Steer south."]
    assert op(system, "carol", "note.remove", text="Steer south.", **here)["notes"] == []
