"""Looking at real daemons, and through sudo. alice has sudo but is not in adm; bob has neither."""

import pytest
from test_host_read import unattended

from harness.session import QUESTION, Session
from support.model import call, text_of
from support.zino import eventually

PASSWORD = "plum-and-quince"
LOOK, ASKED = f"Look? {QUESTION}", "password for alice"
JOURNAL = call("journal", grep="^ripe quince")
PACKAGES = "acl apache2 e2fsprogs iproute2 nftables nginx openssh-server passwd podman sudo ufw"
FILES = r"""
mkdir -p /srv/app/data /srv/carol /opt/closed /home/bob/films; chmod 700 /opt/closed
echo 'port = 8080
db_password = ripe-plum' >/opt/closed/app.conf
echo ripe-plum | tee /opt/closed/hidden /srv/carol/diary /var/mail/bob /srv/app/bobs >/srv/app/roots
ln -s hidden /opt/closed/link; chown bob /srv/app/bobs
useradd --home /srv/carol carol
install -d -m 700 -o bob /srv/backup/bob; echo ripe-plum >/srv/backup/bob/letter
head -c 30M /dev/zero >/home/bob/films/holiday
echo ripe quince | systemd-cat; journalctl --sync
"""
RULES = """policy:
  rules:
    - {action: deny, tool: host_read, path: /opt/closed/hidden}
    - {action: deny, tool: journal, user: root}
"""
CONTROL = "Package: {}\nVersion: 1\nArchitecture: all\nMaintainer: a\nDescription: a\n{}"
UNITS = "/etc/systemd/system"


def status(show, **name):
    return call("host_status", show=show, **name)


@pytest.fixture(scope="module")
def _host(boot, installed):
    with boot(installed) as system:
        system.set_up()
        system.run("systemctl mask apache2")
        system.apt(f"install --no-install-recommends {PACKAGES}")
        system.run("chpasswd", stdin=f"alice:{PASSWORD}\nbob:{PASSWORD}\n")
        system.run("systemd-sysusers -", stdin="m alice sudo\n")
        system.write("/etc/sudoers.d/test", "Defaults !fqdn, passwd_tries=1\n")
        system.run(FILES)
        system.write("/etc/zino/conf.d/90-test.yaml", RULES)
        system.run("systemctl reload zino-daemon")
        yield system


@pytest.fixture
def host(_host):
    _host.model.reset()
    _host.run("rm -rf /run/sudo/ts")
    return _host


def told(host):
    """The results of all the turn's calls."""
    return text_of(host.model.messages[-1])


def through_sudo(host, *replies, command="zino-cli Look."):
    host.model.script(*replies, "Done.")
    session = Session(host, command).until(LOOK).type("y\n").until(ASKED).type(f"{PASSWORD}\n")
    assert session.status() == 0
    assert session.text.count(QUESTION) == session.text.count(ASKED) == 1
    assert PASSWORD not in session.text
    return told(host)


def unasked(host, *replies, user="alice", command="zino-cli Look."):
    host.model.script(*replies, "Done.")
    session = Session(host, command, user)
    assert session.status() == 0 and "[y]" not in session.text
    return told(host)


def is_looking(host):
    return host.run("grep -ls 'as_roo[t]' /proc/[0-9]*/cmdline", check=False).stdout


