"""Every example in docs/recipes.md, as it stands there, on the installed packages."""

import json
import re
from pathlib import Path

import pytest

from support import CHECKOUT
from support.model import call, text_of
from support.zino import eventually

PAGE = (CHECKOUT / "docs/recipes.md").read_text()
RECIPES = {
    part.partition("\n")[0]: re.findall(r"^```\w+\n(.*?)^```", part, re.DOTALL | re.MULTILINE)
    for part in PAGE.split("\n## ")[1:]
}


def examples(words):
    (blocks,) = (blocks for title, blocks in RECIPES.items() if words in title)
    return blocks


@pytest.fixture(scope="module")
def _host(boot, installed):
    with boot(installed) as system:
        system.set_up()
        system.apt("install --no-install-recommends jq socat")
        system.run("systemd-sysusers -", stdin="m alice adm\n")
        yield system


@pytest.fixture
def host(_host):
    _host.model.reset()
    return _host


def as_alice(host, script, **options):
    return host.run(f"export HOME=/home/alice; cd; {script}", "alice", **options)


def test_no_recipe_goes_untried():
    tried = "".join(path.read_text() for path in Path(__file__).parent.glob("test_*.py"))
    named = re.findall(r'examples\("(.+?)"\)', tried)
    assert [title for title in RECIPES if not any(words in title for words in named)] == []


def test_the_journal(host):
    host.run("echo the plum disk is failing | systemd-cat -p err")
    eventually(lambda: "plum" in host.run("journalctl -b -p warning").stdout)
    host.model.script("The disk.")
    assert as_alice(host, *examples("journal")).stdout == "The disk."
    assert "the plum disk is failing" in text_of(host.model.messages[-1])


def test_a_full_disk(host):
    as_alice(host, "head -c 300M /dev/zero >plums.iso")
    host.model.script(call("disk_use", path="/home/alice"), "plums.iso.")
    assert as_alice(host, *examples("fills the disk")).stdout == "plums.iso."
    assert "/home/alice/plums.iso" in host.model.last_result


def test_a_failing_unit(host):
    drop_in, commands = examples("Diagnose")
    unit = "/etc/systemd/system/backup.service"
    host.write(unit, "[Service]\nType=oneshot\nExecStart=/bin/false\n")
    host.write(f"{unit}.d/override.conf", drop_in)
    host.model.script(call("unit_status", unit="backup.service"), "It runs false.", "Use true.")
    host.run("systemctl daemon-reload; ! systemctl start backup")
    eventually(lambda: host.cli("diagnose")["diagnoses"] and len(host.model.requests) == 2)
    eventually(lambda: "zino-" not in host.run("systemctl list-jobs").stdout)
    printed = as_alice(host, commands).stdout
    assert "It runs false." in printed and printed.endswith("Use true.")


def test_a_watch(host):
    as_alice(host, *examples("Watch"))
    assert host.cli("jobs show status")["next_due"] and not host.model.requests


def test_a_schema(host):
    host.model.script('{"severity": "high"}')
    assert json.loads(as_alice(host, *examples("schema")).stdout) == {"severity": "high"}


def test_a_detached_turn(host):
    host.model.script("1. Back it up.")
    assert as_alice(host, *examples("come back")).stdout == "1. Back it up."


def test_a_folder(host):
    as_alice(host, "mkdir -p src/parser; echo 'def parse_all(): ...' >src/parser/p.py")
    host.model.script(call("edit", path="p.py", old="parse_all", new="parse"), "Renamed.")
    assert "+def parse(): ..." in as_alice(host, *examples("own folder")).stdout
    assert as_alice(host, "cat src/parser/p.py").stdout == "def parse_all(): ..."


def test_a_function(host):
    host.model.script(call("stock", item="bolts"), "120 bolts.")
    assert as_alice(host, "python3 -", stdin=examples("Python")[0]).stdout == "120 bolts."
    assert host.model.last_result == "120"


def test_the_shell_client(host):
    host.model.script("42")
    assert as_alice(host, *examples("in shell")).stdout == "42"
    assert 'Say "only" the number.' in text_of(host.model.messages[-1])
