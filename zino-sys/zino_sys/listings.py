"""Lists of agents and skills, whose size doesn't grow with their number.

Some stand in the prompt. The tool `find_skill` gives those that share rare words with a query.
"""

import math
import re
from collections import Counter
from collections.abc import Iterable
from typing import get_args

from zino_common import api, ops
from zino_common.prompt import tokens
from zino_common.prompt.record import Result
from zino_common.roles.role import Layer, Role
from zino_common.wire.peer import Request

from .library import Library

LIST_BYTES = 1600
COMPACT_BYTES = 72
_DESCRIPTION_BYTES = (400, 200, 100)
MAX_FOUND = 8

# Chinese and Japanese have no spaces, so each of their characters is a word.
_WORD = r"[\u3040-\u9fff]|[^\W_\u3040-\u9fff]+"  # Slow to compile, so not until it is used.
_ENDING = re.compile(r"(?<=\w{3})(?:ing|ed|es|e|(?<!s)s)$")


def described(roles: list[Role], rest: str) -> str:
    """All, with descriptions as long as there is room for, or else some and `rest`."""
    nearest = _nearest_first(roles)[: LIST_BYTES // 4]
    for size in _DESCRIPTION_BYTES:
        lines = _fitting((_line(role, size) for role in nearest), LIST_BYTES)
        if len(lines) == len(roles):
            return "\n".join(lines)
    return "\n".join([*lines, f"And {len(roles) - len(lines)} more{rest}."])


def named(roles: list[Role], rest: str) -> str:
    names = _fitting((role.name for role in _nearest_first(roles)), COMPACT_BYTES)
    return ", ".join(names if len(names) == len(roles) else [*names, f"more{rest}"])


def _line(role: Role, size: int) -> str:
    text = role.description.encode()[:size].decode(errors="ignore")
    return f"- {role.name}: {text}{'' if text == role.description else '…'}"


def _nearest_first(roles: list[Role]) -> list[Role]:
    order = get_args(Layer)
    return sorted(roles, key=lambda role: -order.index(role.layer))


def _fitting(texts: Iterable[str], room: int) -> list[str]:
    kept = []
    for text in texts:
        if (room := room - len(text.encode()) - 2) < 0:
            break
        kept.append(text)
    return kept


async def find_skill(library: Library, request: Request, order: ops.Execute) -> Result:
    call, query = order.call, str(order.call.arguments.get("query", ""))[:4000]
    await request.emit(
        api.ToolStart("tool", call.name, " ".join(query[:200].split()), call.call_id)
    )
    skills = await library.usable(request, "skill", order.skills)
    text = "\n".join(_line(skill, 500) for skill in ranked(skills, query)[:MAX_FOUND])
    text = text or f"None of the {len(skills)} skills matches. Try other words, or do without."
    return Result(call.call_id, True, tokens.shorten(text, order.output_bytes))


def ranked(skills: list[Role], query: str) -> list[Role]:
    wanted = _stems(query)
    shared = [wanted & _stems(f"{skill.name} {skill.description}") for skill in skills]
    counts = Counter(word for words in shared for word in words)

    def score(skill: Role, words: set[str]) -> float:
        in_name = _stems(skill.name)
        return sum(math.log1p(len(skills) / counts[w]) * (1 + (w in in_name)) for w in words)

    matches = [(skill, words) for skill, words in zip(skills, shared, strict=True) if words]
    return [skill for skill, _ in sorted(matches, key=lambda match: -score(*match))]


def _stems(text: str) -> set[str]:
    return {_ENDING.sub("", word) for word in re.findall(_WORD, text.casefold())}