def test_an_ordinary_diagnosis_asks_nothing(host):
    host.write(f"{UNITS}/backup.service", "[Service]\nType=oneshot\nExecStart=sh -c 'exit 3'\n")
    for name in ("backup", "forgotten"):
        timer = "[Timer]\nUnit=backup.service\nOnActiveSec=0\nOnCalendar=daily\nAccuracySec=1ms\n"
        host.write(f"{UNITS}/{name}.timer", timer + "[Install]\nWantedBy=timers.target\n")
    host.run("systemctl daemon-reload; systemctl start backup.timer; apt-mark hold nginx")
    host.run("setfacl -m u:bob:rx /srv/app/data; rm /usr/share/nginx/html/index.html")
    eventually(lambda: host.show("backup", "Result") == "exit-code")
    said = unasked(
        host,
        status("timers") + status("ports", name="80") + status("network"),
        call("host_read", path="/srv/app") + call("packages", show="problems"),
        call("packages", name="nginx-common", show="changes") + status("dns", name="localhost"),
        status("dns", name="typed.example.org"),
        command="zino-cli Does typed.example.org resolve?",
    )
    backup = next(line for line in said.splitlines() if line.startswith("backup.timer: active"))
    assert "never" not in backup and "FAILED (exit-code, status 3)" in backup
    for expected in (
        "forgotten.timer: NOT active, disabled",
        "tcp 0.0.0.0:80 user root, unit nginx.service",
        "lo UNKNOWN 127.0.0.1/8",
        "NO default route",
        "root:root data [ACL user:bob:r-x]",
        "(on hold)",
        "missing: /usr/share/nginx/html/index.html",
        "/etc/hosts:1: 127.0.0.1 localhost",
        "typed.example.org does NOT resolve",
    ):
        assert expected in said


def test_a_name_that_the_model_made_up_takes_an_approval(host):
    said = host.run_tool(status("dns", name="ripe-plum.example.org"))
    assert "was not allowed" in said and "resolve" not in said.splitlines()[0]


def test_a_package_that_is_half_configured_or_lacks_another_is_named(host):
    host.write("/tmp/half/DEBIAN/control", CONTROL.format("half", ""))
    host.write("/tmp/half/DEBIAN/postinst", "#!/bin/sh\nexit 1\n")
    host.write("/tmp/needy/DEBIAN/control", CONTROL.format("needy", "Depends: absent\n"))
    host.run("cd /tmp; chmod -R 755 half needy; dpkg-deb -b half; dpkg-deb -b needy")
    host.run("dpkg -i /tmp/half.deb /tmp/needy.deb", check=False)
    assert "half 1 (BROKEN: half-configured)" in host.run_tool(call("packages", name="half"))
    problems = host.run_tool(call("packages", show="problems"))
    assert "needy 1 (BROKEN: unpacked)" in problems and "Depends: absent" in problems
    host.run("dpkg --purge half needy")


def test_one_question_and_one_password_serve_a_whole_turn_and_what_follows(host):
    host.run(
        "ufw allow 8443; ufw --force enable; iptables -t raw -A OUTPUT -p udp --dport 9 -j DROP"
    )
    host.run(
        "nft 'add table inet own; add chain inet own a; add rule inet own a tcp dport 81 drop'"
    )
    said = through_sudo(
        host,
        JOURNAL + status("firewall") + call("host_read", path="/opt/closed/app.conf"),
        status("ports", name="80"),
        command="zino-cli Look.; sudo -n true",
    )
    host.run("ufw disable; nft flush ruleset")
    for expected in ("ripe quince", "8443 ALLOW IN", "-t raw -A OUTPUT", "tcp dport 81 drop"):
        assert expected in said
    assert "port = 8080\ndb_password = [held back]" in said and "nginx (pid" in said
    assert "ufw-" not in said and "Missing" not in said
    assert "as root: firewall" in host.run("zino-cli --json audit", "alice").stdout
    assert not is_looking(host)


def test_root_keeps_to_the_policy_and_out_of_what_is_private(host):
    paths = ["/opt/closed/link", "/srv/carol/diary", "/var/mail/bob", "/proc/1/environ"]
    paths += ["/etc/zino/secrets/rtr/LLM_API_KEY", "/var/lib/zino/daemon/audit.end"]
    said = through_sudo(
        host,
        call("host_read", path="/opt/closed") + call("disk_use", path="/home"),
        "".join(call("host_read", path=path) for path in paths),
        call("host_read", path="/opt/closed", pattern="ripe.pl.m")
        + call("host_read", path="/srv/backup", pattern="ripe.pl.m"),
    )
    assert "app.conf" in said and "/home/bob 30 MiB" in said and "policy keeps out" in said
    assert said.count("is not read") == len(paths) - 1
    assert not any(
        word in said for word in ("ripe-plum", "holiday", "films", " B hidden", "letter")
    )


