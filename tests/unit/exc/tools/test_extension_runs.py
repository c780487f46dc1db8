"""Extensions in real sandboxes, without a daemon."""

import asyncio
import os

import pytest

from zino_common import ops
from zino_common.config.settings import Limits
from zino_common.errors import ZinoError
from zino_common.prompt.record import Call, Result
from zino_common.wire.operation import Ticket
from zino_exc.sandbox import sandbox
from zino_exc.sandbox.bubblewrap import Job
from zino_exc.tools.extensions import Extensions
from zino_exc.workspace.workspaces import Workspaces

SH = "#!/bin/sh\n"
DENY = SH + """if true; then\n echo '{"deny": "Nö."}'\nfi\n"""


@pytest.fixture
def run(tmp_path):
    def run(point, scripts, mode=0o755, seconds=30):
        for name, script in scripts.items():
            path = tmp_path / "extensions" / point / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(script if isinstance(script, bytes) else script.encode())
            path.chmod(mode)
        limits = Limits(extension_seconds=seconds)
        settings = ops.Configuration(folders=[str(tmp_path)], limits=limits)
        extensions = Extensions(settings, Workspaces(tmp_path / "state"))
        result = Result("c", True, "raw") if point == "after-tool" else None
        event = ops.Extend(point, "Hello.", Call("c", "bash"), result)
        return asyncio.run(extensions.run(Ticket("", "ann", "ann", "home"), event))

    return run


def saying(expression):
    read = "import json, sys; told = json.load(sys.stdin)"
    return f"#!/usr/bin/env python3\n{read}\nprint(json.dumps({{'text': {expression}}}))"


@pytest.mark.parametrize(
    ("script", "options", "reason"),
    [
        (SH + "echo Oops >&2; exit 3", {}, "exit status 3, saying 'Oops'"),
        (SH + "sleep 100", {"seconds": 0.1}, "more than 0.1 seconds"),
        (SH + "echo fine", {}, "print one JSON object"),
        (SH + "echo []", {}, "print one JSON object"),
        (SH + """echo '{"denny": "x"}'""", {}, "did you mean 'deny'?"),
        (SH + """echo '{"deny": true}'""", {}, "must be a string"),
        (SH, {"mode": 0o644}, "chmod +x"),
        ("#!/no/such/shell\n", {}, "exit status 127"),
        ("#!/no/such/shell\r\n", {}, "/no/such/shell is not installed"),
    ],
)
def test_a_guard_that_fails_denies(run, caplog, script, options, reason):
    assert "before-tool/10-a failed" in run("before-tool", {"10-a": script}, **options).deny
    assert reason in caplog.text


@pytest.mark.parametrize("missing", ["memfd_create", "pidfd_open"])
def test_a_python_without_a_system_call_has_no_sandbox_and_guards_deny(run, monkeypatch, missing):
    monkeypatch.delattr(os, missing)
    with pytest.raises(ZinoError, match=f"needs os.{missing}") as raised:
        asyncio.run(sandbox.run(Job(["true"]), 30))
    assert raised.value.code == "sandbox"
    assert run("before-tool", {"10-a": SH}).deny


def test_each_sees_what_the_one_before_changed(run):
    scripts = {f"{n}0-x": saying(f"told['result']['text'] + '{n}'") for n in (2, 1)}
    assert run("after-tool", scripts).text == "raw12"


def test_one_that_fails_before_the_prompt_is_skipped(run):
    scripts = {"1-a": saying("told['user']"), "2-b": SH + "exit 1"}
    scripts["3-c"] = saying("repr(told['message'])")
    assert run("before-prompt", scripts).text == "ann\n\n" + repr("Hello.\n\nann")


def test_a_filter_that_fails_withholds_the_output(run):
    told = run("after-tool", {"10-a": SH + "cat >&2; exit 1"}).text
    assert "withheld" in told and "raw" not in told


@pytest.mark.parametrize(
    "saved",
    [DENY.replace("\n", "\r\n").encode(), DENY.encode("utf-8-sig"), DENY.encode("utf-16")],
    ids=["CRLF", "BOM", "UTF-16"],
)
def test_a_script_works_however_it_was_saved(run, saved):
    assert run("before-tool", {"10-a": saved}).deny.startswith("Nö.")


def test_leftovers_are_not_run(run):
    names = ("1-a~", ".1-a.swp", "#1-a#", "1-a.dpkg-old", "1-a.ucf-dist", "1-a.bak")
    assert run("before-tool", dict.fromkeys(names, DENY) | {"1-a": SH}) == ops.Extended()


def test_each_has_a_lasting_folder_of_its_own_and_no_way_out(run):
    count = SH + """echo >> n; echo "{\\"text\\": \\"$(wc -l < n)\\"}" """
    scripts = {"1-a": count, "2-b": count}
    run("before-prompt", scripts)
    scripts["3-c"] = saying("str(__import__('os').path.exists('n'))")
    scripts["4-d"] = saying("__import__('os').environ.get('http_proxy', 'no proxy')")
    assert run("before-prompt", scripts).text.split("\n\n") == ["2", "2", "False", "no proxy"]


@pytest.mark.parametrize(
    ("point", "name", "advice"),
    [("before-tool", "guard", "name it like 50-guard"), ("", "10-guard", "move it into")],
)
def test_a_misplaced_guard_is_an_error(run, point, name, advice):
    with pytest.raises(ZinoError, match=advice):
        run(point, {name: DENY})
