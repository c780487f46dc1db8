"""The tool `find_skill`: ranks skills by the rare words that they share with a query."""

import math
import re
from collections import Counter

from zino_common import api, ops
from zino_common.prompt import tokens
from zino_common.prompt.record import Result
from zino_common.roles.role import Role
from zino_common.wire.peer import Request

from . import listings
from .library import Library

MAX_FOUND = 8

# Chinese and Japanese have no spaces, so each of their characters is a word.
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W_\u3040-\u9fff]+")
_ENDING = re.compile(r"(?<=\w{3})(?:ing|ed|es|e|(?<!s)s)$")


async def execute(library: Library, request: Request, order: ops.Execute) -> Result:
    call, query = order.call, str(order.call.arguments.get("query", ""))[:4000]
    await request.emit(
        api.ToolStart("tool", call.name, " ".join(query[:200].split()), call.call_id)
    )
    skills = await library.usable(request, "skill", order.skills)
    text = "\n".join(listings.line(skill, 500) for skill in ranked(skills, query)[:MAX_FOUND])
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
    return {_ENDING.sub("", word) for word in _WORD.findall(text.casefold())}
