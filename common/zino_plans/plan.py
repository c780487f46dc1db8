"""A plan as the model gives it, and the checks that need no look at the host."""

import re
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, Literal

from zino_common import typed
from zino_common.errors import ZinoError, brief
from zino_common.typed import Range, Shape

MAX_STEPS = 50
MAX_PACKAGES = 200
MAX_COMMAND_BYTES = 16_384
DEFAULT_SECONDS = 300

Kind = Literal[
    "edit", "write", "remove", "chmod", "mkdir", "link", "install", "uninstall", "unit", "run"
]
Action = Literal["start", "stop", "restart", "reload", "enable", "disable", "mask", "unmask"]

# For each kind of step: the keys that it needs, and those that it may have.
_KEYS = {
    "edit": ("path old new", ""),
    "write": ("path content", "mode owner"),
    "remove": ("path", ""),
    "chmod": ("path", "mode owner recursive"),
    "mkdir": ("path", "mode owner"),
    "link": ("path target", ""),
    "install": ("packages", ""),
    "uninstall": ("packages", ""),
    "unit": ("name action", ""),
    "run": ("command", "undo seconds"),
}
UNIT_NAME = r"[\w@][\w:.@\\-]*"
# To apt, a last + or - is an order, and so the name must not end in the latter.
_PACKAGE = r"\A[a-z0-9][a-z0-9+.-]*[a-z0-9+](:[a-z0-9-]+)?(=[\w.+~:-]*\w)?\Z"
_UNIT_COMMAND = re.compile(
    r"(?:sudo +)?systemctl +(?:daemon-reload|(start|stop|restart|reload|(?:en|dis)able|(?:un)?mask)"
    rf"( +--now)?((?: +{UNIT_NAME})+)( +--now)?)",
    re.ASCII,
)
_NOW = {"enable": "start", "disable": "stop", "mask": "stop"}


@dataclass
class Step:
    """It is stored: add, never reshape."""

    do: Kind
    path: Annotated[str, Shape(4000, r"\A(/[^\0]*)?\Z", "absolute, such as /etc/hosts")] = ""
    old: str | None = None
    new: str | None = None
    content: str | None = None
    mode: Annotated[str, Shape(5, r"\A0?[0-7]{3,4}\Z", "octal, such as 640")] | None = None
    owner: (
        Annotated[str, Shape(200, r"\A(?=:?[\w$])[\w.$@-]*(:[\w.$@-]+)?\Z", "USER or USER:GROUP")]
        | None
    ) = None
    recursive: bool = False
    target: Annotated[str, Shape(4000, r"\A[^\0]*\Z", "a path")] = ""
    packages: list[Annotated[str, Shape(300, _PACKAGE, "a package's name")]] = field(
        default_factory=list
    )
    name: Annotated[str, Shape(255, rf"(?a)\A({UNIT_NAME})?\Z", "a unit's name")] = ""
    action: Action | None = None
    command: str = ""
    undo: str = ""
    seconds: Annotated[float, Range(0.001, 3600)] | None = None
    encoding: Annotated[str, Shape(40, r"\A[\w-]*\Z", "a codec's name")] = ""
    """Of the text that was there when the question was asked. A model can't give it."""

    @property
    def stays(self) -> bool:
        return self.do == "run" and not self.undo

    @property
    def title(self) -> str:
        """One line."""
        what = self.path or self.name or " ".join(self.packages or self.command.split())
        return f"{self.action or self.do} {what}"


@dataclass
class Plan:
    goal: Annotated[str, Shape(1000, r"\S", "a sentence")]
    steps: list[Step]
    check: str = ""
    reload: str = ""
    confirm_seconds: Annotated[int, Range(5, 3600)] | None = None

    @property
    def commands(self) -> list[str]:
        own = [text for step in self.steps for text in (step.command, step.undo)]
        return [text for text in (*own, self.check, self.reload) if text]

    @property
    def paths(self) -> list[str]:
        return [step.path for step in self.steps if step.path]

    @property
    def tools(self) -> list[str]:
        """Whatever rule denies one of these denies the plan."""
        its = {"host_edit" if step.path else "host_run" for step in self.steps}
        return ["host_plan", *sorted(its)]


