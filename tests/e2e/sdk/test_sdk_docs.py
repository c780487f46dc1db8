"""Runs each example of docs/sdk.md as a program."""

import os
import re
import subprocess
import sys

import pytest

from support import CHECKOUT
from support.model import bash, call

PAGE = (CHECKOUT / "docs/sdk.md").read_text()
EXAMPLES = [
    (section.partition("\n")[0].lstrip("# "), code)
    for section in PAGE.split("\n## ")
    for code in re.findall(r"^```python\n(.*?)^```", section, re.DOTALL | re.MULTILINE)
]


def repeat_result(request):
    return (
        "It says "
        + request["messages"][-1]["content"].split("<tool_response>\n")[-1].split("\n")[0]
    )


# For each heading, the model's replies and what the example then prints.
SCRIPTS = {
    "Python SDK": ([call("stock", item="bolts"), repeat_result], "It says 120\n"),
    "Agent": (["City.", "City."], "City. answer 7\n" * 2),
    "Tools": (
        [call("open_ticket", title="Disk", priority="high", hours="2")],
        '{"number": 7, "priority": "high", "hours": 2}\n',
    ),
    "Answers that fit a schema": (['{"severity": "high", "units": ["nginx"]}'], "high ['nginx']\n"),
    "Hooks": (
        ["Easy.\n" + bash("echo $((6*7))"), "42."],
        "thought: Easy.\naction: bash {'command': 'echo $((6*7))'}\nobservation: 42\nfinal: 42.\n",
    ),
    "Approvals": (
        [call("ask_user", question="Which?"), repeat_result],
        "It says Use the staging server.\n",
    ),
    "Streaming": (["Once upon a time."], "Once upon a time.\n(answer)\n"),
    "A private ZINO": (["Hello."], "Hello.\n"),
    "Any other operation": (["Hello."], "['today.txt']\naccepted\nHello.\n"),
}


def test_each_script_has_its_example():
    assert [heading for heading, _ in EXAMPLES] == list(SCRIPTS)


@pytest.mark.parametrize(("heading", "code"), EXAMPLES, ids=[heading for heading, _ in EXAMPLES])
def test_an_example_prints_what_it_should(zino, tmp_path, heading, code):
    replies, printed = SCRIPTS[heading]
    zino.model.script(*replies)
    (tmp_path / ".env").write_text(f"LLM_BASE_URL={zino.model.url}\nLLM_MODEL=scripted\n")
    socket = tmp_path / "absent" if "Standalone" in code else zino.socket
    done = subprocess.run(
        [sys.executable, "-W", "error", "-c", code],
        cwd=tmp_path,
        env=os.environ | {"ZINO_SOCKET": str(socket)},
        capture_output=True,
        text=True,
    )
    assert (done.stdout, done.stderr, done.returncode) == (printed, "", 0)
