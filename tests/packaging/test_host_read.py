"""The read-only host tools: with the caller's rights at zino-cli, and exc's without it."""

from harness.session import Session
from support.model import call

KEY = "-----BEGIN PRIVATE KEY-----\nripe-plum\n-----END PRIVATE KEY-----\n"


def unattended(zino, block, user="alice"):
    """As a job's turn is: no client lends it anything."""
    zino.model.script(block, "Done.")
    turn_id = zino.run("zino-cli -n --detach Look.", user).stdout.strip()
    zino.run(f"zino-cli wait {turn_id}", user)
    return zino.model.last_result


def test_a_large_file_is_found_on_the_hosts_disk_with_no_prompt(own_zino):
    own_zino.run("mkdir -p /srv/films && head -c 200M /dev/zero >/srv/films/big.bin && sync")
    said = own_zino.run_tool(call("disk_use"))
    assert "/srv/films/big.bin 200 MiB" in said and "could not be read" in said


def test_a_secret_file_is_held_back_even_from_root(own_zino):
    own_zino.write("/etc/orchard/notes", KEY)
    for path in ("/etc/shadow", "/etc/orchard/notes"):
        assert "held back" in own_zino.run_tool(call("host_read", path=path), user="root")
    found = own_zino.run_tool(call("host_read", path="/etc", pattern="ripe-pl.m"), user="root")
    assert found.startswith("No matches.")
    assert "held back" in unattended(own_zino, call("host_read", path="/etc/orchard/notes"), "root")
    assert "Permission denied" in own_zino.run_tool(call("host_read", path="/etc/shadow"))


def test_only_a_yes_at_the_terminal_releases_a_secret_file(own_zino):
    own_zino.write("/etc/orchard/notes", KEY)
    for reply in ("n", "y"):
        own_zino.model.script(call("host_read", path="/etc/orchard/notes"), "Done.")
        assert Session(own_zino, "zino-cli Look.").answer(reply).status() == 0
        assert ("ripe-plum" in own_zino.model.last_result) == (reply == "y")


def test_an_unattended_turn_gets_what_exc_can_truly_see(zino):
    assert "% full" in unattended(zino, call("disk_use"))
    assert "in total" in unattended(zino, call("host_status", show="memory"))
    assert "only a turn" in unattended(zino, call("host_status", show="processes"))
    assert "zino-exc.socket" in unattended(zino, call("unit_status", unit="zino-*"))
    search = call("host_read", path="/etc/passwd", pattern="^alice")
    assert "alice:x:" in unattended(zino, search, "root")
    assert "no tool named" in unattended(zino, search, "bob")
    assert "no tool named" in unattended(zino, call("journal"), "bob")
    assert "zino-daemon" in unattended(zino, call("journal", unit="zino-daemon"), "root")


def test_the_policy_turns_it_all_off(own_zino):
    own_zino.write("/etc/zino/conf.d/90-test.yaml", "policy:\n  host: off\n")
    own_zino.run("systemctl reload zino-daemon")
    own_zino.model.script(call("disk_use"), "Done.")
    own_zino.ask()
    assert "no tool named" in own_zino.model.last_result
    assert "no tool named" in unattended(own_zino, call("unit_status"))
