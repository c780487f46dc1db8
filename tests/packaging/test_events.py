"""systemd's events: failed units, timers and paths, and the journal in a pipe."""

import json

import pytest

from support.mail import MailServer
from support.model import bash, call, text_of
from support.zino import eventually

FOUND = "Likely cause: the plum store is missing.\nFix: mkdir /srv/plums"
ON_FAILURE = "[Unit]\nOnFailure=zino-diagnose@%n.service\n"
UNITS = "/etc/systemd/system"
FAILING = """[Service]
Type=oneshot
ExecStart=/bin/sh -c 'echo cannot open the plum store; sleep 0.2; exit 3'
"""


@pytest.fixture
def host(own_zino):
    """Every service has OnFailure=, and alice alone may read the journal."""
    own_zino.run("systemd-sysusers -", stdin="m alice adm\n")
    own_zino.write(f"{UNITS}/service.d/diagnose.conf", ON_FAILURE)
    own_zino.write(f"{UNITS}/orchard@.service", FAILING)
    own_zino.run("systemctl daemon-reload")
    return own_zino


def fail(host, unit):
    assert host.run(f"systemctl start {unit}", check=False).returncode
    settle(host)


def settle(host):
    eventually(lambda: "zino-" not in host.run("systemctl list-jobs").stdout)


def logged(host, text, program="zino-diagnose"):
    """The first line of that program's to hold the text, once the journal has it."""

    def find():
        return next((e for e in host.journal(f"-t {program}") if text in e["MESSAGE"]), None)

    return eventually(find)


def test_a_failed_unit_is_diagnosed_and_an_administrator_picks_it_up(host):
    unit = "orchard@old-plums.service"
    host.model.script(call("unit_status", unit=unit), call("journal", unit=unit), FOUND)
    fail(host, unit)
    told = "".join(map(text_of, host.model.messages))
    assert "ExecMainStatus=3" in told and "cannot open the plum store" in told
    assert "systemd reported: result exit-code, end exited, status 3." in told
    account = host.run("id -u zino-diagnose").stdout
    assert logged(host, "Fix: mkdir /srv/plums")["_UID"] == account != "0"
    assert (
        "mkdir /srv/plums" in host.run(f"zino-cli history diagnose-{unit}", "zino-diagnose").stdout
    )

    assert host.cli(f"diagnose --show {unit}")["text"] == FOUND
    host.model.script("Run that command.")
    assert host.cli(f"diagnose --pick-up {unit} -n")["full_text"] == "Run that command."
    assert FOUND in text_of(host.model.messages[-1])
    (channel,) = host.cli("channels")["channels"]
    assert channel["channel_id"] == f"diagnose-{unit}" and channel["marked"]

    asked = len(host.model.requests)
    for words in ("--list", f"--show {unit}", f"--pick-up {unit}", unit):
        refused = host.run(f"zino-cli diagnose -n {words}", "bob", check=False)
        assert refused.returncode == 4 and "mkdir" not in refused.stdout + refused.stderr
    assert host.run("touch /var/lib/zino-diagnose/9.json", "alice", check=False).returncode
    assert len(host.model.requests) == asked


def test_diagnoses_are_limited_and_never_set_off_another(host):
    limits = '[Service]\nEnvironment="LIMITS=--per-hour=2"\n'
    host.write(f"{UNITS}/zino-diagnose@.service.d/limits.conf", limits)
    host.run("systemctl daemon-reload")
    # The model's "OK." is no diagnosis, so each of these ends in an error.
    for name in "aabc":
        fail(host, f"orchard@{name}.service")
    logged(host, "orchard@a.service is not diagnosed: its last diagnosis")
    logged(host, "orchard@c.service is not diagnosed: the limit of 2 an hour")
    assert len(host.model.requests) == len(host.cli("diagnose")["diagnoses"]) == 2
    assert "Failed with result" not in host.log()

    # systemd drops a template's OnFailure= to itself, but another handler could lead back here.
    host.run("systemctl start zino-diagnose@zino-diagnose@d.service.service.service")
    logged(host, "zino-diagnose@d.service.service is not diagnosed: a diagnosis depends on it")
    assert len(host.model.requests) == 2


def test_a_timer_and_a_path_start_a_job_whose_report_is_mailed(own_zino):
    zino = own_zino
    with zino.in_network(MailServer) as server:
        rules = [{"action": "allow", "mail": ["ops@example.test"]}]
        zino.configure(tools={"smtp": server.settings}, policy={"rules": rules})
        job = {"owner": "alice", "message": "Count the plums.", "mail_to": ["ops@example.test"]}
        zino.write("/etc/zino/jobs/count-plums.yaml", json.dumps(job))
        zino.run("zino-cli config reload")
        target = "Unit=zino-job@count-plums.service\n"
        zino.write(f"{UNITS}/plums.timer", f"[Timer]\nOnActiveSec=1ms\nAccuracySec=1ms\n{target}")
        zino.write(f"{UNITS}/plums.path", f"[Path]\nPathChanged=/tmp/plums\n{target}")
        zino.model.script("Seven.", "Eight.")

        zino.run("systemctl daemon-reload; systemctl start plums.timer")
        eventually(lambda: server.received)
        settle(zino)
        zino.run("systemctl start plums.path; mkdir /tmp/plums")
        eventually(lambda: len(server.received) == 2)
        settle(zino)
    first, second = (envelope.message for envelope in server.received)
    assert "Seven." in first.get_content() and "Eight." in second.get_content()
    assert first["X-ZINO-User"] == "alice"
    assert zino.units("failed") == set()

    assert zino.run("systemctl start zino-job@no-such.service", check=False).returncode
    assert logged(zino, "no-such", "zino-job")["_UID"] == zino.run("id -u zino-job").stdout


def test_the_journal_is_piped_in_and_the_model_says_what_matters(host):
    ask = "journalctl -b -t orchard | zino-cli -c logs 'What matters here?'"
    host.run("echo the plum disk is failing | systemd-cat -t orchard -p err")
    logged(host, "plum disk", "orchard")
    host.model.script("The disk.")
    assert host.run(ask, "alice").stdout == "The disk."
    asked = text_of(host.model.messages[-1])
    assert "What matters here?" in asked and "the plum disk is failing" in asked

    # Too long for the message, so the model searches it in the sandbox.
    host.run("(seq 400; echo the pear disk too; seq 400; echo end) | systemd-cat -t orchard")
    logged(host, "end", "orchard")
    host.model.script(bash("grep -h 'pear disk' attachments/*"), "Both disks.")
    assert host.run(ask, "alice").stdout == "Both disks."
    assert host.model.last_result.endswith("the pear disk too")


@pytest.mark.parametrize("name", ["job", "diagnose"])
def test_the_units_are_hardened(zino, name):
    zino.run(f"systemd-analyze security --threshold=10 zino-{name}@x.service")
    assert zino.show(f"zino-{name}@x.service", "User") == f"zino-{name}"
