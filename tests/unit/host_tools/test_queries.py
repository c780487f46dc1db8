"""The read-only host tools, on folders that stand in for /etc and /var/log."""

import gzip
import os
import re
import socket
import subprocess

import pytest

from zino_common.errors import ZinoError
from zino_host_tools import disk, reading, secrets, tools
from zino_host_tools.query import Scope

KEY = "-----BEGIN EC PRIVATE KEY-----\nplum\n-----END EC PRIVATE KEY-----\n"


def look(tool, scope=None, **arguments):
    return tools.plan(tool, arguments).run(scope or Scope())


def read(path, scope=None, **arguments):
    return look("host_read", scope, path=str(path), **arguments)


@pytest.mark.parametrize(
    "name",
    [
        *("shadow", "shadow-", "gshadow.bak", "ssh/ssh_host_rsa_key.old", "zino/secrets/rtr/a"),
        *("wireguard/wg0.conf", "wireguard.bak/a", "mysql/debian.cnf~", "app/.env.production"),
        *("a.key.dpkg-old", ".a.key.swp", "privkey12.pem"),
        *("tailscaled.state", "backups/shop.sql.gz", "appendonly.aof"),
    ],
)
def test_a_secret_file_is_held_back_by_name_unless_approved(etc, name):
    file = etc / name
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text("plum\n")
    (etc / "innocent").symlink_to(file)
    for path in (file, etc / "innocent"):
        with pytest.raises(ZinoError, match="held back"):
            read(path)
    yes = Scope(approve=lambda path, why: path == str(file))
    assert read(etc, yes, pattern="plum").startswith("No matches.\n[1 held back")
    assert read(file, yes) == "plum"


@pytest.mark.parametrize(
    "data", [KEY.encode(), KEY.encode("utf-16"), gzip.compress(KEY.encode(), mtime=0)]
)
def test_a_key_is_held_back_by_content(etc, data):
    (etc / "notes").write_bytes(data)
    with pytest.raises(ZinoError, match="held back"):
        read(etc / "notes", offset=2, lines=1)


def test_usual_settings_are_not_secret():
    for name in ("passwd", "ssh/sshd_config", "ssh/ssh_host_rsa_key.pub", "pam.d/common-password"):
        assert secrets.held_back(f"/etc/{name}") is None
    for path in ("/usr/share/app/schema.sql", "/opt/db.dump.sh", "/srv/sess_handler.php"):
        assert secrets.held_back(path) is None
    text = "passwd: files\nPasswordAuthentication no\nproxy_pass http://a:80/;\nFailed password for"
    assert secrets.masked(text) == text


def test_a_search_cannot_guess_a_masked_value(etc):
    (etc / "app.conf").write_text("db_password = 'ripe plum'\nurl: pg://me:plum@db/x\n")
    assert "plum" not in read(etc / "app.conf")
    assert read(etc, pattern="plum") == "No matches."


@pytest.mark.parametrize(
    "line", ["mysql -pplum", "a --db-password plum", "a --token=plum", "curl -u me:plum"]
)
def test_a_command_line_is_masked(line):
    assert "plum" not in secrets.masked_command(line.split())


def test_links_are_judged_by_where_they_lead_and_no_fifo_is_opened(etc):
    (etc / "available").write_bytes(b"\xef\xbb\xbflisten 80;\r\n")
    (etc / "enabled").symlink_to("available")
    (etc.parent / "diary").write_text("listen\n")
    (etc / "out").symlink_to("../diary")
    os.mkfifo(etc / "pipe")
    assert read(etc / "enabled") == "listen 80;"
    assert "enabled -> available" in read(etc)
    for name, why in (("out", "leads to"), ("../diary", "nothing in /tmp"), ("pipe", "regular")):
        with pytest.raises(ZinoError, match=why):
            read(etc / name)
    found = read(etc, pattern=r"LISTEN( \d+)?").splitlines()
    assert found[0] == f"{etc}/available:1: listen 80;" and "1 unreadable" in found[1]
    assert read(etc, Scope([f"{etc}/available"]), pattern="listen").startswith("No matches.")
    with pytest.raises(ZinoError, match="grep"):
        read(etc, pattern="(")


