"""`make test-model`: how many small tasks a real model gets right with real tools.

Arguments name the tasks to run; the default is all. The exit status is 0 if all of them pass.
"""

import hashlib
import json
import re
import subprocess
import sys
import time
from dataclasses import dataclass
from functools import partial

from trial import run_trial

TURN_SECONDS = 600


@dataclass(frozen=True)
class Task:
    name: str
    # Sent in order to a channel of the task's own. The last one's answer is judged.
    messages: tuple[str, ...]
    expected: str
    needs_tool: bool = True


TASKS = (
    Task("multiply", ("Use python to compute 7919 * 6841.",), str(7919 * 6841)),
    Task("power", ("What is 3 to the power of 27? Use python.",), str(3**27)),
    Task(
        "sum",
        ("Use python to add up the squares of the numbers from 1 to 137.",),
        str(sum(n * n for n in range(138))),
    ),
    Task("reverse", ("Use python to reverse the string 'marzipan'.",), "napizram"),
    Task("weekday", ("Use python to find which day of the week 2031-03-14 is.",), "Friday"),
    Task("count", ("Run `seq 17 7 4000 | wc -l` and tell me the result.",), "570"),
    Task(
        "checksum",
        ("Use bash to get the MD5 checksum of the text zino, with no newline.",),
        hashlib.md5(b"zino").hexdigest(),
    ),
    Task("no-tool", ("What is the capital of France?",), "Paris", needs_tool=False),
    Task(
        "workspace",
        (
            # The number never appears in the history, so only the file can supply it.
            "Run this in bash: echo $((6007 * 389)) > number.txt",
            "Use bash to read number.txt. What does it hold?",
        ),
        str(6007 * 389),
    ),
    Task(
        "history",
        ("My cat is called Biscotti. Just say OK.", "What is my cat called?"),
        "Biscotti",
        needs_tool=False,
    ),
)


def fault_in(task: Task, cli: list[str]) -> str | None:
    """Run the task, and say what went wrong, if anything did."""
    for message in task.messages:
        command = [*cli, "--channel", task.name, "--json", "ask", "-n", "--", message]
        try:
            turn = subprocess.run(command, capture_output=True, text=True, timeout=TURN_SECONDS)
        except subprocess.TimeoutExpired:
            return f"no answer in {TURN_SECONDS} s"
        if turn.returncode != 0:
            return f"exit status {turn.returncode}: {(turn.stdout or turn.stderr).strip()[-300:]}"
    done = json.loads(turn.stdout)
    if not mentions(done["full_text"], task.expected):
        return f"expected {task.expected}, got {done['full_text'][:300]!r}"
    if task.needs_tool and not done["tool_calls"]:
        return "answered without a tool"
    return None


def mentions(answer: str, expected: str) -> bool:
    """Whether the answer holds the expected word, or number, with or without thousands commas."""
    plain = re.sub(r"(?<=\d),(?=\d{3})", "", answer)
    return re.search(rf"\b{re.escape(expected)}\b", plain, re.IGNORECASE) is not None


def run_tasks(tasks: list[Task], cli: list[str]) -> int:
    passed = 0
    for task in tasks:
        start = time.monotonic()
        fault = fault_in(task, cli)
        passed += fault is None
        verdict = f"FAIL  {fault}" if fault else "ok"
        print(f"{task.name:10} {time.monotonic() - start:4.0f} s  {verdict}", flush=True)
    print(f"{passed} of {len(tasks)} passed")
    return 0 if passed == len(tasks) else 1


if __name__ == "__main__":
    by_name = {task.name: task for task in TASKS}
    if unknown := [name for name in sys.argv[1:] if name not in by_name]:
        sys.exit(f"There is no task {unknown[0]!r}. Choose from: {', '.join(by_name)}.")
    run_trial(partial(run_tasks, [by_name[name] for name in sys.argv[1:] or by_name]))
