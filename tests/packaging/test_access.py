"""Who may use what."""

import pytest

from harness.system import KEY, SERVICES
from support.model import bash, call

ACCOUNTS = [f"zino-{name}" for name in ["daemon", *SERVICES, "model"]]
CONNECT = """
import socket, sys
for path in sys.argv[1:]:
    if socket.socket(socket.AF_UNIX).connect_ex(path) == 0:
        print(path)
"""


def test_two_users_are_told_apart(zino):
    zino.ask("The word is plum.", "alice", "same-name")
    zino.run_tool(bash("touch alices"), user="alice", channel="same-name")
    assert "plum" in str(zino.model.messages)

    assert zino.run_tool(bash("touch bobs; ls"), user="bob", channel="same-name") == "bobs"
    assert "plum" not in str(zino.model.messages)
    assert "plum" not in zino.run("zino-cli history same-name", "bob").stdout


def test_a_user_outside_the_group_is_refused_and_told_how_to_join(zino):
    refused = zino.run("zino-cli Hello.", "outsider", check=False)
    assert refused.returncode == 4
    assert "group zino" in refused.stderr
    assert zino.model.requests == []


def test_a_member_cannot_reload(zino):
    assert zino.run("zino-cli config reload", "alice", check=False).returncode == 4


def test_each_service_runs_as_its_own_account(zino):
    zino.run_tool(bash("true"))
    for name in ["daemon", *SERVICES]:
        assert zino.run(f"stat -c %U /proc/{zino.pid(name)}").stdout == f"zino-{name}"


def test_only_the_daemon_can_connect_to_a_service(zino):
    zino.run_tool(bash("true"))
    sockets = [f"/run/zino/services/{name}.sock" for name in SERVICES]
    for account in [*ACCOUNTS, "alice"]:
        reached = zino.run(f"python3 - {' '.join(sockets)}", account, stdin=CONNECT).stdout.split()
        assert reached == (sockets if account == "zino-daemon" else []), account


def test_no_service_can_pose_as_a_client(zino):
    for account in [*ACCOUNTS[1:], "alice"]:
        reached = zino.run("python3 - /run/zino/daemon.sock", account, stdin=CONNECT).stdout
        assert bool(reached) == (account == "alice"), account


def test_no_other_account_can_read_the_model_key(zino):
    zino.run_tool(bash("true"))

    def finds(places, account="root"):
        search = f"grep -rlsF -D skip --exclude-dir=whole {KEY} {places}"
        return zino.run(search, account, check=False).stdout

    everywhere = "/etc /run /tmp /var/lib/zino* /var/log /proc/[0-9]*/environ"
    assert "/etc/zino/secrets/rtr/" in finds(everywhere)
    for account in {*ACCOUNTS, "alice"} - {"zino-rtr"}:
        assert finds(everywhere, account) == "", account
    given = [n for n in ["daemon", *SERVICES] if finds(f"/proc/{zino.pid(n)}/root/run/credentials")]
    assert given == ["rtr"]


@pytest.mark.parametrize("owner", ["mem", "daemon", "exc"])
def test_no_other_account_can_read_a_services_data(zino, owner):
    zino.run_tool(bash("touch file"))
    files = zino.run(f"find /var/lib/zino/{owner} -type f").stdout
    assert files
    for account in [*ACCOUNTS, "alice"]:
        check = 'while read -r file; do if test -r "$file"; then echo "$file"; fi; done'
        readable = zino.run(check, account, stdin=files + "\n").stdout
        assert readable == (files if account == f"zino-{owner}" else ""), account


def test_a_tool_sees_nothing_of_zinos(zino):
    paths = ["/etc/zino", "/run/zino/daemon.sock", "/run/credentials", "/var/lib/zino", "/usr/bin"]
    code = f"import os\nprint(*filter(os.path.exists, {paths}))"
    assert zino.run_tool(call("python", code=code)) == "/usr/bin"
