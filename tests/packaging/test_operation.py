"""systemctl and journalctl work as on any system service."""

import pytest

from harness.system import KEY, SERVICES
from support.model import bash
from support.zino import eventually

EVERY = ["daemon", *SERVICES]


def assert_all_services_work(zino):
    zino.ask("The word is fig.", channel="whole")
    assert zino.run_tool(bash("uname -n"), channel="whole") == "sandbox"
    assert "fig" in str(zino.model.messages)
    assert set(zino.states().values()) == {"running"}


def test_a_reload_applies_the_files_and_drops_no_turn(own_zino):
    zino = own_zino
    with zino.turn_in_flight():
        zino.configure(models={"default": {"model": "another"}})
        zino.run("systemctl reload zino-daemon")
        zino.ask()
        assert zino.model.requests[-1]["model"] == "another"


def test_a_mistake_is_refused_by_a_reload_and_does_not_loop_at_a_start(own_zino):
    zino = own_zino
    with zino.turn_in_flight():
        zino.configure(models={"default": {"model": "another"}}, idle_secnds=1)
        assert zino.run("systemctl reload zino-daemon", check=False).returncode == 1
        eventually(lambda: "90-test.yaml" in zino.log() and "idle_secnds" in zino.log())
        zino.ask()
        assert zino.model.requests[-1]["model"] == "scripted"

    assert zino.run("systemctl restart zino-daemon", check=False).returncode == 1
    # A unit that is to be restarted is `activating` instead.
    assert zino.show("zino-daemon", "ActiveState") == "failed"
    assert zino.show("zino-daemon", "ExecMainStatus") == "78"
    assert zino.run("zino-cli Hello.", "alice", check=False).returncode == 69

    zino.configure()
    zino.run("systemctl restart zino-daemon")
    assert zino.ask()["full_text"] == "OK."


@pytest.mark.parametrize("how", ["restart", "kill --signal=KILL"])
def test_each_service_comes_back(own_zino, how):
    zino = own_zino
    assert_all_services_work(zino)
    for name in EVERY:
        old = zino.pid(name)
        zino.run(f"systemctl {how} zino-{name}.service")
        eventually(lambda name=name, old=old: zino.pid(name) != old)
        assert_all_services_work(zino)
    assert zino.units("failed") == set()


def test_the_target_stops_and_starts_everything(own_zino):
    zino = own_zino
    assert_all_services_work(zino)
    zino.run("systemctl stop zino.target")
    eventually(lambda: not zino.units("active,deactivating"))
    assert zino.run("zino-cli Hello.", "alice", check=False).returncode == 69
    zino.run("systemctl start zino.target")
    assert_all_services_work(zino)
    zino.run("systemctl restart zino.target")
    assert_all_services_work(zino)
    assert zino.units("failed") == set()


def test_idle_services_exit_and_wake_when_needed(own_zino):
    zino = own_zino
    zino.configure(idle_seconds=1)
    zino.run("systemctl reload zino-daemon")
    daemon = zino.pid("daemon")
    zino.run_tool(bash("echo kept >note"))
    eventually(lambda: zino.units("running") <= {"zino-daemon.service", "zino-daemon.socket"})
    assert set(zino.states().values()) == {"idle"}
    assert not any(map(zino.pid, SERVICES)), "status woke a service"
    assert zino.units("failed") == set()

    assert zino.run_tool(bash("cat note")) == "kept"
    assert "echo kept" in str(zino.model.messages)
    assert zino.pid("daemon") == daemon


def test_each_service_feeds_its_watchdog(zino):
    assert_all_services_work(zino)

    def fed():
        return [zino.show(f"zino-{name}", "WatchdogTimestampMonotonic") for name in EVERY]

    first = fed()
    pids = list(map(zino.pid, EVERY))
    eventually(lambda: all(old != new for old, new in zip(first, fed(), strict=True)))
    assert list(map(zino.pid, EVERY)) == pids


def test_the_journal_has_fields_for_a_turn_and_none_of_its_text(zino):
    zino.model.script(bash("echo private-code | rev"), "private-answer")
    turn = zino.ask("private-message", "bob", "logged")["turn_id"]
    entries = eventually(lambda: zino.journal(f"ZINO_TURN={turn}"))
    assert {(entry["ZINO_USER"], entry["ZINO_CHANNEL"]) for entry in entries} == {("bob", "logged")}
    assert "zino-daemon.service" in {entry["_SYSTEMD_UNIT"] for entry in entries}
    assert any(entry["MESSAGE"].startswith(f"turn {turn} ended") for entry in entries)
    everything = str(zino.journal())
    for text in ("private-message", "private-code", "edoc-etavirp", "private-answer", KEY):
        assert text not in everything


def test_a_secret_takes_effect_when_it_is_set_or_removed(own_zino):
    zino = own_zino
    zino.ask()
    name = zino.run("ls /etc/zino/secrets/rtr").stdout
    zino.run(f"zino-cli secret set {name}", stdin="sk-the-next-key\n")
    zino.ask()
    assert zino.model.headers[-1]["Authorization"] == "Bearer sk-the-next-key"
    shown = zino.run("zino-cli secret list; zino-cli config show").stdout
    assert name in shown
    assert "sk-the" not in shown

    zino.run(f"zino-cli secret remove {name}")
    assert f"secret set {name}" in zino.run("zino-cli Hello.", "alice", check=False).stderr


@pytest.mark.parametrize("user", ["root", "alice"])
def test_doctor_finds_nothing_wrong_with_a_working_system(zino, user):
    checks = zino.cli("doctor", user)["checks"]
    assert {check["ok"] for check in checks} == {True}


def test_doctor_gives_the_fix_for_each_fault(own_zino):
    zino = own_zino

    def advice(user="alice"):
        failed = [c for c in zino.cli("doctor", user, check=False)["checks"] if not c["ok"]]
        assert all(check["fix"] for check in failed)
        return str(failed)

    assert "group" in advice("outsider")
    zino.run("rm /usr/bin/shellcheck")
    assert "shellcheck" in advice()
    zino.run("rm /usr/bin/bwrap")
    assert "bubblewrap" in advice()
    zino.run("systemctl stop zino-mem.socket zino-mem.service")
    assert "zino-mem" in advice()
