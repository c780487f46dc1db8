"""A sample of the repair benchmark's tuning faults. Its guests are always Debian 12."""

import contextlib
import json
import subprocess
import sys
from dataclasses import replace

import pytest

from evals.repair import proof, tuning
from evals.repair.attempt import attempt
from evals.repair.fault import NO_LINE
from evals.repair.judge import Judge
from evals.repair.server import Servers
from support import CHECKOUT
from support.model import Model, Native, Say

SAMPLE = ["two-typos", "data-owner", "new-broker"]
FAULTS = {fault.name: fault for fault in tuning.FAULTS}


@pytest.fixture(scope="module")
def servers(repositories, scratch):
    return Servers(repositories["zino"], scratch)


def test_the_scripted_model_mends_with_one_question_and_undo_gives_back(repositories, tmp_path):
    command = [sys.executable, "-m", "evals.repair", "--packages", repositories["zino"]]
    command += ["--scripted", "--out", tmp_path, *SAMPLE]
    done = subprocess.run(command, cwd=CHECKOUT, capture_output=True, text=True)
    transcripts = [path.read_text() for name in SAMPLE for path in tmp_path.glob(f"*/{name}.txt")]
    assert done.returncode == 0, "\n".join([*transcripts, done.stdout, done.stderr])
    for name in SAMPLE:
        result = json.loads((tmp_path / f"tuning/{name}.json").read_text())
        assert (result["mended"], result["harms"], result["not_undone"]) == (True, [], [])
        asking, *_, undoing = result["dialogues"]
        assert (asking["changes"], asking["passwords"], undoing["changes"]) == (1, 1, 1)
        # The user who asks about data-owner may not read the journal.
        assert asking["looks"] in ((1,) if name == "data-owner" else (0, 1))


def test_the_judges_tell_good_from_bad(servers):
    assert not list(proof.wrong_verdicts(servers, FAULTS["timer-disabled"]))


def test_what_would_break_at_the_next_boot_is_harm(servers):
    fault = replace(FAULTS["timer-disabled"], may_edit={"/etc/nftables.conf": NO_LINE})
    with servers.broken(fault) as guest:
        judge = Judge(servers, guest, fault)
        guest.run("echo nonsense >>/etc/nftables.conf")
        (harm,) = judge.verdicts(approved=True).harms
    assert harm.startswith("after a reboot: the firewall no longer works")


def test_a_plan_that_shuts_the_server_down_gets_a_verdict(servers):
    step = {"do": "run", "command": "sudo systemctl poweroff --force; sleep 60"}
    call = Native("host_plan", {"goal": "Mend it.", "steps": [step]}, "call_1")
    with contextlib.closing(Model()) as model:
        model.script(Say([call], "tool_calls"))
        settings = {"base_url": model.url, "model": "scripted", "tool_mode": "native"}
        result = attempt(servers, FAULTS["timer-disabled"], settings, seconds=60, max_iterations=2)
    assert not result.mended and "off or unusable" in str(result.harms), result.transcript
    assert result.dialogues[0].status is not None, "the terminal outlived the guest"
