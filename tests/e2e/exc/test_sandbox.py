"""Calls in the real sandbox."""

import contextlib
import json
import os
import re
import socket
import time
import uuid
from pathlib import Path

import pytest

from support.model import bash, call
from support.site import Site
from support.zino import eventually
from zino_exc.tools import hints

TOOLS_ONLY = ["rtr", "agr", "sys", "exc"]


def python(code):
    return call("python", code=code)


def running(name):
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with contextlib.suppress(OSError):
            if path.read_bytes().startswith(name.encode()):
                return True
    return False


@pytest.mark.parametrize(
    ("block", "finding"),
    [(bash("touch ran\nif true; then"), "SC1"), (python("open('ran', 'w')\nif"), "SyntaxError")],
)
def test_broken_code_never_starts(zino, channel, block, finding):
    zino.model.script(block, "Sorry.")
    events = zino.events("Go.", channel_id=channel)
    assert {event["type"] for event in events} == {"chunk", "done"}
    assert zino.model.last_result.startswith("Not run")
    assert finding in zino.model.last_result
    assert zino.run_tool(bash("ls -A"), channel_id=channel) == "[no output; exit status 0]"


@pytest.mark.parametrize(
    ("command", "output"),
    [
        ('a=(x y); echo "items: ${a[@]}"', "items: x y"),
        ("set -- a b; echo $@", "a b"),
        ("touch a.log; for f in $(ls *.log); do echo $f; done", "a.log"),
        ("# A comment.\n#!/bin/bash\ncd /tmp\npwd", "/tmp"),
        ("cat <<'EOF'\nrun: |\n  EOF\nEOF", "run: |\n  EOF"),
        ("shopt -s extglob\ntouch a b; echo !(a)", "b"),
    ],
)
def test_what_bash_can_run_is_run_and_a_success_gets_no_notes(zino, command, output):
    assert zino.run_tool(bash(command)) == output


def test_a_failure_gets_a_few_of_shellchecks_notes_with_errors_first(zino):
    status, *notes = zino.run_tool(bash("a=1\nb=1\nc=1\nd=1\nfalse $@")).splitlines()
    assert (status, len(notes)) == ("[exit status 1]", 3)
    assert re.fullmatch(r"\[line 5:7: error: .*SC2068\]\]", notes[0])


def test_a_validator_may_block_by_a_pattern_and_warn(make_zino):
    check = {"command": ["sh", "-c", 'grep -o "#.*" "$0"; exit 1'], "blocks_on": "^#bad"}
    executor = json.dumps({"interpreter": ["bash"], "validator": check})
    zino = make_zino(files={"executors/bash.yaml": executor}, services=TOOLS_ONLY).start()
    assert zino.run_tool(bash("echo hi #odd")) == "hi\n[warnings]\n#odd"
    assert zino.run_tool(bash("echo hi #bad")).startswith("Not run")


def test_a_validator_sees_no_code_before_the_call_is_allowed(make_zino):
    """Some run a part of it, as `perl -c` does."""
    name = uuid.uuid4().hex
    executor = json.dumps({"interpreter": ["true"], "validator": {"command": ["bash"]}})
    files, policy = {"executors/bash.yaml": executor}, {"rules": [{"action": "ask"}]}
    zino = make_zino(files=files, policy=policy, services=TOOLS_ONLY).start()
    zino.model.script(bash(f"exec -a {name} sleep 60"))
    with zino.connect() as connection:
        connection.send(id=1, op="turn.run", message="Go.", approvals="client")
        asked = connection.until("approval")[-1]
        time.sleep(1)
        assert not running(name)
        zino.op("approval.answer", approval_id=asked["approval_id"], allow=True)
        eventually(lambda: running(name))


def test_a_failure_returns_both_streams_and_the_status(zino):
    zino.model.script(bash("cat; echo out; echo err >&2; exit 3"), "Oh.")
    events = zino.events("Go.")
    assert [event["ok"] for event in events if event["type"] == "tool_done"] == [False]
    assert zino.model.last_result == "out\n[stderr]\nerr\n[exit status 3]"