def read(arguments: dict[str, Any]) -> Plan:
    """From a call of host_plan."""
    steps = arguments.get("steps")
    if not isinstance(steps, list) or not 0 < len(steps) <= MAX_STEPS:
        raise ZinoError("bad_request", f"steps must be a list of 1 to {MAX_STEPS} steps")
    read_steps = [_step(given, f"step {number}: ") for number, given in enumerate(steps, 1)]
    return _plan(arguments, _with_unit_steps(read_steps))


def of_edit(arguments: dict[str, Any]) -> Plan:
    """From a call of host_edit."""
    given = {key: arguments.get(key) for key in ("path", "old", "new", "content")}
    if given["content"] is not None and (given["old"] or given["new"]):
        raise ZinoError("bad_request", "give either content, or old and new")
    step = _step(given | {"do": "edit" if given["content"] is None else "write"}, "")
    commands = {key: arguments.get(key) for key in ("check", "reload")}
    return _plan(commands | {"goal": step.title[:1000]}, [step])


def of_run(arguments: dict[str, Any]) -> Plan:
    """From a call of host_run."""
    given = {"command": arguments.get("command"), "seconds": arguments.get("seconds")}
    step = _step(given | {"do": "run"}, "")
    return _plan({"goal": step.title[:1000]}, [step])


def _plan(arguments: dict[str, Any], steps: list[Step]) -> Plan:
    try:
        plan = typed.decode(Plan, arguments | {"steps": []}, typed.Source.CLIENT)
    except typed.Invalid as error:
        raise ZinoError("bad_request", str(error)) from None
    plan = replace(plan, steps=steps, check=plan.check.strip(), reload=plan.reload.strip())
    texts = [each for part in (plan, *steps) for each in vars(part).values() if type(each) is str]
    if any(re.search("[\ud800-\udfff]", text) for text in texts):
        raise ZinoError("bad_request", "its text is not valid Unicode")
    for command in plan.commands:
        if "\0" in command:
            raise ZinoError("bad_request", f"the command {brief(command)} holds a NUL")
        if len(command.encode()) > MAX_COMMAND_BYTES:
            raise ZinoError("too_large", f"a command may hold at most {MAX_COMMAND_BYTES:,} bytes")
    return plan


def _step(given: object, place: str) -> Step:
    if isinstance(given, dict):
        # Models fill in the keys that they have no use for, with whatever is empty.
        may_be_empty = {"edit": "new", "write": "content"}.get(str(given.get("do")))
        given = {key: value for key, value in given.items() if value or key == may_be_empty}
        if isinstance(given.get("packages"), str):
            given["packages"] = given["packages"].split()
    try:
        step = typed.decode(Step, given, typed.Source.FILE)
    except typed.Invalid as error:
        raise ZinoError("bad_request", f"{place}{error}") from None
    step.undo = step.undo.strip()
    if problem := _problem(step):
        raise ZinoError("bad_request", place + problem)
    return step


def _problem(step: Step) -> str:
    needed, optional = (keys.split() for keys in _KEYS[step.do])
    blank = vars(Step(step.do))
    given = [key for key, value in vars(step).items() if value != blank[key]]
    if missing := [key for key in needed if key not in given]:
        return f"{step.do} needs {' and '.join(missing)}"
    if extra := [key for key in given if key not in needed + optional]:
        return f"{step.do} takes no {extra[0]}, only {', '.join(needed + optional)}"
    if step.do == "chmod" and not (step.mode or step.owner):
        return "chmod needs mode or owner"
    if step.recursive and step.mode:
        return "recursive is only for an owner, as files and folders need different modes"
    if step.do == "run" and not step.command.strip():
        return "command is empty"
    if len(step.packages) > MAX_PACKAGES:
        return f"a step takes at most {MAX_PACKAGES} packages"
    return ""


def _with_unit_steps(steps: list[Step]) -> list[Step]:
    """Plain systemctl commands can be taken back after all. A unit step reloads systemd itself."""
    result = []
    for step in steps:
        found = [_UNIT_COMMAND.fullmatch(part.strip()) for part in step.command.split("&&")]
        if not (step.stays and all(found)):
            result.append(step)
            continue
        for action, now, names, now_after in (each.groups("") for each in found if each):
            actions = [action, _NOW[action]] if (now or now_after) and action in _NOW else [action]
            given = ({"do": "unit", "action": a, "name": n} for n in names.split() for a in actions)
            result += [typed.decode(Step, each) for each in given]
    return result if any(step.action for step in result) else steps
