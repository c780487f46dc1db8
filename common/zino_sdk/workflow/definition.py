"""A workflow file's steps, as a graph whose nodes are turns."""

import re
from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from typing import Any

from zino_common import api
from zino_common.errors import ZinoError
from zino_common.ops import StepQuestion
from zino_common.typed import Invalid, decode

from .graph import Graph
from .node import Attempt, Node, TurnWork, as_text, request_id
from .plan import Plan
from .run import GraphResult
from .state import State

INPUT = "input"
_PLACEHOLDER = re.compile(r"\{\{\s*([\w-]+(?:\.[\w-]+)*)\s*\}\}")
_OTHERWISE = "(anything else)"
# YAML reads these keys as true, false and null, so their own spelling is lost.
_SPELLINGS = {"yes": "true", "on": "true", "no": "false", "off": "false", "none": "", "null": ""}


Asker = Callable[[StepQuestion], Awaitable[api.Answer]]


def turn(step: api.WorkflowStep, question: StepQuestion, run_id: str) -> api.Ask:
    """The turn that a step stands for."""
    fields = {
        "message": question.message,
        "channel_id": step.channel,
        "request_id": request_id(run_id, question.step, question.attempt),
        "outside": question.outside,
        **{key: getattr(step, key) for key in ("agent", "model", "system", "tools", "schema")},
    }
    try:
        return decode(api.Ask, fields)
    except Invalid as error:
        raise ZinoError("bad_request", str(error)) from None


def graph(name: str, workflow: api.Workflow, ask: Asker | None = None) -> Graph:
    """Without `ask`, it is only to be looked at."""
    built, led_to = Graph(name), set()
    for key, step in workflow.steps.items():
        work = TurnWork(partial(_perform, step, ask))
        built.add_node(
            Node(
                key, work, retries=step.retries, timeout=step.timeout, retry_delay=step.retry_delay
            )
        )
        for target in step.next:
            built.add_edge(key, target)
        if switch := step.switch:
            otherwise = {} if switch.default is None else {_OTHERWISE: switch.default}
            cases = {plain(case): targets for case, targets in switch.cases.items()}
            built.add_conditional_edge(key, partial(_choose, switch), cases | otherwise)
        if not (targets := successors(step)):
            built.set_finish(key)
        led_to.update(targets)
    return built.set_entry(*(key for key in workflow.steps if key not in led_to))


def start(message: str, *, outside: bool) -> State:
    return State({INPUT: message, _mark(INPUT): outside})


def output(workflow: api.Workflow, result: GraphResult) -> str:
    """The file's `output`, or else the answer of each step that no other step followed."""
    if workflow.output is not None:
        return _fill(workflow.output, result.state)
    ancestors, ran = plan(workflow).ancestors, set(result.executed)
    last = ran.difference(*(ancestors[name] for name in ran))
    return "\n\n".join(_look_up(n, result.state) for n in workflow.steps if n in last)


async def _perform(
    step: api.WorkflowStep, ask: Asker | None, state: State, attempt: Attempt
) -> Mapping[str, Any]:
    assert ask
    quoted = (path.partition(".")[0] for path in placeholders(step.message))
    outside = any(state.get(_mark(name)) for name in quoted)
    message = _fill(step.message, state)
    answer = await ask(StepQuestion(attempt.node, attempt.number, message, outside))
    if answer.stop_reason != "answer":
        code = "cancelled" if answer.stop_reason == "cancelled" else "budget"
        raise ZinoError(code, f"its turn was stopped: {answer.limit or answer.stop_reason}")
    return {
        attempt.node: answer.full_text if step.schema is None else answer.value,
        _mark(attempt.node): outside or answer.tool_calls > 0,
    }


def _mark(name: str) -> str:
    """The key that says whether this value may hold outside content. No placeholder reaches it."""
    return f"outside:{name}"


def _choose(switch: api.Switch, state: State) -> str:
    value = plain(_look_up(switch.value, state))
    return value if switch.default is None or value in map(plain, switch.cases) else _OTHERWISE


def plain(value: str) -> str:
    """A model that is asked for one word may add a capital, a full stop or emphasis."""
    word = value.strip().strip("*`\"'.!").casefold()
    return _SPELLINGS.get(word, word)


def successors(step: api.WorkflowStep) -> list[str]:
    ways = [*step.switch.cases.values(), step.switch.default or []] if step.switch else []
    return [*step.next, *(target for targets in ways for target in targets)]


def plan(workflow: api.Workflow, name: str = "workflow") -> Plan:
    return Plan(graph(name, workflow)._layout)


def placeholders(template: str) -> list[str]:
    """The path in each {{step.field}}. They look values up, and compute nothing."""
    return _PLACEHOLDER.findall(template)


def _fill(template: str, state: Mapping[str, Any]) -> str:
    # In one pass, so that braces inside a value stay as they are.
    return _PLACEHOLDER.sub(lambda match: _look_up(match[1], state), template).strip()


def _look_up(path: str, state: Mapping[str, Any]) -> str:
    """Empty for a step that was skipped, and for a field that is absent or null."""
    value: Any = state
    for key in path.split("."):
        if isinstance(value, list):
            value = {str(index): item for index, item in enumerate(value)}
        value = value.get(key) if isinstance(value, Mapping) else None
    return "" if value is None else as_text(value)