def test_a_secret_file_still_has_its_own_question(host):
    for reply in ("n", "y"):
        host.model.script(call("host_read", path="/etc/shadow"), "Done.")
        session = Session(host, "sudo -K; zino-cli Look.").answer().until(ASKED)
        session.type(f"{PASSWORD}\n").until("is secret").answer(reply).status()
        assert ("alice:$" in told(host)) == (reply == "y")


def test_what_another_person_keeps_private_is_secret_outside_a_home_too(host):
    paths = ("/srv/backup/bob", "/srv/backup/bob/letter")
    for path in paths:
        said = host.run_tool(call("host_read", path=path), user="root")
        assert "held back: bob keeps it private" in said
    assert host.run_tool(call("host_read", path=paths[1]), user="bob") == "ripe-plum"


def test_a_look_that_is_killed_leaves_what_the_user_could_see(host):
    script = "#!/bin/sh\n[ $(id -u) = 0 ] && kill -9 $PPID\necho permission denied; exit 1\n"
    host.write("/usr/bin/docker", script)
    host.run("chmod +x /usr/bin/docker")
    try:
        assert "it takes root: Docker's containers" in through_sudo(host, status("containers"))
    finally:
        host.run("rm /usr/bin/docker")


def test_roots_own_look_at_upgrades_writes_no_log(host):
    host.write("/tmp/jq/DEBIAN/control", CONTROL.format("jq", ""))
    host.run("dpkg-deb -b /tmp/jq; dpkg -i /tmp/jq.deb; rm -f /var/log/apt/eipp.log.xz")
    assert "Inst jq" in host.run_tool(status("upgrades"), user="root")
    host.run("dpkg --purge jq; test ! -e /var/log/apt/eipp.log.xz")


@pytest.mark.parametrize("refusal", ["no", "wrong password"])
def test_a_refusal_is_remembered_and_the_result_says_what_is_missing(host, refusal):
    host.model.script(JOURNAL, status("firewall"), JOURNAL, "Done.")
    session = Session(host, "zino-cli Look.").answer("n" if refusal == "no" else "y")
    if refusal != "no":
        session.until(ASKED).type("wrong\n")
    session.status()
    assert session.text.count(QUESTION) == 1 and "No entries" not in told(host)
    assert told(host).count("[Missing, as it takes root: the system's journal]") == 2
    assert "[Missing, as it takes root: the firewall's rules]" in told(host)


def test_nobody_is_asked_who_has_no_sudo_or_no_terminal_or_the_mode_never(host):
    assert "group adm" in unasked(host, JOURNAL, user="bob")
    assert "group adm" in unasked(host, JOURNAL, command="zino-cli --mode never Look. || true")
    assert "group adm" in host.run_tool(JOURNAL)


def test_ctrl_c_at_the_password_ends_the_turn_and_leaves_the_terminal_echoing(host):
    host.model.script(JOURNAL, "Done.")
    session = Session(host, "zino-cli Look. || echo status $?; stty -a").answer().until(ASKED)
    session.interrupt_sudo().status()
    assert "status 130" in session.text and " echo " in session.text
    assert not is_looking(host)


def test_a_sudo_that_remembers_nothing_still_asks_only_once(host):
    host.write("/etc/sudoers.d/forgetful", "Defaults timestamp_timeout=0\n")
    try:
        assert "Missing" not in through_sudo(host, JOURNAL, status("firewall"))
    finally:
        host.run("rm /etc/sudoers.d/forgetful")


def test_roots_containers_and_their_logs_are_seen(host):
    places = 'runroot="/run/containers/storage"\ngraphroot="/var/lib/containers/storage"\n'
    host.write("/etc/containers/storage.conf", f'[storage]\ndriver="vfs"\n{places}')
    host.run("mkdir -p /tmp/box/usr; for n in bin lib lib64; do ln -s usr/$n /tmp/box; done")
    options = "--cgroups=disabled --network=none --ulimit nofile=999 --ulimit nproc=999"
    script = "sh -c 'echo no database; exit 3'"
    run = f"podman run --name shop {options} -v /usr:/usr:ro --rootfs /tmp/box {script}"
    assert (ran := host.run(run, check=False)).returncode == 3, ran.stderr
    said = through_sudo(host, status("containers", name="shop"))
    assert "podman shop: Exited (3)" in said and "its log:\nno database" in said
    said = host.run_tool(status("containers", name="shop"), user="root")
    assert "podman shop: Exited (3)" in said and "no database" not in said


