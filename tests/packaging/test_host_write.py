"""Acting on the host, with real nginx and sudo. alice's sudo asks for a password; bob has none."""

import pytest
from test_recipes import examples

from harness.session import QUESTION, Session
from support.model import call
from support.zino import eventually

SITE = "/etc/nginx/sites-available/default"
GOOD = 'server {\n    listen 127.0.0.1:80;\n    return 200 "served";\n}\n'
BROKEN = GOOD.replace("listen", "lisen")
PASSWORD = "plum-and-quince"
STEPS = {"check": "nginx -t", "reload": "systemctl reload-or-restart nginx"}


@pytest.fixture(scope="module")
def _host(boot, installed):
    with boot(installed) as system:
        system.set_up()
        system.write(SITE, GOOD)
        system.apt("-o Dpkg::Options::=--force-confold install curl nginx passwd sudo")
        system.run("chpasswd", stdin=f"alice:{PASSWORD}\nbob:{PASSWORD}\n")
        system.run("systemd-sysusers -", stdin="m alice sudo\nm alice adm\n")
        system.write("/etc/sudoers.d/test", "Defaults !fqdn\n")
        yield system


@pytest.fixture
def host(_host):
    _host.model.reset()
    _host.write(SITE, GOOD)
    _host.run("systemctl reset-failed; systemctl restart nginx; rm -rf /run/sudo/ts /root/ran")
    return _host


def served(host):
    return host.run("curl -s http://127.0.0.1/", check=False).stdout


def content(host):
    return host.run(f"cat {SITE}").stdout + "\n"


def approved(host, command="zino-cli Go.", user="alice"):
    session = Session(host, command, user).answer()
    return session.until(f"password for {user}: ").type(PASSWORD + "\n")


def fix(old="lisen", new="listen", **steps):
    path = "/etc/nginx/sites-enabled/default"
    return call("host_edit", path=path, old=old, new=new, **STEPS | steps)


def test_broken_nginx_is_found_fixed_and_reloaded(host):
    host.write(SITE, BROKEN)
    host.run(f"chown root:adm {SITE}; chmod 664 {SITE}; ! systemctl restart nginx")
    host.model.script(call("journal", unit="nginx.service"), fix(), "Fixed.")
    ask, undo = examples("Fix a service")
    session = approved(host, ask)
    assert session.status() == 0 and session.text.count(QUESTION) == 1, session.text
    assert "unknown directive" in str(host.model.messages)
    assert (content(host), served(host)) == (GOOD, "served"), session.text
    assert host.run(f"stat -c '%U:%G %a' {SITE}").stdout == "root:adm 664"
    assert PASSWORD not in session.text + str(host.model.messages) + host.log()
    host.run("rm -rf /run/sudo/ts")
    assert approved(host, undo).status() == 0
    assert (content(host), served(host)) == (BROKEN, "")


def test_a_change_is_undone(host):
    host.model.script(fix("served", "changed"), "Done.")
    assert approved(host).status() == 0
    eventually(lambda: served(host) == "changed")
    host.run("rm -rf /run/sudo/ts")
    assert approved(host, "zino-cli undo").status() == 0
    eventually(lambda: served(host) == "served")


@pytest.mark.parametrize("steps", [{}, {"check": "true", "reload": "systemctl restart nginx"}])
def test_a_bad_fix_is_rolled_back_and_nginx_serves(host, steps):
    host.model.script(fix("listen", "lisen", **steps), "Sorry.")
    assert approved(host).status() == 0
    assert "All is as it was" in host.model.last_result
    assert (content(host), served(host)) == (GOOD, "served")


def test_ctrl_c_in_the_middle_puts_the_file_back(host):
    host.model.script(fix("served", "changed", check="sleep 600"), "Done.")
    session = approved(host)
    eventually(lambda: "changed" in content(host))
    assert session.type("\x03").status() != 0, session.text
    assert content(host) == GOOD


def test_a_command_gets_root_through_sudo(host):
    host.model.script(call("host_run", command="sudo id -un; cat"), "Done.")
    session = approved(host)
    assert session.status() == 0 and host.model.last_result.endswith("root")
    assert PASSWORD not in session.text + str(host.model.messages)


@pytest.mark.parametrize("keys", ["\x03", ""])
def test_ctrl_c_or_the_time_limit_ends_a_command_of_roots(host, keys):
    def runs():
        return "4242" in host.run("cat /proc/[0-9]*/cmdline", check=False).stdout

    command = "sudo sh -c 'touch /root/ran; sleep $((4241 + 1))'"
    host.model.script(call("host_run", command=command, seconds=600 if keys else 6), "Done.")
    session = approved(host)
    eventually(runs)
    assert (session.type(keys).status() != 0) == bool(keys), session.text
    eventually(lambda: not runs())


def test_a_file_that_only_root_reads(host):
    host.run("umask 077; printf 'hunter2\\nport 1\\n' >/etc/private.conf")
    host.model.script(call("host_edit", path="/etc/private.conf", old="t 1", new="t 2"), "Done.")
    assert approved(host).answer().status() == 0
    assert host.run("cat /etc/private.conf").stdout == "hunter2\nport 2"
    assert "hunter2" not in str(host.model.messages)


def test_a_refusal_runs_nothing(host):
    host.model.script(call("host_run", command="touch ran"), fix("served", "changed"), "Fine.")
    session = Session(host, "zino-cli Go.").answer("n").answer("")
    assert session.status() == 0 and "password" not in session.text
    host.run("test ! -e /home/alice/ran")
    assert content(host) == GOOD


@pytest.mark.parametrize(
    "step", [call("host_run", command="sudo touch /root/ran"), fix("served", "changed")]
)
def test_a_user_without_sudo_gains_nothing(host, step):
    host.model.script(step, "I can't.")
    assert approved(host, user="bob").status() == 0
    assert "sudoers" in host.model.last_result and content(host) == GOOD
    host.run("test ! -e /root/ran")


def test_a_diagnosis_is_picked_up_and_acted_on(host):
    drop_in = "/etc/systemd/system/nginx.service.d/diagnose.conf"
    host.write(drop_in, "[Unit]\nOnFailure=zino-diagnose@%n.service\n")
    host.write(SITE, BROKEN)
    host.model.script(call("unit_status", unit="nginx.service"), "A typo.", fix(), "Fixed.")
    host.run("systemctl daemon-reload; ! systemctl restart nginx")
    eventually(lambda: host.cli("diagnose")["diagnoses"] and len(host.model.requests) == 2)
    eventually(lambda: "zino-" not in host.run("systemctl list-jobs").stdout)
    host.run(f"rm {drop_in}; systemctl daemon-reload")
    assert approved(host, "zino-cli diagnose --pick-up nginx").status() == 0
    assert served(host) == "served"
