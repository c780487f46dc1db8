"""Backup and restore, with the services' own accounts."""

from harness.system import KEY
from support.model import bash


def test_a_backup_of_a_running_zino_comes_back_with_its_owners_and_keys(own_zino):
    zino = own_zino
    zino.run_tool(bash("echo fig > a; ln -s /etc/shadow out"))
    assert zino.run("zino-cli backup /tmp/b", "alice", check=False).returncode == 4
    with zino.turn_in_flight():
        zino.run("zino-cli backup /root/zino.tar.gz")
    zino.cli("channels delete main")
    zino.run("rm /etc/zino/secrets/rtr/*")

    zino.run("zino-cli restore /root/zino.tar.gz")
    for name in ("daemon", "mem", "exc"):
        assert not zino.run(f"find /var/lib/zino/{name} ! -user zino-{name}").stdout
    assert zino.run("stat -c %U /etc/shadow").stdout == "root"
    assert zino.run("cat /etc/zino/secrets/rtr/*").stdout == KEY
    assert len(zino.cli("history main")["turns"]) == 1
    assert zino.cli("files list main")["files"][0]["path"] == "a"
    assert zino.ask()["stored"]
    zino.run("zino-cli audit verify")
