"""The view behind the standard watch. Real units are in the guests' tests."""

import os
import subprocess

import pytest

from zino_common.errors import ZinoError
from zino_host_tools import mounts, problems, tools
from zino_host_tools.query import Scope


def look(name, **more):
    arguments = {"show": "problems", "name": name, **more}
    return tools.plan("host_status", arguments, confined=True).run(Scope(confined=True))


def issue(path, days, *options):
    command = f"openssl req -x509 -newkey ed25519 -nodes -days {days} -subj /CN=a.test"
    words = [*command.split(), *options, "-out", path, "-keyout", os.devnull]
    subprocess.run(words, check=True, capture_output=True)


def test_only_the_machines_own_certificates_near_their_end_are_problems(etc):
    for name in ("ssl-cert-snakeoil.pem", "chain.pem", "first", "second"):
        issue(etc / name, 3)
    (etc / "bundle.crt").write_text((etc / "first").read_text() + (etc / "second").read_text())
    issue(etc / "site.crt", 21, "-addext", "subjectAltName=DNS:a.test")
    assert look("certificates") == ""
    said = f"The certificate {etc}/site.crt has 20 days left [a.test]"
    assert look("certificates", days="30") == said
    assert look("certificates", days="30", ignore="*/site.crt") == ""


def test_a_disk_is_a_problem_from_its_threshold_on():
    assert "/ is " in look("disks", percent="1")
    assert look("disks", percent="1", ignore="/*") == ""
    with pytest.raises(ZinoError, match="percent must be from 1 to 100"):
        look("disks", percent="101")


def test_a_disk_is_read_only_by_mishap_only_if_fstab_wants_it_writable(tmp_path, monkeypatch):
    monkeypatch.setattr(problems, "FSTAB", tmp_path / "fstab")
    monkeypatch.setattr(mounts, "frozen", lambda: {"/"})
    (tmp_path / "fstab").write_text("\ufeff# a / ext4 rw\r\nUUID=1\t/  ext4 errors=remount-ro\r\n")
    assert look("disks", ignore="/?*") == "/ has become read-only"
    (tmp_path / "fstab").write_text("UUID=1 / ext4 ro 0 1\r\nUUID=2 /home/x ext4\r\n")
    assert look("disks", percent="100") == "/home/x can't be checked without root's rights"


def test_only_security_upgrades_count_and_old_lists_are_named(program, tmp_path, monkeypatch):
    monkeypatch.setattr(problems, "APT_LISTS", tmp_path)
    lines = [
        "Inst jq [1.6-2] (1.6-3 Debian:12.9/stable, Debian-Security:12/stable-security [all])",
        "Inst modsecurity-crs [3.3-1] (3.3-2 Debian:12.9/stable [all])",
    ]
    program("apt-get", "".join(f"echo '{line}'\n" for line in lines))
    assert "apt's lists are old or missing" in look("upgrades")
    (tmp_path / "a_InRelease").touch()
    assert look("upgrades") == "Security upgrades are waiting: 1 [jq]"
    assert look("upgrades", ignore="jq") == ""


@pytest.mark.parametrize(
    ("facts", "said"),
    [
        ("ActiveState=activating ExecMainCode=0", "a.service has not settled"),
        ("ActiveState=inactive ExecMainCode=0", "a.service is not running"),
        ("ActiveState=inactive ExecMainCode=1", ""),
    ],
)
def test_a_timers_unit_works_only_once_a_run_has_ended_well(program, facts, said):
    program("systemctl", f"printf '%s\\n' Id=a.service Type=oneshot ExecMainStatus=0 {facts}")
    assert look("", unit="a.service") == said


def test_a_probe_that_cannot_look_says_so(program, etc):
    with pytest.raises(ZinoError, match="systemctl"):
        look("units")
    assert "The units can't be checked [cannot run systemctl" in look("")
