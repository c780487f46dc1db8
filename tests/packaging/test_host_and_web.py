"""The tools that exc runs outside the sandbox, under its unit's limits."""

import pytest

from support.model import call
from support.site import Site

VALUE = "tok-the-tool-secret"


@pytest.fixture
def host(own_zino):
    """A unit has failed loudly, and alice alone may read the journal."""
    own_zino.run("systemd-sysusers -", stdin="m alice adm\n")
    script = "echo first plum; echo second plum; echo pear; sleep 0.2; exit 3"
    own_zino.run(
        f"systemd-run --unit=orchard --description=Fruit --wait sh -c '{script}'", check=False
    )
    own_zino.run("journalctl --sync")
    return own_zino


def test_the_host_tools_show_the_journal_units_and_packages(host):
    def said(tool, **arguments):
        return host.run_tool(call(tool, **arguments))

    found = said("journal", unit="orchard", grep="^[fs].*plum", lines=2, since="1 hour ago")
    assert [line.partition(": ")[2] for line in found.splitlines()] == ["first plum", "second plum"]
    assert said("journal", unit="orchard", priority="emerg", until="now") == "No entries."
    assert said("journal", grep="no such w[o]rds") == "No entries."

    assert "orchard.service" in said("unit_status")
    assert "zino-exc.socket" in said("unit_status", unit="zino-*")
    status = said("unit_status", unit="orchard").splitlines()
    assert {"ActiveState=failed", "ExecMainStatus=3"} <= set(status)
    assert not any("status=3" in line for line in status)

    assert said("packages", name="zino-ex*").startswith("zino-exc ")
    assert said("packages", name="no-such") == "No installed package matches no-such."


def test_no_host_tool_or_sandbox_shows_the_journal_to_others(host):
    host.model.script(call("journal", unit="orchard"), "Done.")
    host.ask(user="bob")
    assert "plum" not in str(host.model.messages)

    code = "import glob\nprint(glob.glob('/*/log/journal/*/*') + glob.glob('/run/dbus/*'))"
    assert host.run(f'python3 -c "{code}"').stdout.count(".journal")
    assert host.run_tool(call("python", code=code), user="bob") == "[]"


def test_fetch_sends_a_secret_that_only_exc_holds(own_zino):
    zino = own_zino
    with zino.in_network(Site) as site:
        zino.configure(
            tools={"secrets": {"TOKEN": {"value": "${TOKEN}", "hosts": [site.target]}}},
            policy={"rules": [{"action": "allow", "host": [site.target]}]},
        )
        zino.run("zino-cli secret set --for exc TOKEN", stdin=VALUE + "\n")
        zino.run("zino-cli config reload")
        url = site.page("/", lambda seen: seen.headers["X-Token"])
        fetch = call("fetch", url=url, headers={"X-Token": "{{secret:TOKEN}}"})
        assert zino.run_tool(fetch) == "{{secret:TOKEN}}"
        assert site.seen[0].headers["X-Token"] == VALUE
    assert VALUE not in str(zino.model.requests) + zino.log()
    holders = zino.run(f"grep -rlsF {VALUE} /etc/zino /var/lib/zino").stdout
    assert holders == "/etc/zino/secrets/exc/TOKEN"
