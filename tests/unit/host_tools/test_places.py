"""Where the tools may read."""

import os
import pwd

import pytest

from zino_common.errors import ZinoError
from zino_host_tools import mounts, tools
from zino_host_tools.places import Places
from zino_host_tools.query import Scope


def closed(path, *, confined=False):
    return Places(confined=confined, caller=0).closed(path)


def read(path, scope=None, **arguments):
    return tools.plan("host_read", {"path": str(path), **arguments}).run(scope or Scope())


@pytest.mark.parametrize(
    "path",
    [
        *("/data/app/config.yaml", "/mnt/disk/www/index.html"),
        *("/usr/local/bin", "/lib/systemd/system", "/var/www/html", "/opt/a", "/srv/a", "/run/a"),
        *("/proc/mdstat", "/proc/sys/vm/swappiness", "/proc/1/limits", "/sys/class/net"),
        *("/var/spool/cron/crontabs/root", "/var/spool/postfix/etc/hosts", "/var/mail"),
        *("/var/lib/zinopolis", "/etc/zino/zino.yaml"),
    ],
)
def test_what_administrators_read_is_open(path):
    assert closed(path) is None


@pytest.mark.parametrize(
    "path",
    [
        *("/mnt/old/home/ann/diary", "/backup/root/.profile", "/media/ann/stick/a"),
        *("/home/a/notes", "/root/a", "/run/user/1000/a", "/tmp/a", "/var/tmp/a", "/dev/sda"),
        *("/var/lib/zino/exc/a", "/var/lib/zino-plans/a", "/etc/zino/secrets/rtr/a", "/run/zino"),
        *("/var/mail/bob", "/var/spool/cron/crontabs/bob", "/var/spool/postfix/deferred/1"),
        *("/srv/a/Maildir/cur/1", "/var/lib/postgresql/.psql_history", "/run/credentials/a/b"),
        *("/proc/1/environ", "/proc/1/mem", "/proc/1/cmdline", "/proc/1/root/etc/hosts"),
        *("/proc/1/fd/0", "/proc/kcore", "/proc/kmsg", "/proc", "/sys/firmware/efi", "/"),
        *("/var/lib/docker/containers/a/config.v2.json", "/var/lib/systemd/coredump/a"),
        *("/var/log/sudo-io/00/00/01/ttyin", "/etc/skel/.bash_history"),
    ],
)
def test_what_is_private_is_closed(path):
    assert closed(path)
    for spelling in (path, f"/{path}", f"/usr/..{path}"):
        with pytest.raises(ZinoError, match="is not read"):
            read(spelling)


def test_a_home_is_closed_wherever_it_is_and_however_it_is_reached(etc, monkeypatch):
    srv = etc.parent / "srv"
    for name in ("carol", "www"):
        (srv / name).mkdir()
        (srv / name / "page").write_text("plum\n")
    (srv / "www/link").symlink_to("../carol/page")
    people = [("carol", 1500, srv / "carol"), ("www-data", 33, srv / "www"), ("dave", 1501, "/")]
    listed = [pwd.struct_passwd((n, "x", uid, uid, "", str(home), "")) for n, uid, home in people]
    monkeypatch.setattr(pwd, "getpwall", lambda: listed)
    for path in ("carol", "carol/page", "www/link"):
        with pytest.raises(ZinoError, match="home folder"):
            read(srv / path)
    assert read(srv, pattern="plum") == f"{srv}/www/page:1: plum"
    assert read(srv / "carol/page", permissions=True).endswith("as it is in a home folder.")
    (srv / "carol/.ssh").mkdir(0o700)
    keys = read(srv / "carol/.ssh/authorized_keys", permissions=True).splitlines()
    assert keys[-2].startswith("drwx------") and keys[-1].endswith("No such file or directory.")
    assert "home folder" in read(srv / "carol/.ssh/id_rsa", permissions=True)


def test_a_search_enters_no_network_file_system_unless_it_starts_there(etc, monkeypatch):
    (etc / "nas").mkdir()
    (etc / "nas/page").write_text("plum\n")
    table = [mounts.Mount("nas:/", f"{etc}/nas", "nfs4", "rw")]
    monkeypatch.setattr(mounts, "table", lambda *_: table)
    left_out = f"[1 network file systems not entered, such as {etc}/nas]"
    assert read(etc, pattern="plum") == f"No matches.\n{left_out}"
    assert read(etc / "nas", pattern="plum") == f"{etc}/nas/page:1: plum"


@pytest.mark.parametrize("end", ["", "/conf", "/*", "/**/conf"])
def test_a_rule_that_names_a_link_holds_for_where_that_leads(etc, end):
    app = etc.parent / "srv/app[1]"
    app.mkdir()
    (app / "conf").write_text("plum\n")
    (etc / "app").symlink_to(app)
    scope = Scope([f"{etc}/app{end}"])
    with pytest.raises(ZinoError, match="by another name"):
        read(app / "conf", scope)
    assert read(app.parent, scope, pattern="plum") == "No matches."
    # By this name the policy has been asked, and may have put it to the user.
    assert read(etc / "app/conf", scope) == "plum"


def test_the_kernels_files_are_read_though_they_have_no_size():
    assert os.uname().release in read("/proc/version")
    assert read("/proc/sys/kernel/ostype") == "Linux"


def test_exc_reads_nothing_that_is_its_own_view():
    for path in ("/proc/mounts", "/proc/self/limits", "/proc/sys/kernel/hostname"):
        assert closed(path, confined=True) and not closed(path)
    assert not closed("/proc/meminfo", confined=True) and not closed("/usr/bin", confined=True)