def test_the_kernel_lets_root_change_no_file_yet_config_tests_tell_the_truth(host):
    def run(mode, command):
        words = f"python3 -m zino_host_tools.read_only {mode} {command}"
        return host.run(f"{words} 2>&1", check=False)

    for attempt in ("touch /etc/new", "sh -c 'mount -o remount,rw /; touch /run/new'"):
        assert "Read-only file system" in run("plain", attempt).stdout
    host.run("rm -rf /var/lib/nginx/body /var/log/nginx/error.log /run/apache2")
    host.run("truncate -s 2G /var/log/nginx/access.log; touch /tmp/before")
    for test in ("nginx -t", "sshd -t", "apache2ctl -t", "touch /etc/new /run/new"):
        assert (ran := run("scratch", test)).returncode == 0, ran.stdout
    where = "/etc /var/lib/nginx /var/log/nginx /var/log/apache2 /run/apache2 /run/new"
    assert not host.run(f"find {where} -newer /tmp/before", check=False).stdout
    assert host.run("stat -c %s /var/log/nginx/access.log").stdout == str(2 << 30)
    host.write("/etc/nginx/conf.d/bad.conf", "access_log /var/log/absent/a.log;\n")
    assert "No such file or directory" in run("scratch", "nginx -t").stdout
    host.run("rm /etc/nginx/conf.d/bad.conf /var/log/nginx/access.log")


def test_an_immutable_file_and_the_folder_that_uses_up_the_inodes_are_found(host):
    host.run("mount --mkdir -t tmpfs -o nr_inodes=100 tmpfs /srv/small; mkdir -m 700 /srv/small/q")
    host.run("cd /srv/small; seq -f q/%g 90 | xargs touch; touch fixed; chattr +i fixed")
    fixed = call("host_read", path="/srv/small/fixed", permissions=True)
    said = through_sudo(host, status("inodes"), fixed)
    host.run("umount /srv/small")
    assert "/srv/small/q 90 files" in said and "/srv/small/fixed [immutable]" in said
    assert "read-only" not in said


def test_exc_shows_nothing_of_other_users_and_no_view_of_its_own(host):
    def read(path):
        return unattended(host, call("host_read", path=path), "root")

    assert read("/srv/app/roots") == "ripe-plum" and "bobs" not in read("/srv/app")
    for path in ("/srv/app/bobs", "/var/lib/zino/exc", "/proc/mounts", "/var/tmp"):
        assert "is not read" in read(path)
    assert "nobody" not in read("/var/log/nginx") + read("/var/log")
    assert "read-only" not in unattended(host, status("disks"))
    assert "only a turn" in unattended(host, status("firewall"))
    assert "nginx.service" in unattended(host, status("ports", name="80"))
    assert "apt-daily.timer: active" in unattended(host, status("timers"))
    assert "127.0.0.1/8" in unattended(host, status("network"))
    assert "was not allowed" in unattended(host, status("dns", name="ripe-plum.example.org"))


def test_setup_and_doctor_say_who_cannot_read_the_journal(host):
    fix = "sudo gpasswd --add bob adm; then log in again"
    assert fix in host.run("zino-cli doctor", "bob").stdout
    assert fix in host.run("SUDO_UID=$(id -u bob) zino-cli doctor").stdout
    assert fix in host.set_up("--no-test --user bob").stderr
    host.run("gpasswd --add bob adm")
    assert "journal" not in host.run("zino-cli doctor", "bob").stdout
    assert "journal" not in host.set_up("--no-test --user bob").stderr
    assert "ripe quince" in host.run_tool(JOURNAL, user="bob")
    host.run("gpasswd --delete bob adm")
