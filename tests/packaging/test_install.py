"""From a new Debian to an answer, and back."""

from harness.system import KEY, SERVICES
from support.model import bash
from support.zino import eventually


def said_in(system, channel):
    return system.run(f"zino-cli history {channel}", "alice").stdout


def test_a_fresh_install_says_what_to_do_and_setup_leads_to_an_answer(debian):
    debian.apt("install zino")
    # The reload that ends an installation may wake the others, for a few seconds.
    units = {f"zino-{name}.service" for name in ["daemon", *SERVICES]}
    eventually(lambda: debian.units("running") & units == {"zino-daemon.service"})
    assert "zino-cli setup" in debian.show("zino-daemon", "StatusText")
    assert "zino-cli setup" in debian.log()
    for command in ("zino-cli Hello.", "zino-cli doctor"):
        refused = debian.run(command, check=False)
        assert refused.returncode == 1
        assert "zino-cli setup" in refused.stdout + refused.stderr

    setup = debian.set_up("--user alice")
    assert KEY not in setup.stdout + setup.stderr
    assert debian.model.headers[-1]["Authorization"] == f"Bearer {KEY}"

    debian.model.script(bash("echo $((6 * 7)) on $(uname -n)"), "It is 42.")
    assert debian.run("zino-cli What is 6 times 7?", "alice").stdout == "It is 42."
    assert debian.model.last_result.startswith("42 on sandbox")
    assert debian.show("zino-daemon", "NRestarts") == "0"
    assert debian.units("failed") == set()


def test_the_daemon_and_router_serve_alone_and_other_services_come_and_go(debian):
    def present():
        return {name for name, state in debian.states().items() if state != "absent"}

    debian.apt("install --no-install-recommends zino-daemon")
    packages = debian.run("dpkg-query --show --showformat='${db:Status-Status} ${Package}\n'")
    ours = {line for line in packages.stdout.splitlines() if line.startswith("installed zino")}
    assert ours == {f"installed zino-{name}" for name in ("common", "daemon", "rtr")}
    debian.configure(models={"default": {"base_url": debian.model.url, "model": "scripted"}})
    debian.run("systemctl reload zino-daemon")
    assert "scripted" in debian.show("zino-daemon", "StatusText")

    debian.apt("install --no-install-recommends zino-cli")
    debian.add_to_group("alice")
    done = debian.ask()
    assert (done["full_text"], done["stored"]) == ("OK.", False)
    daemon = debian.pid("daemon")

    debian.apt("install --no-install-recommends zino-mem")
    assert present() == {"rtr", "mem"}
    assert debian.ask()["stored"] is True

    debian.apt("remove zino-mem")
    assert present() == {"rtr"}
    assert debian.ask()["stored"] is False

    debian.apt("install --no-install-recommends zino-agr zino-exc zino-sys")
    assert debian.run_tool(bash("uname -n")) == "sandbox"
    assert debian.pid("daemon") == daemon
    assert debian.units("failed") == set()


def test_an_upgrade_restarts_everything_and_keeps_data_and_edits(own_zino, newer):
    zino, names = own_zino, ["daemon", *SERVICES]
    zino.run("echo 'idle_seconds: 777' >>/etc/zino/zino.yaml")
    zino.ask("Before the upgrade.")
    zino.run_tool(bash("echo kept >note"))
    before = {zino.pid(name) for name in names}

    zino.use_repositories("debian", "newer")
    zino.apt("upgrade")
    assert zino.run("dpkg-query --show zino-rtr").stdout.endswith("+newer")
    assert zino.units("failed") == set()
    assert zino.pid("daemon")
    assert zino.run_tool(bash("cat note")) == "kept"
    assert not before & {zino.pid(name) for name in names}
    assert zino.model.headers[-1]["Authorization"] == f"Bearer {KEY}"
    assert "Before the upgrade." in said_in(zino, "main")
    assert zino.run("tail -n1 /etc/zino/zino.yaml").stdout == "idle_seconds: 777"


def test_removal_stops_everything_and_keeps_data_for_the_next_install(own_zino):
    zino = own_zino
    zino.ask("Before the removal.")
    zino.apt("remove 'zino*'")
    assert zino.units("active,failed") == set()
    assert zino.run("find /run -path '/run/zino/*' -type s").stdout == ""

    zino.apt("install zino")
    assert "Before the removal." in said_in(zino, "main")
    assert zino.run_tool(bash("uname -n")) == "sandbox"
    assert zino.model.headers[-1]["Authorization"] == f"Bearer {KEY}"


def test_a_purge_leaves_no_file(own_zino):
    zino = own_zino
    zino.run_tool(bash("mkdir locked; touch locked/file; chmod 0 locked"))
    zino.apt("purge 'zino*'")
    assert zino.units("active,failed") == set()
    assert zino.run("find /etc /usr /var -iname '*zino*' ! -path '/var/lib/apt/*'").stdout == ""
    zino.run("test ! -e /run/zino")
