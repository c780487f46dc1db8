"""The eval's successes as training data, with a scripted model."""

import json
import subprocess
import sys
from contextlib import closing

from support import CHECKOUT
from support.model import Model, call


def test_only_successes_are_exported_with_the_prompts_that_they_had(tmp_path):
    out, file = tmp_path / "out", tmp_path / "train.jsonl"

    def exported(*words):
        command = [sys.executable, "-m", "evals", "--out", out, "--export", file, *words]
        done = subprocess.run(command, cwd=CHECKOUT, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return [json.loads(line)["messages"] for line in file.read_text().splitlines()]

    with closing(Model()) as model:
        model.pages["/v1/models"] = {"data": [{"id": "scripted"}]}
        model.script(
            "I don't know.",
            *(call("job", action="remove", name="plants"), "I removed it."),
            *(call("edit", path="greet.py", old="nmae", new="name"), "Fixed."),
        )
        found = exported("--model", model.url, "savings", "cancel-job", "name-error")
        assert [messages[-1]["content"] for messages in found] == ["I removed it.", "Fixed."]
        prompts = [model.requests[number]["messages"][0] for number in (1, -1)]
        assert [messages[0] for messages in found] == prompts

    result = json.loads((out / "tuning/cancel-job.json").read_text())
    (out / "held-out").mkdir()
    (out / "held-out/held-01.json").write_text(json.dumps(result | {"held_out": True}))
    assert exported("--resume", "held-01") == []
    assert exported("--resume", "held-01", "--reveal") == found[:1]
