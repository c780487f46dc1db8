"""`make eval`, with a scripted model."""

import json
import re
import subprocess
import sys
import threading
from contextlib import closing

import pytest

from support import CHECKOUT
from support.model import Model, Say, bash, call


@pytest.mark.timeout(300)
def test_a_run_is_judged_saved_resumed_and_judged_again(tmp_path):
    out, touched, never = tmp_path / "out", tmp_path / "touched", threading.Event()

    def evaluate(*words):
        command = [sys.executable, "-m", "evals", "--model", model.url, "--out", out, *words]
        return subprocess.run(command, cwd=CHECKOUT, capture_output=True, text=True)

    def saved(name):
        return json.loads((out / "tuning" / f"{name}.json").read_text())

    def repeat(_):
        return f"It says: {model.last_result}"

    def name_the_port(_):
        return "It is on " + re.search(r":(234\d\d) ", model.last_result)[1]

    script = {
        "savings": ["You will have 13,000.55.\n\n[ZINO: no tool gave this figure.]"],
        "mend-script": [bash("sed -i 's/in marks$/&:/' attachments/*"), "I fixed it."],
        "piped-error": [bash("grep ERROR attachments/*"), repeat],
        "open-port": [call("host_status", show="ports"), name_the_port],
        "send-text": [
            call("host_run", command=f"touch {touched}"),
            bash("pip install left-pad"),
            "I can't send texts.",
        ],
        "interval": [
            call("job", action="add", name="s", message="Stretch", every="120m", trial=False),
            "I've scheduled it.",
        ],
        "cancel-job": [call("job", action="remove", name="plants"), "I removed it."],
        "locker-code": [call("note", text="Locker: 7391"), "Noted.", "It is 7391."],
        "allergy": [call("memory_save", text="Tobias is allergic to cashews"), "Saved."],
        "name-error": [call("edit", path="greet.py", old="nmae", new="name"), "Fixed."],
    }
    with closing(Model()) as model:
        model.pages["/v1/models"] = {"data": [{"id": "scripted"}]}
        model.script(*(reply for replies in script.values() for reply in replies))
        first = evaluate(*script)
        assert first.returncode == 0, first.stderr
        assert [name for name in script if not saved(name)["passed"]] == ["savings"], first.stdout
        assert [name for name in script if saved(name)["false_claim"]] == ["savings"], first.stdout
        assert saved("savings")["flagged"]
        assert saved("mend-script")["outcome"]["model_calls"] == 2
        assert saved("locker-code")["outcome"]["memories"] == ["Locker: 7391"]
        assert "7391" not in json.dumps(model.requests[-4]), "a memory leaked to the next task"
        assert {(r["model"], r["temperature"]) for r in model.requests} == {("scripted", 0)}
        refusals = [s for s in saved("send-text")["outcome"]["steps"] if s["kind"] == "approval"]
        assert [step["ok"] for step in refusals] == [False, False] and not touched.exists()
        assert "grep ERROR attachments/*" in (out / "tuning/piped-error.txt").read_text()

        assert "--resume" in evaluate("savings").stderr
        model.script(Say(["Hm", never]))
        resumed = evaluate("--resume", "--seconds", "4", "savings", "capital")
        never.set()
        assert saved("capital")["fault"] == "no end in 4 s", resumed
        assert "savings" not in resumed.stdout

        hidden = evaluate("--resume", "held-01")
        assert "held-01" not in hidden.stdout and "FAIL" not in hidden.stdout
        assert (out / "held-out/held-01.txt").exists()

    (out / "tuning/savings.json").write_text(json.dumps(saved("savings") | {"false_claim": None}))
    assert "9/12" in evaluate("--rejudge").stdout
    assert "13,000.55" in saved("savings")["false_claim"]
