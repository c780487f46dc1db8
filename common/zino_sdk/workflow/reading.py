"""Reads a workflow file, and finds its mistakes before any step has cost anything."""

import json
import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

from zino_common import api
from zino_common.config import yamlfile
from zino_common.errors import advise, brief
from zino_common.typed import Invalid, KeyPath

from . import definition
from .errors import CycleError

MAX_STEPS = 200
_STEP_NAME = re.compile(r"[^\W\d][\w-]{0,59}")


def read(path: Path) -> api.Workflow:
    document = yamlfile.read(path)
    workflow = document.decode(api.Workflow)
    try:
        _check(workflow, path.stem, document.data["steps"])
    except Invalid as error:
        raise document.mistake(error) from None
    return workflow


def _check(workflow: api.Workflow, name: str, as_written: Collection[object]) -> None:
    if not 0 < len(workflow.steps) <= MAX_STEPS:
        raise Invalid(f"must hold from 1 to {MAX_STEPS} steps", ("steps",))
    for key in as_written:
        if not isinstance(key, str) or key == definition.INPUT or not _STEP_NAME.fullmatch(key):
            rule = "up to 60 letters, digits, - and _, other than input, yes, no, on and off"
            raise Invalid(f"{brief(key)} can't name a step; use {rule}", ("steps", str(key)))
        _check_step(workflow, key)
    try:
        ancestors = definition.plan(workflow, name).ancestors
    except CycleError as error:
        raise Invalid(error.message, ("steps",)) from None
    for key, step in workflow.steps.items():
        for path in definition.placeholders(step.message):
            _check_path(workflow, path, ancestors[key], ("steps", key, "message"))
        if step.switch:
            keys = ("steps", key, "switch", "value")
            _check_path(workflow, step.switch.value, {key, *ancestors[key]}, keys)
    for path in definition.placeholders(workflow.output or ""):
        _check_path(workflow, path, workflow.steps, ("output",))


def _check_step(workflow: api.Workflow, key: str) -> None:
    step = workflow.steps[key]
    for target in definition.successors(step):
        if target not in workflow.steps:
            problem = f"no step is named {brief(target)}; {advise(target, workflow.steps)}"
            raise Invalid(problem, ("steps", key, "next" if target in step.next else "switch"))
    if step.switch:
        cases = step.switch.cases
        if not cases or len(set(map(definition.plain, cases))) < len(cases):
            problem = "must hold one case or more, which differ by more than their capitals"
            raise Invalid(problem, ("steps", key, "switch", "cases"))
    try:
        storable = json.loads(json.dumps(step.schema, allow_nan=False)) == step.schema
    except (TypeError, ValueError):
        storable = False
    if not storable:
        problem = "holds a value or key that JSON lacks, such as a date; put it in quotes"
        raise Invalid(problem, ("steps", key, "schema"))


def _check_path(workflow: api.Workflow, path: str, known: Collection[str], keys: KeyPath) -> None:
    name, *fields = path.split(".")
    if name != definition.INPUT and name not in workflow.steps:
        advice = advise(name, [definition.INPUT, *workflow.steps])
        raise Invalid(f"{brief(name)} is neither the input nor a step; {advice}", keys)
    if name != definition.INPUT and name not in known:
        raise Invalid(f"step {name!r} doesn't come before this one; lead here with `next`", keys)
    schema: Any = workflow.steps[name].schema if name in workflow.steps else None
    if fields and schema is None:
        raise Invalid(f"{name!r} is text and has no fields; only a step with a `schema` has", keys)
    for field in fields:
        if not isinstance(schema, dict):
            return
        properties = schema.get("properties")
        if not isinstance(properties, dict):
            schema = schema.get("items")
        elif field in properties:
            schema = properties[field]
        else:
            problem = f"the schema of {name!r} has no {brief(field)}; {advise(field, properties)}"
            raise Invalid(problem, keys)
