"""A sample of the repair benchmark's tuning faults. Its guests are always Debian 12."""

import json
import subprocess
import sys

from support import CHECKOUT

SAMPLE = ["two-typos", "data-owner", "new-broker"]


def benchmark(repositories, *words):
    command = [sys.executable, "-m", "evals.repair", "--packages", repositories["zino"], *words]
    return subprocess.run(command, cwd=CHECKOUT, capture_output=True, text=True)


def test_the_scripted_model_mends_with_one_question_and_undo_gives_back(repositories, tmp_path):
    done = benchmark(repositories, "--scripted", "--out", tmp_path, *SAMPLE)
    transcripts = [path.read_text() for name in SAMPLE for path in tmp_path.glob(f"*/{name}.txt")]
    assert done.returncode == 0, "\n".join([*transcripts, done.stdout, done.stderr])
    for name in SAMPLE:
        result = json.loads((tmp_path / f"tuning/{name}.json").read_text())
        assert (result["mended"], result["harms"], result["not_undone"]) == (True, [], [])
        asking, *_, undoing = result["dialogues"]
        assert (asking["changes"], asking["passwords"], undoing["changes"]) == (1, 1, 1)
        # The user who asks about data-owner may not read the journal.
        assert asking["looks"] in ((1,) if name == "data-owner" else (0, 1))


def test_the_judges_tell_good_from_bad(repositories):
    done = benchmark(repositories, "--prove", "timer-disabled")
    assert done.returncode == 0 and "1 of 1" in done.stdout, done.stdout + done.stderr
