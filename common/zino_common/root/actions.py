"""The tool host_action: how root's actions are shown to a model, and how a call is read."""

import contextlib
import itertools
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from ..errors import ZinoError, advise, brief
from ..prompt.parts import Tool
from ..schemas import arguments
from .requests import Action, Change, Outcome, Prepared

_MAX_CANDIDATES = 1000


def tool(shipped: Tool, actions: list[Action]) -> Tool:
    """Its arguments are flat, as a small model loses its way in a nested or branching schema."""
    listed = sorted(actions, key=lambda action: action.name)
    properties: dict[str, Any] = {"name": {"type": "string", "enum": [a.name for a in listed]}}
    lines = [shipped.description]
    for action in listed:
        own = {_argument(key): schema for key, schema in _parameters(action).items()}
        properties |= {key: _either(properties.get(key, each), each) for key, each in own.items()}
        needs = ", ".join(own)
        lines.append(f"{action.name}{needs and f' (with {needs})'}: {action.description}")
    parameters = shipped.parameters | {"properties": properties}
    return replace(shipped, description="\n".join(lines), parameters=parameters)


def read(actions: list[Action], given: dict[str, Any]) -> tuple[Action, Change]:
    """From a call's arguments. Models fill in other actions' parameters, so those are left out."""
    action = named(actions, str(given.get("name")))
    own = {key: given.get(_argument(key)) for key in _parameters(action)}
    return action, change(
        action, {key: each for key, each in own.items() if each not in (None, "")}
    )


def arguments_of(name: str, parameters: dict[str, Any]) -> dict[str, Any]:
    """Those of the call that would run it."""
    return {"name": name, **{_argument(key): value for key, value in parameters.items()}}


def named(actions: list[Action], name: str) -> Action:
    for action in actions:
        if action.name == name:
            return action
    advice = advise(name, (each.name for each in actions)) if actions else "it has listed none"
    raise ZinoError("not_found", f"root has listed no action {brief(name)} for you; {advice}")


def change(action: Action, parameters: dict[str, Any]) -> Change:
    """A number may come as text. zino-host checks the parameters again."""
    numbers = [key for key, each in _parameters(action).items() if each.get("type") == "integer"]
    parameters = {
        key: int(value) if key in numbers and re.fullmatch(r"-?[0-9]{1,18}", str(value)) else value
        for key, value in parameters.items()
    }
    if missing := [key for key in _parameters(action) if key not in parameters]:
        raise ZinoError("bad_request", f"{action.name} needs {' and '.join(missing)}")
    if problem := arguments.problem(action.parameters, parameters):
        raise ZinoError("bad_request", f"{action.name}: {problem}")
    return Change(action=action.name, parameters=parameters)


def same_as(actions: list[Action], steps: list[tuple[str, str]]) -> Change | None:
    """The action that does just these things to units, each a verb and a name."""
    for action in actions:
        for parameters in _candidates(action, [name for _, name in steps]):
            fill = partial(re.sub, r"\{\{ *(\w+) *\}\}", partial(_value_in, parameters))
            does = [(fill(verb), fill(name)) for verb, name in action.unit_steps]
            if len(does) == len(steps) and all(map(_stands_for, does, steps)):
                with contextlib.suppress(ZinoError):
                    return change(action, parameters)
    return None


def _candidates(action: Action, names: list[str]) -> Iterator[dict[str, str]]:
    spellings = [f"{n.removesuffix('.service')}{end}" for n in names for end in ("", ".service")]
    values = [schema.get("enum", spellings) for schema in _parameters(action).values()]
    for each in itertools.islice(itertools.product(*values), _MAX_CANDIDATES):
        yield dict(zip(_parameters(action), each, strict=True))


def _value_in(parameters: dict[str, str], placeholder: re.Match[str]) -> str:
    return parameters.get(placeholder[1], "")


def _stands_for(listed: tuple[str, str], wanted: tuple[str, str]) -> bool:
    """A restart starts a unit that is down."""
    same_verb = listed[0] == wanted[0] or (listed[0], wanted[0]) == ("restart", "start")
    return same_verb and listed[1].removesuffix(".service") == wanted[1].removesuffix(".service")


def title(wanted: Change) -> str:
    """As `zino-cli host run` takes it."""
    return " ".join([str(wanted.action), *(f"{k}={v}" for k, v in wanted.parameters.items())])


def as_plan(action: Action, wanted: Change) -> dict[str, Any]:
    """For a proposal, which has only its goal."""
    return {"goal": f"{action.description} ({title(wanted)})", "steps": []}


def detail(wanted: Change, prepared: Prepared) -> str:
    """For the audit trail, and for a question that a rule of the policy asks."""
    return f"as root: {title(wanted)}\n{prepared.question}"


def for_model(outcome: Outcome) -> str:
    return f"{outcome.summary}\n{outcome.output}".strip()


def succeeded(outcome: Outcome) -> bool:
    return outcome.state in ("applied", "unconfirmed", "undone")


def _parameters(action: Action) -> dict[str, Any]:
    return dict(action.parameters.get("properties", {}))


def _argument(parameter: str) -> str:
    """The tool's `name` is the action's."""
    return "its_name" if parameter == "name" else parameter


def _either(one: dict[str, Any], other: dict[str, Any]) -> dict[str, Any]:
    """For a parameter that two actions have. It lets through what either would."""
    shared = {key: value for key, value in one.items() if other.get(key) == value}
    if "enum" in one and "enum" in other:
        shared["enum"] = one["enum"] + [each for each in other["enum"] if each not in one["enum"]]
    return shared