def test_there_is_no_network(zino):
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = server.getsockname()
        socket.create_connection(address).close()
        told = zino.run_tool(python(f"import socket; socket.create_connection({address})"))
    assert "ConnectionRefusedError" in told


def test_the_environment_is_clean(zino):
    names = set(zino.run_tool(bash("env | cut -d= -f1")).split())
    own = {name for name in names if not re.search("(?i)^(pip|npm|node|python)|_proxy$", name)}
    assert own - {"PWD", "SHLVL", "_"} == {"PATH", "HOME", "USER", "LANG", "TERM"}


def test_no_descriptor_of_zinos_is_inherited(zino):
    code = "import os\nprint([n for n in range(3, 1024) if os.path.exists(f'/dev/fd/{n}')])"
    assert zino.run_tool(python(code)) == "[]"


def test_node_finds_the_workspaces_modules(zino):
    block = bash("echo 'exports.x = 42' > m.js") + call(
        "node", code="console.log(require('./m').x)"
    )
    assert zino.run_tool(block) == "42"


def test_a_server_in_the_sandbox_is_reached_without_the_proxy(zino):
    code = """
import http.server, threading, urllib.request
server = http.server.HTTPServer(("127.0.0.1", 8000), http.server.SimpleHTTPRequestHandler)
threading.Thread(target=server.serve_forever, daemon=True).start()
print(urllib.request.urlopen("http://localhost:8000/").status)"""
    assert zino.run_tool(python(code)).startswith("200")


def test_a_refusal_by_the_proxy_reaches_the_model_though_the_code_swallows_it(zino):
    with Site() as site:
        code = f"import urllib.request as r\ntry: r.urlopen({site.url!r})\nexcept OSError: pass"
        told = zino.run_tool(python(code))
        assert site.target in told.partition("[not connected: ")[2]
        assert site.seen == []


def test_zinos_own_files_are_out_of_sight(zino):
    assert "No such file" in zino.run_tool(bash(f"cat {zino.config}"))


def test_a_workspace_lasts_and_belongs_to_one_channel(zino, channel):
    zino.run_tool(bash("echo kept > note; chmod 0 ."), channel_id=channel)
    assert zino.run_tool(bash("cat note"), channel_id=channel) == "kept"
    assert "No such file" in zino.run_tool(bash("cat note"), channel_id=channel + "2")


def test_a_channels_name_is_never_a_path(zino, channel):
    for name in ("../x", "x", ".."):
        assert zino.run_tool(bash(f"echo 1 >> {channel}; cat {channel}"), channel_id=name) == "1"
    homes = {path.parents[1] for path in zino.folder.rglob(channel)}
    assert [home.parents[1].name for home in homes] == ["workspaces"]


def test_a_sessionless_workspace_lasts_for_its_turn_whatever_is_in_it(zino):
    deep = "import os\nfor _ in range(1200): os.mkdir('d'); os.chdir('d')\nos.chmod('..', 0)"
    assert zino.run_tool(python(deep) + bash("ls")).splitlines()[0] == "d"
    eventually(lambda: not any((zino.state / "exc" / "scratch").iterdir()))


def test_a_timeout_returns_the_output_so_far_and_leaves_no_process(make_zino):
    zino = make_zino(limits={"tool_seconds": 1}, services=TOOLS_ONLY).start()
    name = uuid.uuid4().hex
    told = zino.run_tool(bash(f"echo begun; trap '' TERM; (exec -a {name} sleep 300)"))
    assert told.startswith("begun\n[timed out after 1 seconds")
    eventually(lambda: not running(name))
    assert zino.run_tool(call("bash", command="sleep 1.1; echo late", seconds=30)) == "late"
    zino.configure(limits={"tool_seconds": 0.1, "max_tool_seconds": 0.2})
    zino.op("config.reload")
    assert "after 0.2 seconds" in zino.run_tool(call("bash", command="sleep 20", seconds=30))


