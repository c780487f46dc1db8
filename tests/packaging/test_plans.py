"""Plans on a real Debian: apt, systemd, sshd and sudo, and kills and power cuts at every step."""

import json

import pytest

from harness.session import QUESTION, Session
from support.model import call
from support.zino import eventually

PASSWORD = "plum-and-quince"
SITE = "/etc/nginx/sites-available/default"
# A package with a service, a conffile and a dependency, whose script waits while /run/hold exists.
TOY = """
build() {
    rm -rf /tmp/p; mkdir -p /tmp/p/DEBIAN /tmp/p/etc /tmp/p/usr/bin /srv/toys; cd /tmp/p
    printf 'Package: %s\\nVersion: %s\\nArchitecture: all\\n%b' "$1" "$2" "${3:-}" >DEBIAN/control
    printf 'Maintainer: ZINO\\nDescription: toy\\n' >>DEBIAN/control
    echo "echo $2" >usr/bin/$1; echo "version $2" >etc/$1.conf; echo /etc/$1.conf >DEBIAN/conffiles
    echo '#!/bin/sh
        while [ -e /run/hold ]; do touch /run/held; sleep 0.1; done' >DEBIAN/postinst
    chmod 755 DEBIAN/postinst usr/bin/$1; dpkg-deb --build . /srv/toys/$1.deb >/dev/null
    cd /srv/toys; for deb in *.deb; do
        dpkg-deb --field $deb; echo "Filename: ./$deb"; echo "Size: $(stat -c %s $deb)"
        echo "SHA256: $(sha256sum <$deb | cut -c-64)"; echo
    done >Packages
}
build toy-lib 1; build toy 1 'Depends: toy-lib\\n'; build gone 1; build rival 1 'Conflicts: gone\\n'
echo 'deb [trusted=yes] file:/srv/toys ./' >/etc/apt/sources.list.d/toys.list
apt-get -qq update; apt-get -qqy install gone; build gone 2; apt-get -qq update
"""
# It holds zino_plans just before its record is replaced for the Nth time.
HOLD = """
import os, sys, time
saves = []
def hold(event, arguments):
    if event == "os.rename" and str(arguments[1]).endswith("record.json"):
        saves.append(1)
        while os.path.exists(f"/run/hold-at-{len(saves)}"):
            open("/run/held", "w").close()
            time.sleep(0.05)
sys.addaudithook(hold)
"""
STATE = """
find /etc /usr/bin /srv/app -not -name ld.so.cache -not -name '*-' -not -name '.pwd.lock' \\
    -printf '%p %m %U:%G %l\\n' | sort
find /etc /srv/app /usr/bin/gone -type f -not -name ld.so.cache -not -name '*-' |
    sort | xargs sha256sum
dpkg-query -Wf '${Package} ${Version} ${db:Status-Abbrev}\\n' | grep -v ' un $'; apt-mark showauto
systemctl list-units --plain --no-legend --state=active --type=service |
    cut -d' ' -f1 | grep -v ^zino
"""


@pytest.fixture(scope="module")
def layers(boot, installed):
    with boot(installed, keep=True) as system:
        system.set_up()
        system.apt("install --no-install-recommends curl nftables nginx openssh-server passwd sudo")
        system.run("chpasswd", stdin=f"alice:{PASSWORD}\n")
        system.run("systemd-sysusers -", stdin="m alice sudo\nm alice adm\n")
        system.write("/etc/sudoers.d/test", "Defaults !fqdn\nDefaults timestamp_timeout=0\n")
        system.write(SITE, 'server {\n    listen 127.0.0.1:80;\n    return 200 "old";\n}\n')
        system.write("/srv/app/data/file", "data\n")
        system.run(TOY)
        main = "/usr/lib/python3/dist-packages/zino_plans/__main__.py"
        system.write(main, HOLD + system.run(f"cat {main}").stdout)
    return system.layers


@pytest.fixture
def host(boot, layers):
    with boot(layers) as system:
        system.set_up()
        yield system


def state(host):
    return set(host.run(STATE, check=False).stdout.splitlines())


def served(host):
    return host.run("curl -s http://127.0.0.1/", check=False).stdout


def approved(host, command):
    session = Session(host, f"stty rows 200; {command}").answer()
    return session.until("password for alice: ").type(PASSWORD + "\n")


def started(host, *steps, command="exec zino-cli Go.", **more):
    host.model.script(call("host_plan", goal="Set it up", steps=steps, **more), "Done.")
    return approved(host, command)


def finished(session, status=0):
    """With one question and one password."""
    assert session.status() == status, session.text
    assert (session.text.count(QUESTION), session.text.count("password for")) == (1, 1), (
        session.text
    )
    return session.text


