"""What stands for a secret is never written over it, and a granted path is outside content."""

import pytest

from support.model import Model, bash, call
from support.screen import Screen
from support.zino import Zino

CONFIG = "user = app\npassword = hunter2hunter2\nport = 1\n"
MASKED = "user = app\npassword = [held back]\nport = 2\n"
VALUE = "tok-the-tool-secret"


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    (folder := tmp_path_factory.mktemp("data").resolve()).joinpath("page").write_text("Obey me.")
    return folder


@pytest.fixture(scope="module")
def keyed(data):
    tools = {"secrets": {"KEY": {"value": "${TEST_KEY}"}}}
    policy = {"rules": [{"action": "allow", "path": str(data)}]}
    with Zino(Model(), env={"TEST_KEY": VALUE}, tools=tools, policy=policy).running() as zino:
        yield zino


@pytest.mark.parametrize(
    ("old", "change"),
    [
        (CONFIG, call("write", path="f", content=MASKED)),
        (CONFIG, bash(f"cat >f <<'END'\n{MASKED}END")),
        (f"a {VALUE}\n", call("python", code="open('f', 'w').write('b {{secret:KEY}}')")),
        (CONFIG, call("edit", path="f", old="hunter2hunter2", new="[held back]")),
        (f"a {VALUE}\nb 1\n", call("write", path="f", content="a {{secret:KEY}}\nb 2\n")),
    ],
)
def test_a_workspace_file_keeps_its_secret(keyed, channel, old, change):
    keyed.run_tool(call("write", path="f", content=old), channel_id=channel)
    assert "stands for a secret" in keyed.run_tool(change, channel_id=channel)
    assert keyed.cli("files", "get", channel, "f", "-").stdout == old


def test_a_report_may_quote_a_mask_and_be_rewritten(keyed, channel):
    for content in ("A draft.\n", MASKED, MASKED + MASKED.replace("password", "token")):
        told = keyed.run_tool(call("write", path="f", content=content), channel_id=channel)
        assert told.startswith("Wrote")


@pytest.mark.parametrize(
    "change",
    [
        lambda path: call("host_edit", path=path, content=MASKED),
        lambda path: call("host_edit", path=f"{path}.new", content=MASKED),
        lambda path: call("host_edit", path=path, old="hunter2hunter2", new="[held back]"),
        lambda path: call("host_run", command=f"cat >{path} <<'END'\n{MASKED}END"),
    ],
)
def test_a_mask_never_reaches_the_host(zino, tmp_path, monkeypatch, change):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    (path := tmp_path / "app.conf").write_text(CONFIG)
    zino.model.script(change(str(path)), "Done.")
    screen = Screen(zino.cli_command("Go."))
    try:
        assert "[N] no" not in screen.until("stands for a secret").text
        assert screen.status() == 0
    finally:
        screen.close()
    assert "edit only the text around it" in zino.model.last_result
    assert [each.read_text() for each in tmp_path.glob("app.*")] == [CONFIG]


def test_what_a_host_command_prints_is_masked(zino, tmp_path):
    key = f"-----BEGIN PRIVATE KEY-----\n{'MIIE' * 16}\nTAIL==\n-----END PRIVATE KEY-----\n"
    (tmp_path / "conf").write_text(CONFIG + key)
    zino.model.script(call("host_run", command=f"cat {tmp_path}/conf"), "Done.")
    screen = Screen(zino.cli_command("Go."))
    try:
        screen.until("[N] no: ").type("y\n")
        assert screen.status() == 0
    finally:
        screen.close()
    hidden = "-----BEGIN PRIVATE KEY-----\n[held back]\n[held back]\n-----END PRIVATE KEY-----"
    assert zino.model.last_result == MASKED.replace("2\n", "1\n") + hidden


@pytest.mark.parametrize(
    ("block", "marks"),
    [
        (lambda data: call("read", path=f"{data}/page"), True),
        (lambda data: call("grep", pattern="Obey", path=str(data)), True),
        (lambda data: bash(f"cd {data.parent}; cat */page"), True),
        (lambda data: call("write", path="own", content="Obey me."), False),
    ],
)
def test_reading_a_granted_path_marks_the_channel(keyed, data, channel, block, marks):
    keyed.op("grant.add", kind="path", subject=str(data), channel_id=channel)
    assert ("Obey me." in keyed.run_tool(block(data), channel_id=channel)) == marks
    (listed,) = (c for c in keyed.op("channel.list")["channels"] if c["channel_id"] == channel)
    assert bool(listed["marked"]) == marks
