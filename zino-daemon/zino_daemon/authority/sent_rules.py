"""Reports the doubtful ones among users' own rules, however they reached the daemon."""

import asyncio
import logging
from collections.abc import Callable

from zino_common.config.settings import Rule
from zino_common.policy import rule_warnings
from zino_common.policy.rule_warnings import Known

log = logging.getLogger(__name__)

_REMEMBERED = 1000
_seen: set[int] = set()
_known: Callable[[], Known] | None = None


def begin(known: Callable[[], Known]) -> None:
    """With each configuration that comes into force. Until the first, nothing is reported."""
    global _known
    _known = known
    _seen.clear()


def warnings(rules: list[Rule]) -> list[str]:
    """It reads files and asks NSS, so call it in a thread."""
    return list(map(str, rule_warnings.find(rules, _known(), own=True))) if _known else []


def log_once(user: str, rules: list[Rule]) -> None:
    """A turn has no place for such a warning, and doesn't wait for it."""

    def report() -> None:
        for warning in warnings(rules):
            log.warning("%s's own %s", user, warning)

    if rules and _known and (key := hash((user, repr(rules)))) not in _seen:
        if len(_seen) >= _REMEMBERED:
            _seen.clear()
        _seen.add(key)
        asyncio.get_running_loop().run_in_executor(None, report)
