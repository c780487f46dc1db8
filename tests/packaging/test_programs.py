"""Other programs use the installed ZINO with no key of their own."""

import json

from harness.system import KEY
from support.model import call

SCHEMA = {
    "type": "object",
    "properties": {"severity": {"enum": ["low", "high"]}},
    "required": ["severity"],
}
UNIT = """\
[Service]
Type=oneshot
User=triage
SupplementaryGroups=zino
ProtectSystem=strict
ProtectHome=yes
NoNewPrivileges=yes
ExecStart=/usr/bin/zino-cli -n --schema /etc/triage/schema.json "How bad is a full disk?"
StandardOutput=truncate:/run/triage.json
StandardError=journal
"""
LENDER = """\
import os, pwd, zino_sdk

@zino_sdk.tool(description="Greet someone.")
def greet(times: int) -> str:
    return f"hello {pwd.getpwuid(os.getuid()).pw_name} " * times

result = zino_sdk.Agent(tools=[greet]).run_full("Greet me twice.")
print(zino_sdk.__file__, result.answer, result.tool_calls[0].output)
"""


def test_a_service_account_gets_json_that_fits_its_schema(zino):
    zino.run("systemd-sysusers -", stdin="u triage -\n")
    zino.write("/etc/triage/schema.json", json.dumps(SCHEMA))
    zino.write("/run/systemd/system/triage.service", UNIT)
    zino.model.script('{"severity": "dreadful"}', '{"severity": "high"}')
    zino.run("chmod -R a+rX /etc/triage; systemctl daemon-reload; systemctl start triage.service")
    assert json.loads(zino.run("cat /run/triage.json").stdout) == {"severity": "high"}
    assert [headers["Authorization"] for headers in zino.model.headers] == [f"Bearer {KEY}"] * 2
    assert "triage" in [row["user"] for row in zino.cli("usage --by user", "root")["rows"]]
    assert not zino.run(f"grep -rls {KEY} /etc /run/credentials", "triage", check=False).stdout

    zino.model.default = "No idea."
    failed = zino.run("systemctl start triage.service", check=False)
    zino.run("systemctl reset-failed triage.service")
    assert failed.returncode and not zino.run("cat /run/triage.json").stdout


def test_the_system_python_imports_the_sdk_and_lends_a_tool(zino):
    zino.model.script(call("greet", times="2"), "Greeted.")
    printed = zino.run("python3 -", "alice", stdin=LENDER).stdout
    package = "/usr/lib/python3/dist-packages/zino_sdk/__init__.py"
    assert printed == f"{package} Greeted. hello alice hello alice"
    refused = zino.run("python3 -", "outsider", stdin=LENDER, check=False)
    assert "Forbidden: you may not use /run/zino/daemon.sock" in refused.stderr


def test_a_private_zino_starts_from_an_env_file_with_debians_libraries(zino):
    zino.run("cat >/home/outsider/.env", "outsider", stdin=f"LLM_BASE_URL={zino.model.url}\n")
    program = (
        "from zino_sdk import Agent, Standalone\n"
        "with Standalone(env_file='/home/outsider/.env', model='scripted'):\n"
        "    print(Agent().run('Hi.'))"
    )
    assert zino.run("python3 -", "outsider", stdin=program).stdout == "OK."
    assert not zino.run("find /tmp -maxdepth 1 -user outsider").stdout


def test_clients_wait_for_a_new_socket_to_be_given_its_group(zino):
    socket = "/run/zino/daemon.sock"
    sdk = "python3 -c 'from zino_sdk import Agent; print(Agent().run(\"Hi.\"))'"
    for client in ("zino-cli -n Hi.", sdk):
        regrouped = f"chgrp root {socket}; (sleep 2; chgrp zino {socket}) &"
        asked = f"{regrouped} runuser -u alice -- {client}; wait"
        assert zino.run(asked).stdout.strip() == "OK."
