"""Checks the mode and rules that a user has chosen, however they reached the daemon."""

import asyncio
import logging

from ..config.settings import Mode, Rule, Settings
from ..errors import ZinoError
from . import rule_warnings
from .callers import Caller

log = logging.getLogger(__name__)

_REMEMBERED = 1000


class OwnRules:
    """Under one configuration."""

    def __init__(self, settings: Settings, folders: list[str]) -> None:
        self._settings = settings
        self._folders = folders
        self._seen: set[int] = set()

    def check(self, caller: Caller, mode: Mode | None, rules: list[Rule]) -> None:
        """A user can narrow the policy, never widen it."""
        policy = self._settings.policy
        if any(rule.action == "allow" for rule in rules):
            raise ZinoError("forbidden", "your own rules can only ask or deny; only root can allow")
        if mode == "bypass" and not caller.is_among(policy.bypass):
            remedy = f"root can add {caller.user} to policy.bypass in zino.yaml"
            raise ZinoError("forbidden", f"you may not use the mode bypass; {remedy}")
        if policy.mode == "never" and mode in ("ask", "edits"):
            raise ZinoError("forbidden", f"policy.mode is never, so the mode {mode} would widen it")
        if rules and (key := hash((caller.user, repr(rules)))) not in self._seen:
            if len(self._seen) >= _REMEMBERED:
                self._seen.clear()
            self._seen.add(key)
            asyncio.get_running_loop().run_in_executor(None, self._log, caller.user, rules)

    def warnings(self, rules: list[Rule]) -> list[str]:
        """It reads files and asks NSS, so call it in a thread."""
        known = rule_warnings.Known(self._folders, self._settings.tools.secrets)
        return list(map(str, rule_warnings.find(rules, known, own=True)))

    def _log(self, user: str, rules: list[Rule]) -> None:
        """A turn has no place for such a warning, and doesn't wait for it."""
        for warning in self.warnings(rules):
            log.warning("%s's own %s", user, warning)
