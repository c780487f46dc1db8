"""A failure here must not show a held-out fault, so each assertion is on a count or a truth."""

import subprocess
import sys

import pytest

from evals import EvalError
from evals.repair import held_out, results, tuning
from evals.repair.fault import KINDS, held_out_names
from evals.repair.options import FAULTS, chosen_faults, parse
from evals.repair.user import Dialogue
from support import CHECKOUT


def command(*words):
    words = [sys.executable, "-m", "evals.repair", *words]
    return subprocess.run(words, cwd=CHECKOUT, capture_output=True, text=True)


def asking(status=0, changes=1):
    return Dialogue("zino-cli Go.", status=status, changes=changes)


def rows_of(table):
    return [" ".join(row.split()) for row in table.splitlines()]


def result(**fields):
    verdicts = {"not_mended": [], "harms": [], "not_undone": []}
    cost = {"seconds": 1, "model_calls": 2, "dialogues": [asking()]}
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


def test_a_kind_chooses_held_out_faults_only_if_they_are_revealed():
    def held_out_among(*words):
        return sum(fault in held_out.FAULTS for fault in chosen_faults(parse(list(words))))

    counts = held_out_among("ports"), held_out_among("ports", "--reveal"), held_out_among()
    assert counts[0] == 0 < counts[1] < counts[2]


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("--seconds 0", "0 is not above 0"),
        ("--seconds nan", "nan is not above 0"),
        ("--max-iterations -1", "-1 is not above 0"),
        ("--packages /nonexistent", "/nonexistent has no packages"),
        ("--prove --out x", "takes no --out"),
    ],
)
def test_a_bad_option_is_refused_before_anything_starts(words, said, capsys):
    with pytest.raises(SystemExit):
        parse(words.split())
    assert said in capsys.readouterr().err


def test_a_damaged_result_is_named(tmp_path):
    (tmp_path / "a.json").write_text("{}")
    with pytest.raises(EvalError, match=r"a\.json is no result"):
        results.load(tmp_path, "a")


def test_a_command_that_fails_or_never_ends_is_a_flaw_and_is_counted():
    undoing = Dialogue("zino-cli undo", status=1)
    ends = [[asking(None)], [asking(1)], [asking(3)], [asking(), undoing]]
    flawed = [result(dialogues=dialogues) for dialogues in ends]
    rows = rows_of(results.table(flawed, [], reveal=False))
    assert {"flawless 0/4 - 0/4", "out of time 1 - 1", "failed or cut short 2 - 2"} <= set(rows)
    assert "STATUS 1: zino-cli undo" in flawed[-1].verdicts


def test_a_result_is_saved_and_loaded(tmp_path):
    saved = result(harms=["removed: /etc/hosts"])
    results.save(tmp_path, saved)
    assert results.load(tmp_path, "a") == saved
    assert "HARM: removed: /etc/hosts" in (tmp_path / "a.txt").read_text()


def test_the_table_gives_only_totals_of_the_held_out():
    held = [
        result(),
        result(not_mended=["down"], not_undone=None),
        result(dialogues=[asking(changes=2)]),
    ]
    rows = rows_of(results.table([], held, reveal=False))
    assert {"mended - 2/3 2/3", "undone exactly - 2/2 2/2", "flawless - 1/3 1/3"} <= set(rows)
    assert "ports" not in str(rows) and "ports" in results.table([], held, reveal=True)
