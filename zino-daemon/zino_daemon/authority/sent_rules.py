"""Reports the doubtful ones among users' own rules, however they reached the daemon."""

import asyncio
import logging
from collections.abc import Callable

from zino_common.config.settings import Mode, Policy, Rule
from zino_common.errors import ZinoError
from zino_common.policy import rule_warnings
from zino_common.policy.callers import Caller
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


def check_choices(policy: Policy, caller: Caller, mode: Mode | None, rules: list[Rule]) -> None:
    """A user can narrow the policy, never widen it."""
    if any(rule.action == "allow" for rule in rules):
        raise ZinoError("forbidden", "your own rules can only ask or deny; only root can allow")
    if mode == "bypass" and not caller.is_among(policy.bypass):
        remedy = f"root can add {caller.user} to policy.bypass in zino.yaml"
        raise ZinoError("forbidden", f"you may not use the mode bypass; {remedy}")
    if policy.mode == "never" and mode in ("ask", "edits"):
        raise ZinoError("forbidden", f"policy.mode is never, so the mode {mode} would widen it")
    _log_once(caller.user, rules)


def warnings(rules: list[Rule]) -> list[str]:
    """It reads files and asks NSS, so call it in a thread."""
    return list(map(str, rule_warnings.find(rules, _known(), own=True))) if _known else []


def _log_once(user: str, rules: list[Rule]) -> None:
    """A turn has no place for such a warning, and doesn't wait for it."""

    def report() -> None:
        for warning in warnings(rules):
            log.warning("%s's own %s", user, warning)

    if rules and _known and (key := hash((user, repr(rules)))) not in _seen:
        if len(_seen) >= _REMEMBERED:
            _seen.clear()
        _seen.add(key)
        asyncio.get_running_loop().run_in_executor(None, report)