def applied(host, *steps, **more):
    text = finished(started(host, *steps, **more))
    assert host.model.last_result.startswith("Applied."), text
    return text


def undone(host):
    return finished(approved(host, "zino-cli undo"))


def unit(action, name):
    return {"do": "unit", "name": name, "action": action}


def edit(path, old, new):
    return {"do": "edit", "path": path, "old": old, "new": new}


def write(path, content, **more):
    return {"do": "write", "path": path, "content": content, **more}


def test_a_service_is_set_up_and_wholly_taken_back(host):
    before = state(host)
    text = applied(
        host,
        {"do": "install", "packages": ["mosquitto"]},
        write("/etc/mosquitto/conf.d/lan.conf", "listener 1884\n", owner="root:mosquitto"),
        edit("/etc/mosquitto/mosquitto.conf", "persistence true", "persistence false"),
        write("/etc/systemd/system/mosquitto.service.d/override.conf", "[Service]\nNice=5\n"),
        edit("/etc/nftables.conf", "chain input {", "chain input {\n\t\ttcp dport 1884 accept"),
        unit("restart", "mosquitto"),
        unit("restart", "nftables"),
        check="nft list ruleset | grep 1884",
    )
    assert "install libmosquitto1 " in text.partition(QUESTION)[0]
    assert (
        host.show("mosquitto", "Nice") == "5" and ":075C " in host.run("cat /proc/net/tcp").stdout
    )
    text = undone(host)
    assert ":075C " not in host.run("cat /proc/net/tcp").stdout
    assert "1884" not in host.run("nft list ruleset").stdout
    left = {
        word for line in state(host) ^ before for word in line.split() if "/" in word or "." in word
    }
    assert left <= {"/etc/passwd", "/etc/group", "/etc/shadow", "/etc/gshadow"}, text
    assert ("accounts" in text) == bool(left)


def test_a_version_that_is_offered_no_more_is_kept_if_it_can_be(host):
    upgrade = {"do": "install", "packages": ["gone"]}
    text = applied(host, upgrade)
    assert "change gone from 1 to 2" in text and "can't be put back" in text
    assert "gone stays at 2" in undone(host)
    host.run(TOY.rpartition("apt-get -qq update; apt-get -qqy")[0] + "dpkg -i /srv/toys/gone.deb")
    host.run(TOY + "apt-get -qqy install --no-install-recommends dpkg-repack; apt-mark auto gone")
    before = state(host)
    assert "can't be put back" not in applied(host, upgrade)
    assert host.run("gone").stdout == "2"
    undone(host)
    assert state(host) == before


def test_removals_are_shown_and_put_back_with_their_services(host):
    host.apt("install gone")
    host.run("systemctl disable --now ssh; rm /usr/bin/curl")
    before = state(host)
    steps = [("install", "rival"), ("uninstall", "nginx"), ("install", "curl")]
    text = applied(host, *({"do": do, "packages": [name]} for do, name in steps))
    assert all(each in text for each in ("remove gone 2", "remove nginx ", "reinstall curl "))
    host.run("test -e /usr/bin/curl; test ! -e /usr/sbin/nginx")
    undone(host)
    assert state(host) == before and host.show("nginx", "ActiveState") == "active"


def test_what_apt_or_systemd_would_refuse_is_not_asked_about(host):
    host.run("apt-mark hold gone; systemctl mask nftables")
    for step, told in (
        ({"do": "install", "packages": ["no.such"]}, "Unable to locate package no.such"),
        ({"do": "install", "packages": ["gone"]}, "Held packages were changed"),
        (unit("start", "nosuch"), "nosuch.service does not exist"),
        (unit("start", "nftables"), "is masked"),
        (write("/srv/debian/x", ""), "read-only"),
    ):
        host.model.script(call("host_plan", goal="Try", steps=[step]), "No.")
        session = Session(host, "zino-cli Go.")
        assert session.status() == 0 and told in host.model.last_result, session.text


def test_a_unit_that_fails_at_once_fails_the_plan(host):
    before = state(host)
    service = "[Service]\nExecStart=sh -c 'echo out of luck; exit 3'\n"
    service += "[Install]\nWantedBy=default.target\n"
    steps = [write("/etc/systemd/system/app.service", service), unit("enable", "app")]
    steps += [{"do": "chmod", "path": "/srv/app", "owner": "www-data", "recursive": True}]
    finished(started(host, unit("stop", "nginx"), *steps, unit("start", "app")))
    assert "step 5" in host.model.last_result and "out of luck" in host.model.last_result
    assert state(host) == before and served(host) == "old"
    assert not host.run("systemctl --failed --no-legend").stdout


