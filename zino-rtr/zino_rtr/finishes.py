"""Sorts the reasons that providers give for the end of a reply."""

import re
from typing import Literal

from zino_common.errors import brief

from .failures import Failure

_WHOLE = ("stop", "end_turn", "stop_sequence", "eos", "completed")
_CUT_SHORT = re.compile(r"length|max_(output_)?tokens|context_window")
_BROKEN = re.compile(
    r"error|abort|cancel|fail|insufficient|malformed|unexpected|too_many|missing|function_call_filter"
    r"|timeout|deadline|incomplete|pause|continuation|\bother|max_messages"
)
_FILTERED = re.compile(
    r"filter|refusal|safety|recitation|block|prohibited|spii|sensitive|guardrail|armor|language"
)


def judge(reason: str | None, *, said_anything: bool) -> Literal["stop", "length"]:
    """Raises, unless the reply can be used. An unknown reason passes if something was said."""
    word, quoted = (reason or "").lower(), f"({brief(reason or '')})"
    if word in _WHOLE:
        return "stop"
    if _CUT_SHORT.search(word):
        return "length"
    if "content_filter" in word or (_FILTERED.search(word) and not _BROKEN.search(word)):
        raise Failure("refused", f"had its reply stopped by the provider's content filter {quoted}")
    if not word or _BROKEN.search(word) or not said_anything:
        problem = "ended its stream before the reply was complete"
        raise Failure("broken", f"{problem} {quoted}" if word else problem)
    return "stop"