def test_a_log_is_read_from_its_end_even_if_packed(etc):
    logs = etc.parent / "log"
    (logs / "a.log").write_text("x\ny")
    (logs / "a.log.2.gz").write_bytes(gzip.compress(b"one\ntwo\nthree\n"))
    assert read(logs / "a.log.2.gz", lines=1).startswith("three\n[lines 3 to 3 of 3")
    assert read(logs, pattern="^two") == f"{logs}/a.log.2.gz:2: two"


@pytest.mark.parametrize("zeros", [10, 1500, 9000])
def test_a_log_that_was_truncated_as_it_was_written_loses_no_line(etc, monkeypatch, zeros):
    monkeypatch.setattr(reading, "FILE_BYTES", 2000)
    (etc / "cut.log").write_bytes(b"\0" * zeros + b"one\ntwo\n")
    assert read(etc / "cut.log").startswith("one\ntwo")


def test_a_sessions_name_is_its_cookie_and_is_not_shown(etc):
    (etc / f"sess_{'plum' * 7}").write_text("user|ann\n")
    for said in (read(etc), read(etc, pattern="ann"), look("disk_use", path=str(etc))):
        assert "sess_[held back]" in said and "plum" not in said


def test_an_archive_is_not_read_though_its_end_is_text(etc, monkeypatch):
    monkeypatch.setattr(reading, "FILE_BYTES", 2000)
    data = b"home/bob/diary".ljust(512, b"\0") + b"plum\n" * 1000
    (etc / "homes.tar").write_bytes(data)
    (etc / "homes.tar.gz").write_bytes(gzip.compress(data))
    (etc / "cut.log").write_bytes(b"\0" * 2000 + b"plum\n" * 1000)
    for name in ("homes.tar", "homes.tar.gz"):
        with pytest.raises(ZinoError, match="not text"):
            read(etc / name)
    assert read(etc / "cut.log").startswith("plum")


def test_a_certificate_shows_its_expiry_but_not_the_key_beside_it(etc):
    command = "openssl req -x509 -newkey ed25519 -nodes -keyout - -days 5 -subj /CN=a.test"
    (etc / "both.pem").write_bytes(subprocess.check_output(command.split()))
    said = look("host_status", show="certificates")
    assert f"(4 days left) {etc}/both.pem" in said and "a.test" in said and "KEY" not in said


def test_the_largest_file_is_found_and_counted_once(tmp_path, monkeypatch):
    (tmp_path / "a/b").mkdir(parents=True)
    (tmp_path / "a/b/big").write_bytes(os.urandom(3 << 20))
    os.link(tmp_path / "a/b/big", tmp_path / "a/b/same")
    said = look("disk_use", path=str(tmp_path))
    assert "holds 3 MiB" in said and f"Largest folders:\n{tmp_path}/a/b 3 MiB" in said
    assert "MiB that" not in look("disk_use", Scope([f"{tmp_path}/a"]), path=str(tmp_path))
    monkeypatch.setattr(disk, "SECONDS", -1)
    assert "Out of time" in look("disk_use", path=str(tmp_path))


def test_ports_processes_memory_and_mounts_are_this_machines():
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = f"tcp 127.0.0.1:{server.getsockname()[1]} "
        lines = look("host_status", show="ports").splitlines()
    assert any(line.startswith(port) and f"pid {os.getpid()}" in line for line in lines)
    assert len(look("host_status", show="processes").splitlines()) > 1
    assert "in total" in look("host_status", show="memory")
    assert f"Kernel: Linux {os.uname().release}," in look("host_status", show="system")
    assert re.search(r"(?m)^/ has .* free, and is \d+% full", look("host_status", show="disks"))
    assert "\n/ " in "\n" + look("host_status", show="mounts")
