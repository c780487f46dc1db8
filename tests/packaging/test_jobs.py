"""Jobs under the installed packages, with Debian's own croniter."""

from support.model import text_of
from support.zino import eventually


def test_a_watch_job_calls_the_model_only_on_a_change(own_zino):
    zino = own_zino

    def outcomes():
        return [run["outcome"] for run in zino.cli("jobs runs watch --limit 1000")["runs"]]

    check = "--check 'cat status.txt 2>/dev/null || true'"
    zino.cli(f"jobs add watch --every 1s {check} 'What changed?'")
    eventually(lambda: outcomes().count("quiet") >= 2)
    assert zino.model.requests == []

    zino.model.script("The disk is full.")
    zino.run("echo disk-full >/home/alice/status.txt", "alice")
    zino.cli("files put job-watch status.txt /home/alice/status.txt")
    eventually(lambda: "ok" in (seen := outcomes()) and "quiet" in seen[seen.index("ok") :])
    assert len(zino.model.requests) == 1
    assert "disk-full" in text_of(zino.model.messages[-1])
    assert "The disk is full." in zino.run("zino-cli history job-watch", "alice").stdout
    eventually(lambda: "The disk is full." in zino.run("journalctl ZINO_JOB=watch").stdout)


def test_a_files_job_runs_as_its_owner_and_is_hidden_from_others(own_zino):
    zino = own_zino
    job = "owner: alice\nmessage: Report.\ncron: 0 0 1 1 *\ntimezone: UTC\n"
    zino.write("/etc/zino/jobs/yearly.yaml", job)
    zino.run("systemctl reload zino-daemon")
    assert zino.cli("jobs show yearly")["next_due"]
    assert zino.cli("jobs list", "bob")["jobs"] == []
    assert zino.cli("jobs run alice:yearly", "bob", check=False)["code"] == "not_found"

    zino.model.script("For alice alone.")
    zino.run("systemctl start zino-job@yearly.service")
    assert "For alice alone." in zino.run("zino-cli history job-yearly", "alice").stdout
    assert "alice alone" not in zino.run("journalctl --unit=zino-job@yearly.service").stdout


def test_the_standard_watch_sees_the_host_from_zino_excs_account(own_zino):
    zino = own_zino

    def told():
        run = zino.cli("jobs run watch", check=False)
        return run["text"].partition("\n\n")[0].splitlines()

    zino.run("install -d -m 700 /etc/letsencrypt/live")
    zino.run("mkdir /srv/data; mount -t tmpfs none /srv/data")
    zino.write("/etc/fstab", "none /srv/data tmpfs defaults 0 0\n")
    for name, more in {"shop": "", "till": "", "loop": "Restart=always\nRestartSec=1h\n"}.items():
        start = "ExecStart=sh -c 'test -e /srv/mended && sleep 1000'\n"
        zino.write(f"/etc/systemd/system/{name}.service", f"[Service]\n{start}{more}")
    zino.run("systemctl daemon-reload; systemctl reset-failed")
    done = zino.run("zino-cli alerts on --every 1h --percent 100", "alice")
    assert "/etc/letsencrypt/live can't be checked without root's rights" in done.stdout
    assert "the group adm" in done.stderr
    assert (told(), zino.model.requests) == ([], [])

    zino.run("systemctl start shop till loop; mount -o remount,ro /srv/data")
    eventually(lambda: zino.show("loop", "SubState") == "auto-restart")
    eventually(lambda: {zino.show(each, "ActiveState") for each in ("shop", "till")} == {"failed"})
    assert sorted(line.partition(" [")[0] for line in told()) == [
        "/srv/data has become read-only",
        *(f"{name}.service has failed" for name in ("loop", "shop", "till")),
    ]
    assert told() == []
    zino.run("touch /srv/mended; systemctl start shop; systemctl reset-failed till")
    assert told() == [
        "shop.service works again",
        "till.service no longer fails, but is not running",
    ]
    assert len(zino.model.requests) == 1
