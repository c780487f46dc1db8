"""Finds the action of root's that a short order names. Left alone, a small model says "Restarting"
and calls nothing."""

import re

from zino_common.ops import RequiredCall
from zino_common.policy.host_access import ACTION
from zino_common.prompt.parts import CLIENT

from ..task import Task

_ORDER = re.compile(
    r"(?:please |(can you ))?(\w+) ([\w .@'-]{1,60}?)(?:,? please| now)?(?(1)[.!?]|[.!])?"
)
_FILLERS = {"the", "my", "all", "service", "s"}
_RUNS = ("run", "install", "apply", "do")
_VERB = re.compile(r"(?:re)?(?:start|load|build)|stop|clea[nr]|vacuum|renew|rotate|flush|prune|set")
"""A name may begin with a noun, and "security upgrades" orders nothing."""


def ordered(task: Task) -> RequiredCall | None:
    """The order must have the action's whole name, and besides that only choices of root's."""
    # A client's own tool of that name may have any schema.
    tool = next(
        (each for each in task.tools if each.name == ACTION and each.service != CLIENT), None
    )
    if not (tool and (order := _ORDER.fullmatch(task.request.strip().lower()))):
        return None
    verb, words = order[2], _words(order[3])
    enums = {key: own.get("enum", []) for key, own in tool.parameters["properties"].items()}
    names = enums.pop("name")
    chosen = {
        key: found
        for key, values in enums.items()
        if (found := [v for v in values if isinstance(v, str) and set() < _words(v) <= words])
    }
    rest = words.difference(*(_words(value) for found in chosen.values() for value in found))
    if rest & (enums.keys() - chosen.keys()):  # "Restart the unit" doesn't say which.
        return None
    for name in names:
        own = _words(name)
        is_whole = rest <= own <= {verb, *words, *chosen}  # "nginx" stands for "unit".
        is_named = name.startswith(f"{verb}-") and _VERB.fullmatch(verb) and is_whole
        if words and (is_named or (verb in _RUNS and rest == own)):
            return RequiredCall(ACTION, {"name": [name], **chosen})
    return None


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", text.lower())) - _FILLERS
