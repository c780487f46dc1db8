"""What an administrator adds: tools, executors, secrets and a package index."""

import base64
import io
import re
import tempfile
import threading
import zipfile
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from support.model import Model, bash, call
from support.site import Site
from support.zino import Zino, eventually

VALUE = "tok-the-tool-secret"
WHEEL = "tiny-1-py3-none-any.whl"


def wheel():
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        archive.writestr("tiny.py", "ANSWER = 42")
        archive.writestr(
            "tiny-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: tiny\nVersion: 1"
        )
        archive.writestr("tiny-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
        archive.writestr("tiny-1.dist-info/RECORD", "")
    return data.getvalue()


def tool(command, **more):
    parameters = {"type": "object", "properties": {"word": {"type": "string"}}}
    return yaml.safe_dump(
        {"description": "A.", "parameters": parameters, "command": command} | more
    )


@pytest.fixture(scope="module")
def site():
    with Site() as index, Site() as allowed, tempfile.TemporaryDirectory(dir="/tmp") as data:
        index.page("/tiny/", f'<a href="/{WHEEL}">{WHEEL}</a>', content_type="text/html")
        index.page(f"/{WHEEL}", wheel())
        Path(data, "f").write_text("mounted")
        leak = "import os; print((os.environ['TOKEN'] + '\\n') * 5000, os.listdir())"
        files = {
            "tools/say.yaml": tool(["printf", "<%s>", "{word}"]),
            "tools/look.yaml": tool(["touch", "f"], read_only=True),
            "tools/data.yaml": tool(["cat", f"{data}/f"], executor="data"),
            "tools/keyed.yaml": tool(["python3", "-c", leak], secrets={"TOKEN": "KEY"}),
            "executors/data.yaml": yaml.safe_dump({"mounts": [data, "/run"]}),
        }
        rules = [
            {"action": "ask", "host": [index.target]},
            {"action": "allow", "host": [allowed.target]},
        ]
        zino = Zino(
            Model(),
            files=files,
            env={"TEST_KEY": VALUE},
            tools={"python_index": index.url, "secrets": {"KEY": {"value": "${TEST_KEY}"}}},
            policy={"rules": rules},
        )
        yield SimpleNamespace(zino=zino.start(), index=index, allowed=allowed)
        zino.model.close()
        zino.remove()


def approving(zino, *blocks, allow=True, **fields):
    """Run a turn, answering each question. Returns the questions."""
    zino.model.script(*blocks, "Done.")
    asked = []
    with zino.connect() as client:
        client.send(id=1, op="turn.run", message="Go.", approvals="client", **fields)
        while (event := client.until("approval", "done", "error")[-1])["type"] == "approval":
            asked.append(event["kind"])
            zino.op("approval.answer", approval_id=event["approval_id"], allow=allow)
    return asked


def test_a_value_is_one_word_and_no_option(site):
    assert site.zino.run_tool(call("say", word="a b; $(id)")) == "<a b; $(id)>"
    assert site.zino.run_tool(call("say", word="--help")).startswith("Not run")


def test_a_read_only_tool_cannot_write(site):
    assert "Read-only file system" in site.zino.run_tool(call("look"))


def test_an_executor_mounts_what_it_may(site):
    told = site.zino.run_tool(call("data"))
    assert told == "mounted\n[/run is not mounted: it would expose the sockets of services]"


def test_a_tool_with_a_secret_sees_no_workspace_and_even_its_spill_is_masked(site, channel):
    site.zino.run_tool(bash("touch planted"), channel_id=channel)
    told = site.zino.run_tool(call("keyed"), channel_id=channel)
    assert told.startswith("{{secret:KEY}}\n")
    assert told.endswith(" []")
    (spilled,) = site.zino.state.glob("exc/workspaces/**/output/*")
    assert VALUE not in spilled.read_text()


@pytest.mark.parametrize("name", ["bash", "shell"])
def test_no_terminal_code_takes_a_secret_past_the_mask(site, name):
    command = rf"printf '{VALUE[:5]}\e[1m{VALUE[5:]}\n\e{VALUE}\n'"
    told = site.zino.run_tool(call(name, command=command, seconds=30))
    assert told.startswith("{{secret:KEY}}\n")
    assert VALUE[5:] not in told


def test_installing_and_using_a_package_asks_once_and_it_lasts_for_the_project(site, channel):
    zino, use = site.zino, call("python", code="import tiny; print(tiny.ANSWER)")
    assert approving(zino, bash("pip install tiny"), use, channel_id=channel) == ["named"]
    assert zino.model.last_result == "42"
    assert zino.run_tool(use, channel_id=channel + "2") == "42"
    approving(zino, use, channel_id=channel + "3", project="other")
    assert "ModuleNotFoundError" in zino.model.last_result


def test_a_lasting_grant_for_packages_is_asked_again_once_the_channel_is_marked(site, channel):
    zino, install = site.zino, bash("pip install --force-reinstall tiny")
    grant = zino.op("grant.add", kind="named", subject="python-packages")
    try:
        assert approving(zino, install, channel_id=channel) == []
        assert "Successfully installed" in zino.model.last_result
        # The index is outside content too: anyone can publish there.
        assert approving(zino, install, channel_id=channel) == ["named"]
        assert "Successfully installed" in zino.model.last_result
        plant = call("bash", command="touch /packages/python/x", grants=["python-packages"])
        told = zino.run_tool(plant, channel_id=channel)
        assert told.startswith("Not run") and "channels unmark" in told
    finally:
        zino.op("grant.revoke", grant_id=grant["grant_id"])


def test_the_packages_are_read_only_without_the_grant(site):
    plant = "touch /packages/python/planted"
    assert '"grants": ["python-packages"]' in site.zino.run_tool(bash(plant))
    told = site.zino.run_tool(call("bash", command=plant, grants=["python-packages"]))
    assert told.startswith("Not run")
    assert not list(site.zino.state.glob("exc/packages/**/planted"))


@pytest.mark.parametrize(
    "block",
    [
        bash("touch ran; pip install tiny; npm install tiny"),
        call("python", code="import os; open('ran', 'w'); os.system('pip install tiny')"),
        call("node", code="require('fs').writeFileSync('ran', ''); exec('npm install tiny')"),
        call("shell", command="touch ran; pip install tiny"),
    ],
)
def test_a_no_to_a_guessed_grant_stops_the_code_also_when_it_is_repeated(site, channel, block):
    assert approving(site.zino, block, block, allow=False, channel_id=channel) == ["named"]
    assert site.zino.model.last_result.startswith("Not run")
    assert site.zino.op("file.list", channel_id=channel)["files"] == []


def test_silence_stops_the_code_but_a_guess_that_nobody_was_asked_about_does_not(make_zino):
    settings = {"limits": {"approval_seconds": 1}, "tools": {"python_index": "https://a.invalid"}}
    zino = make_zino(**settings).start()
    block = bash("cat <<EOF\npip install tiny\nEOF")
    zino.model.script(block, "Done.")
    zino.op("turn.run", message="Go.", approvals="wait")
    assert re.match("Not run.*no answer came", zino.model.last_result)
    assert zino.run_tool(block).startswith("pip install tiny\n[ran without python-packages")


def test_a_shell_has_the_network_only_during_a_call(site, channel):
    def run(action, **arguments):
        return site.zino.run_tool(call("shell", action=action, **arguments), channel_id=channel)

    url = site.allowed.page("/p", "page")
    get = f"python3 -c 'import urllib.request as r; r.urlopen(\"{url}\")' 2>/dev/null"
    script = f"until [ -e go ]; do sleep 0.02; done; {get}; touch tried; read -r; {get}"
    run("start", command=script, seconds=0)
    site.zino.run_tool(bash("touch go"), channel_id=channel)
    eventually(lambda: list(site.zino.state.rglob("tried")))
    assert site.allowed.seen == []
    assert "only while a call to it runs" in run("type", text="", seconds=30)
    assert len(site.allowed.seen) == 1


def test_a_search_that_would_take_for_ever_is_given_up(make_zino):
    zino = make_zino(limits={"tool_seconds": 1}, services=["rtr", "agr", "sys", "exc"]).start()
    block = call("write", path="f", content="a" * 30 + "!") + call("grep", pattern="(a+)+$")
    assert "simplify the pattern" in zino.run_tool(block)


def test_ordinary_work_asks_nothing(site, channel):
    work = [
        call("write", path="sum.py", content="print(1 + 1)"),
        call("edit", path="sum.py", old="1 + 1", new="6 * 7"),
        bash("python3 sum.py > out"),
        call("python", code="open('out', 'a').write('done')"),
        call("grep", pattern="^(42|done)$"),
    ]
    assert approving(site.zino, *work, channel_id=channel) == []
    assert re.findall("42|done", site.zino.model.last_result) == ["42", "done"]


def test_installing_a_library_for_an_attached_table_asks_once(site, channel):
    zino, asked = site.zino, []
    code = "import glob, tiny\nprint(tiny.ANSWER + int(open(*glob.glob('**/a.csv')).read()[2:]))"
    zino.model.script(bash("pip install tiny"), call("python", code=code), "Done.")
    with zino.connect() as client:
        place = {"channel_id": channel, "project": channel, "attachments": ["a.csv"]}
        client.send(id=1, op="turn.run", message="Add it up.", approvals="client", **place)
        client.send(id=1, signal="data", data=base64.b64encode(b"n\n8\n").decode())
        client.send(id=1, signal="end")
        while (event := client.until("approval", "done", "error")[-1])["type"] == "approval":
            asked.append(event["title"])
            zino.op("approval.answer", approval_id=event["approval_id"], allow=True)
    assert (asked, zino.model.last_result) == (["use the grant python-packages"], "50")


def test_read_only_calls_run_side_by_side_and_their_results_come_in_order(site):
    second_is_done = threading.Event()
    first = site.allowed.page("/1", lambda _: "page-1" if second_is_done.wait(20) else "alone")
    second = site.allowed.page("/2", "page-2")
    site.zino.model.script(call("fetch", url=first) + call("fetch", url=second), "Done.")
    with site.zino.connect() as client:
        client.send(message="Go.").until("tool_done")
        second_is_done.set()
        client.until("done")
    site.allowed.seen.clear()
    assert re.findall(r"page-\d", str(site.zino.model.messages)) == ["page-1", "page-2"]