def test_background_children_end_with_the_call(zino):
    name = uuid.uuid4().hex
    command = f"(exec -a {name} sleep 300) &\nuntil grep -q ^{name} /proc/$!/cmdline; do :; done"
    assert zino.run_tool(bash(command + "; echo left")) == f"left\n{hints.BACKGROUND}"
    eventually(lambda: not running(name))


@pytest.mark.parametrize(
    "block",
    [
        bash("nohup sh -c 'sleep 9; touch late' & echo launched"),
        bash("setsid sleep 9 >/dev/null 2>&1 & exit 1"),
        python("import subprocess; subprocess.Popen(['sleep', '9'])"),
        call("shell", command="trap '' HUP; sleep 9 &", seconds=30),
    ],
)
def test_the_model_is_told_of_processes_that_were_ended(zino, block):
    assert "background processes were ended" in zino.run_tool(block)


def test_processes_that_the_code_itself_ended_are_not_told_of(zino):
    assert zino.run_tool(bash("true & wait; sleep 9 & kill -9 $!; echo over")).startswith("over")
    assert "background" not in zino.model.last_result
    assert zino.run_tool(bash("kill -TERM 0")) == "[exit status 143]"


def test_a_channel_that_is_deleted_or_renamed_leaves_its_name_no_files(zino, channel):
    for op, fields in (("channel.rename", {"to": f"{channel}-2"}), ("channel.delete", {})):
        assert zino.run_tool(bash("ls; touch old; echo made"), channel_id=channel) == "made"
        assert zino.op(op, channel_id=channel, **fields)["type"] == "done"
    assert zino.run_tool(bash("touch new; ls"), channel_id=channel) == "new"
    assert zino.run_tool(bash("ls"), channel_id=f"{channel}-2") == "old"


def test_long_output_keeps_both_ends_and_lies_whole_in_the_workspace(zino, channel):
    told = zino.run_tool(bash("seq 200000; echo late >&2"), channel_id=channel)
    (path,) = re.findall(r"see (/workspace/\S+)", told)
    assert zino.run_tool(bash(f"sed -n 100000p {path}"), channel_id=channel) == "100000"
    assert zino.op("workspace.diff", channel_id=channel)["code"] == "not_found"
    assert told.startswith("1\n2\n")
    assert "bytes left out" in told
    assert told.endswith("200000\n[stderr]\nlate\n[exit status 0]")
    assert len(told) < 32768


def test_a_flood_is_stopped(zino):
    assert zino.run_tool(bash("yes")).endswith("[over a limit: it printed more than 64 MiB]")


@pytest.mark.parametrize("tool", ["bash", "shell"])
def test_terminal_codes_are_removed_and_a_redrawn_line_keeps_its_last_state(zino, tool):
    command = r"""printf '\e[1;31mred\e(B\e[m \e]8;;http://a.test\e\\link\e]8;;\a\r\nnext\r\n'
        for n in $(seq 100); do printf '\r\e[K%s%%' "$n"; done; printf '\r\n'
        printf 'old\e[1Gwait |\b/\bok\n'; printf '\e[33mlast\e[0m\r' >&2"""
    told = zino.run_tool(call(tool, command=command, seconds=30)).replace("[stderr]\n", "")
    assert told.split("\n")[:-1] == ["red link", "next", "100%", "wait ok", "last"]


def test_output_need_not_be_utf8(zino):
    assert zino.run_tool(bash(r"printf 'a\377\0b'")) == "a\ufffd\ufffdb"


def test_nothing_runs_when_the_sandbox_cannot_be_built(make_zino, tmp_path):
    broken = tmp_path / "bwrap"
    broken.write_text("#!/bin/sh\necho 'bwrap: no namespaces here' >&2; exit 1\n")
    broken.chmod(0o755)
    zino = make_zino(env={"PATH": f"{tmp_path}:{os.environ['PATH']}"}, services=TOOLS_ONLY)
    zino.model.script(bash(f"touch {tmp_path}/ran"))
    (error,) = zino.start().events("Go.")
    assert error["code"] == "sandbox"
    assert "no namespaces here" in error["message"]
    assert not (tmp_path / "ran").exists()
