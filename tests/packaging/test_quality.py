"""What Debian's and systemd's own tools make of the packages."""

import re
import subprocess

import pytest

from harness.system import SERVICES

MAX_EXPOSURE = {
    "agr": 0.8,
    "sys": 0.8,
    "ctx": 0.8,
    "mem": 0.8,
    "daemon": 1.5,
    "rtr": 1.5,
    "exc": 3.2,
}


def test_lintian_has_no_error_or_warning(repositories):
    debs = sorted(repositories["zino"].glob("*.deb"))
    assert debs
    command = ["lintian", "--allow-root", "--fail-on=error,warning", *debs]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("name", ["daemon", *SERVICES])
def test_a_unit_is_hardened(zino, name):
    report = zino.run(f"systemd-analyze security --offline=true zino-{name}.service").stdout
    assert float(re.search(r"Overall exposure level .*: ([\d.]+)", report)[1]) <= MAX_EXPOSURE[name]


def test_systemd_understands_every_line_of_the_units(zino):
    done = zino.run("systemd-analyze verify --man=no /lib/systemd/system/zino*.*")
    assert done.stdout + done.stderr == ""


def test_every_program_has_a_man_page_and_zino_cli_completes(zino):
    pages = [f"man8/zino-{name}.8" for name in ["daemon", *SERVICES]]
    for page in [*pages, "man1/zino-cli.1", "man5/zino.yaml.5"]:
        zino.run(f"ls /usr/share/man/{page}.gz")
    zino.run("bash -c '. /usr/share/bash-completion/completions/zino-cli; complete -p zino-cli'")
