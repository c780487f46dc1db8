"""Leads a small model through a change to a file: list, read, see the error, edit, and check.

Left to itself it guesses at names and text, or writes the file anew and loses a part.
"""

import re
import shlex
import sys
from pathlib import PurePath

from zino_common.ops import RequiredCall

from ..requests import intent_checks
from ..requests.mentions import files_in, paths_in, stems
from ..task import Outcome, Task, edits_made, texts_read

MAX_READS = 4
MAX_EDITS = 2
"""The second is for when the check still fails."""
_MAX_CHOICES = 200

_COMPLAINT = re.compile(
    r"error|\b(?:fail|crash|die[sd]|bug|broke|invalid|exception|traceback|pass(?:es|ing)?\b|green"
    r"|unexpected|reject)|n.?t (?:\w+ )?(?:run|start|work|load|parse)|\b(?:work|runn)ing\b",
    re.IGNORECASE,
)
_ASSERTION = re.compile(r"^\s*(?:assert |self\.assert)", re.MULTILINE)
_ONLY_COMPILED = re.compile(
    r"""argv|input\(|stdin|while True|write|dump\(|['"][wax]b?\+?['"]|exec\(|eval\(|__import__"""
)
"""A program that needs input, may not end, or changes things is not run unasked."""
_INERT = {"collections", "csv", "dataclasses", "datetime", "decimal", "enum", "fractions", "math"}
_INERT |= {"functools", "itertools", "json", "random", "re", "statistics", "string", "sys"}
_INERT |= {"textwrap", "typing", "unittest", "__future__"}
"""Nor is one that imports anything but these, and the files that were read."""
_IMPORT = re.compile(r"\bfrom ([\w.]+) import .*|\bimport ([\w., ]+)")
_SYNTAX_CHECKS = {".py": "python3 -m ast", ".sh": "bash -n", ".json": "python3 -m json.tool"}


def next_calls(task: Task, done: list[Outcome]) -> list[RequiredCall]:
    """Each names a tool, not yet a shortcut. None, once the change is made."""
    texts, edits = texts_read(done), edits_made(done)
    if not edits and (reading := _reading(task, done)) is not None:
        return reading
    if not texts:  # It has written a file of its own.
        return []
    check = _check(task.request, texts)
    if check and done[-1][0].name in ("read", "edit") and done[-1][1].ok:
        return [RequiredCall("bash", {"command": [check]})]
    if edits and (edits >= MAX_EDITS or not error_in(done)):
        return []
    return [RequiredCall("edit", {"path": files_to_change(task.request, texts, error_in(done))})]


def error_in(done: list[Outcome]) -> str:
    """What the last command printed, if it failed."""
    results = [result for call, result in done if call.name == "bash"]
    return results[-1].text if results and results[-1].exit_status else ""


def files_to_change(request: str, texts: dict[str, str], error: str) -> list[str]:
    """The files to change. It would sooner change a test or a caller than the faulty function."""
    paths = list(texts)
    if _COMPLAINT.search(request):
        paths = [path for path in paths if not _is_test(path, texts)] or paths
    words = set(re.findall(r"\w+", request))
    raised = [p for name in files_in(error)[::-1] for p in paths if PurePath(p).name == name]
    defining = [p for p in paths if words.intersection(re.findall(r"\bdef (\w+)", texts[p]))]
    named = [path for path in paths if PurePath(path).name in files_in(request)]
    shared = {path: len(stems(request) & stems(f"{path} {texts[path]}")) for path in paths}
    most = max(shared.values(), default=0)
    return raised[:1] or defining or named or [path for path in paths if shared[path] == most]


def _is_test(path: str, texts: dict[str, str]) -> bool:
    tries_another = _ASSERTION.search(texts[path]) and _imported({path: texts[path]})
    return bool(tries_another or "test" in re.split(r"s?[\W_]", path))


def _reading(task: Task, done: list[Outcome]) -> list[RequiredCall] | None:
    """None once there is no more to read."""
    texts = texts_read(done)
    listings = [result.text for call, result in done if call.name == "glob" and result.ok]
    named = [each.path for each in task.attachments] or paths_in(task.request)
    is_lost = not named or any(call.name == "read" and not result.ok for call, result in done)
    imports = task.in_folder and _COMPLAINT.search(task.request) and _imported(texts)
    if not listings and (is_lost or imports):
        return [RequiredCall("glob", {"pattern": ["**/*"]})]
    if listings:
        named = _meant(task.request, listings[-1].splitlines(), texts)
    tried = {call.arguments.get("path") for call, _ in done if call.name == "read"}
    unread = [path for path in named if path not in tried][:_MAX_CHOICES]
    if not unread or len(texts) >= MAX_READS or (texts and len(named) > MAX_READS):
        return None if texts else []
    return [RequiredCall("read", {"path": unread[:1] if len(named) <= MAX_READS else unread})]


def _meant(request: str, listing: list[str], texts: dict[str, str]) -> list[str]:
    listed = [line for line in listing if re.fullmatch(r"[^\s\[]\S*", line)]
    listed = [path for path in listed if not re.search(r"__pycache__|\.git/|/$", path)]
    names, words = set(files_in(request)), set(re.findall(r"\w+", request.lower()))
    meant = [path for path in listed if names.intersection(files_in(path))]
    hinted = [path for path in listed if PurePath(path).stem.lower().lstrip(".") in words]
    found = list(texts) if texts and len(listed) > MAX_READS else []
    found += meant if names else hinted or ([] if found else listed)
    found += [path for path in listed if path.removesuffix(".py") in _imported(texts)]
    return list(dict.fromkeys(found))


def _imported(texts: dict[str, str]) -> set[str]:
    """As paths without .py, but for those of Python's own."""
    return {name.replace(".", "/") for name in _modules(texts) - sys.stdlib_module_names}


def _modules(texts: dict[str, str]) -> set[str]:
    code = "\n".join(text for path, text in texts.items() if path.endswith(".py"))
    lists = (one or several for one, several in _IMPORT.findall(code))
    return {words[0] for each in lists for name in each.split(",") if (words := name.split())}


def _may_run(request: str, texts: dict[str, str]) -> bool:
    read = {path.removesuffix(".py").replace("/", ".") for path in texts}
    is_inert = _modules(texts) <= _INERT | read and not _ONLY_COMPILED.search(
        "\n".join(texts.values())
    )
    return is_inert and not intent_checks.bans_running(request)


def _check(request: str, texts: dict[str, str]) -> str | None:
    """A command that shows the fault of which the user complains."""
    paths = [path for path in texts if PurePath(path).suffix in _SYNTAX_CHECKS]
    if not (paths and _COMPLAINT.search(request)):
        return None
    path = next((path for path in paths if _is_test(path, texts)), paths[0])
    if path.endswith(".py") and _may_run(request, texts):
        return f"python3 -B {shlex.quote(_as_operand(path))}"
    return f"{_SYNTAX_CHECKS[PurePath(path).suffix]} {shlex.quote(_as_operand(path))} >/dev/null"


def _as_operand(path: str) -> str:
    return f"./{path}" if path.startswith("-") else path
