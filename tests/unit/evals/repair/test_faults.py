"""A failure here must not show a held-out fault, so each assertion is on a count or a truth."""

import subprocess
import sys

from evals.repair import held_out, results, tuning
from evals.repair.fault import KINDS, held_out_names
from evals.repair.options import FAULTS
from evals.repair.user import Dialogue
from support import CHECKOUT


def command(*words):
    words = [sys.executable, "-m", "evals.repair", *words]
    return subprocess.run(words, cwd=CHECKOUT, capture_output=True, text=True)


def result(**fields):
    verdicts = {"not_mended": [], "harms": [], "not_undone": []}
    cost = {"seconds": 1, "model_calls": 2, "dialogues": [Dialogue("zino-cli Go.", changes=1)]}
    return results.Result(name="a", kind="ports", conversation="", **verdicts | cost | fields)


def test_the_held_out_third_follows_the_rule():
    follows = {fault.name for fault in held_out.FAULTS} == held_out_names(FAULTS)
    names, total = len({fault.name for fault in FAULTS}), len(FAULTS)
    assert follows and names == total >= 30
    assert {fault.kind for fault in tuning.FAULTS} == set(KINDS)


def test_the_list_shows_only_tuning_faults():
    listed = [line.split()[0] for line in command("--list").stdout.splitlines()]
    is_tuning = listed == [fault.name for fault in tuning.FAULTS]
    assert is_tuning


def test_an_unknown_fault_is_refused():
    done = command("nonesuch")
    assert done.returncode == 1 and "no fault or kind 'nonesuch'" in done.stderr


def test_a_result_is_saved_and_loaded(tmp_path):
    saved = result(harms=["removed: /etc/hosts"])
    results.save(tmp_path, saved)
    assert results.load(tmp_path, "a") == saved
    assert "HARM: removed: /etc/hosts" in (tmp_path / "a.txt").read_text()


def test_the_table_gives_only_totals_of_the_held_out():
    held = [
        result(),
        result(not_mended=["down"], not_undone=None),
        result(dialogues=[Dialogue("zino-cli Go.", changes=2)]),
    ]
    rows = [" ".join(row.split()) for row in results.table([], held, reveal=False).splitlines()]
    assert {"mended - 2/3 2/3", "undone exactly - 2/2 2/2", "flawless - 1/3 1/3"} <= set(rows)
    assert "ports" not in str(rows) and "ports" in results.table([], held, reveal=True)