@pytest.mark.parametrize("action", ["enable", "disable"])
def test_a_unit_keeps_its_enablement_under_a_mask(host, action):
    host.run(f"systemctl {action} nginx; systemctl mask --now nginx")
    before = state(host)
    applied(host, *(unit(each, "nginx") for each in ("unmask", "enable", "start")))
    undone(host)
    assert state(host) == before


def failed(host, *steps, **more):
    finished(started(host, *steps, **{"check": "false"} | more))
    return host.model.last_result


def test_data_from_before_a_package_outlives_its_way_back(host):
    host.write("/var/lib/mosquitto/mosquitto.db", "from a backup")
    assert "its settings and data stay" in failed(
        host, {"do": "install", "packages": ["mosquitto"]}
    )
    host.run("test -s /var/lib/mosquitto/mosquitto.db; test ! -e /usr/sbin/mosquitto")


def test_what_systemctl_and_chown_do_on_the_side_is_taken_back(host):
    service = "[Service]\nExecStart=sleep 999\n[Install]\nWantedBy=multi-user.target\n"
    host.write("/opt/linked.service", service)
    host.write("/etc/systemd/system/e.service", service)
    host.write("/etc/systemd/system/e.socket", "[Socket]\nListenStream=127.0.0.1:7777\n")
    host.run("systemctl enable --now /opt/linked.service; systemctl mask --now nginx")
    host.run("nft add table inet mine; install -m 4755 /bin/true /srv/app/program")
    capability = (
        "python3 -c \"import os; print(os.{}('/srv/app/program', 'security.capability'{}))\""
    )
    host.run(capability.format("setxattr", ", bytes([1, 0, 0, 2, 0, 4] + [0] * 14)"))
    before = state(host)
    applied(
        host,
        {"do": "run", "command": "systemctl unmask nginx && sudo systemctl disable --now linked"},
        *(unit("start", name) for name in ("nginx", "e.socket", "nftables")),
        {"do": "chmod", "path": "/srv/app", "owner": "www-data", "recursive": True},
    )
    host.run("touch /srv/app/new; ! curl -m 0.2 127.0.0.1:7777")
    assert "1 newer files" in undone(host)
    host.run(f"rm /srv/app/new; nft list table inet mine; {capability.format('getxattr', '')}")
    assert state(host) == before


def test_what_is_mounted_is_left_alone(host):
    host.run("mount --mkdir --bind /srv/app/data /srv/jail/data")
    host.model.script(call("host_plan", goal="Try", steps=[{"do": "remove", "path": "/srv/jail"}]))
    assert Session(host, "zino-cli Go.").until("mounted on /srv/jail/data").status() == 0
    mount = {"do": "run", "command": "mount --bind /srv/app/data /srv/disk"}
    assert "could NOT be taken back" in failed(host, {"do": "mkdir", "path": "/srv/disk"}, mount)
    host.run("test -s /srv/app/data/file")


def test_a_file_in_a_closed_folder_is_not_quoted_to_the_model(host):
    host.run("mkdir -m 700 /etc/vault; printf 'zebra\nport 1\n' >/etc/vault/conf")
    block = call("host_edit", path="/etc/vault/conf", old="1", new="2", check="cat /etc/vault/conf")
    host.model.script(block, "Done.")
    session = approved(host, "zino-cli Go.").answer().until("password for alice: ")
    assert session.type(PASSWORD + "\n").status() == 0 and "Applied" in host.model.last_result
    assert "zebra" not in str(host.model.messages)


def test_at_sudos_question_ctrl_z_does_nothing_and_ctrl_c_ends_the_turn(host):
    host.model.script(call("host_plan", goal="Stop it", steps=[unit("stop", "nginx")]), "Done.")
    session = Session(host, "zino-cli Go.").answer().until("password for alice: ").type("\x1a\x15")
    assert session.type(PASSWORD + "\n").status() == 0 and PASSWORD not in session.text
    host.model.script(call("host_plan", goal="Start", steps=[unit("start", "nginx")]), "Done.")
    session = Session(host, "zino-cli Go.").answer().until("password for alice: ")
    assert session.interrupt_sudo().status() == 130, session.text
    assert served(host) == ""


def test_a_command_of_a_plan_asks_for_a_password_unseen(host):
    command = "echo first; read -s -p 'Word? ' a; read -p 'Again: ' b; echo ${#a} ${#b}"
    session = started(host, unit("reload", "nginx"), {"do": "run", "command": command})
    session.until("first").until("Word? ").type("tangerine\r").until("Again: ").type("lime\r")
    text = finished(session)
    assert "9 4" in host.model.last_result
    assert not any(word in text + str(host.model.messages) for word in ("tangerine", "lime"))


SIX_STEPS = [
    {"do": "install", "packages": ["toy"]},
    write("/etc/systemd/system/nginx.service.d/nice.conf", "[Service]\nNice=5\n"),
    edit(SITE, "old", "new"),
    {"do": "remove", "path": "/srv/app/data"},
    {"do": "run", "command": "touch /srv/app/ran", "undo": "rm -f /srv/app/ran"},
    unit("restart", "nginx"),
]
# The record is saved at the start, before each step, and at the end.
HOLDS = ["hold-at-2", "hold", *(f"hold-at-{n}" for n in range(3, 9))]


@pytest.mark.parametrize("victim", ["zino-cli", "the guest"])
def test_a_kill_at_any_step_leaves_the_old_state_or_the_new(host, victim):
    old = state(host), "old", "0"
    for hold in HOLDS:
        host.model.reset()
        host.run(f"rm -f /run/held; touch /run/{hold}")
        session = started(host, *SIX_STEPS, command="echo $$ >/tmp/cli; exec zino-cli Go.")
        eventually(lambda: not host.run("test -e /run/held", check=False).returncode)
        if victim == "zino-cli":
            host.run(f"kill -9 $(cat /tmp/cli); rm /run/{hold}")
            session.status()
            eventually(lambda: not host.run("ls /var/lib/zino-plans/*/*.open", check=False).stdout)
        else:
            host.cut_power()
            host.power_on()
            assert "half done" in host.run("zino-cli doctor", check=False).stdout
            finished(approved(host, "zino-cli status"))
        if victim == "zino-cli" and hold == HOLDS[-1]:
            assert (served(host), host.run("toy").stdout) == ("new", "1")
            undone(host)
        assert (state(host), served(host), host.show("nginx", "Nice")) == old, hold


def can_log_in(host):
    words = "ssh -n -i /root/key -oStrictHostKeyChecking=no -oConnectTimeout=1 127.0.0.1 true"
    return not host.run(words, check=False).returncode


@pytest.mark.parametrize("then", ["nothing", "a reboot", "a confirmation"])
def test_a_plan_that_locks_the_user_out_reverts_unless_it_is_confirmed(host, then):
    host.run("ssh-keygen -qN '' -f /root/key; install -D /root/key.pub /root/.ssh/authorized_keys")
    before = state(host)
    assert can_log_in(host)
    steps = [write("/etc/ssh/sshd_config.d/port.conf", "Port 2222\n"), unit("restart", "ssh")]
    more = {} if then == "a confirmation" else {"confirm_seconds": 6}
    connected = "SSH_CONNECTION=first zino-cli"
    text = applied(host, *steps, command=f"{connected} Go.", **more)
    assert "reverts by itself" in text.partition(QUESTION)[0] and not can_log_in(host)
    if then == "a confirmation":
        assert Session(host, f"{connected} plans confirm").until("log in anew").status() != 0
        session = Session(host, "zino-cli plans confirm").until("password for alice: ")
        assert session.type(PASSWORD + "\n").status() == 0
        eventually(lambda: "zino-plan" not in str(host.units("active")))
        assert not can_log_in(host) and host.cli("plans")["plans"][0]["state"] == "applied"
        undone(host)
    elif then == "a reboot":
        host.cut_power()
        host.power_on()
    eventually(lambda: can_log_in(host) and state(host) == before)


def test_a_failed_unit_has_a_plan_proposed_for_its_administrators(host):
    drop_in = "/etc/systemd/system/nginx.service.d/diagnose.conf"
    host.write(drop_in, "[Unit]\nOnFailure=zino-diagnose@%n.service\n")
    steps = [edit(SITE, "lisen", "listen"), unit("restart", "nginx")]
    mend = call("host_plan", goal="Mend the typo", steps=steps)
    host.model.script(call("unit_status", unit="nginx.service"), mend, "A typo.")
    host.run(f"sed -i s/listen/lisen/ {SITE}; systemctl daemon-reload; ! systemctl restart nginx")
    (plan,) = eventually(lambda: host.cli("plans")["plans"])
    assert not host.cli("plans", "bob")["plans"]
    finished(approved(host, f"zino-cli plans apply {plan['plan_id']}"))
    assert served(host) == "old"
    hidden = host.run("cat /var/lib/zino-plans/*/*/*.json", "bob", check=False)
    assert not hidden.stdout and json.loads(
        host.run("cat /var/lib/zino-plans/*/*/copy.json", "alice").stdout
    )


def test_the_question_says_when_a_new_unit_file_overrides_a_packages(host):
    step = write("/etc/systemd/system/nginx.service", "[Service]\nExecStart=/bin/true\n")
    host.model.script(call("host_plan", goal="Go", steps=[step]), "Done.")
    Session(host, "stty rows 200; zino-cli Go.").until("in place of /lib/systemd/system/nginx.s")
