"""The rules by which a user narrows the policy for their own turns."""

import os
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from ..terminal.output import complain
from .folders import config_folder

_NAME = "policy.yaml"
_MISNAMED = ("policy", "policies", "rules")
_SUFFIXES = ("", ".yaml", ".yml", ".json", ".conf", ".txt", ".yaml.txt", ".d")


def read() -> list[dict[str, object]]:
    """As a request takes them. The user is told once of each that may not bind."""
    rules, warnings = reviewed(os.environ.get("ZINO_CONFIG") or "/etc/zino/zino.yaml")
    for warning in warnings:
        _warn(warning)
    return rules


def reviewed(
    config: str, secrets: Iterable[str] | None = None
) -> tuple[list[dict[str, object]], list[str]]:
    """The rules and their warnings, given the names that this configuration has."""
    folder = config_folder()
    path = folder / _NAME
    warnings = [
        f"{folder / name}: is not read; put its rules in {path}" for name in _misnamed_in(folder)
    ]
    # A dangling link is an error, not an absence: the user counts on these rules.
    if not os.path.lexists(path):
        return [], warnings
    rules, doubts = _parse(path, Path(config), secrets)
    return rules, warnings + doubts


@cache
def _warn(warning: str) -> None:
    complain(f"warning: {warning}")


def _misnamed_in(folder: Path) -> list[str]:
    like = {stem + suffix for stem in _MISNAMED for suffix in _SUFFIXES}
    like.remove("rules")  # That folder holds instructions.
    try:
        return sorted(name for name in os.listdir(folder) if name != _NAME and name.lower() in like)
    except OSError:
        return []


def _parse(
    path: Path, config: Path, secrets: Iterable[str] | None
) -> tuple[list[dict[str, object]], list[str]]:
    from dataclasses import dataclass, field

    from zino_common import files
    from zino_common.config import yamlfile
    from zino_common.config.settings import Rule
    from zino_common.policy import rule_warnings
    from zino_common.typed import Invalid

    @dataclass
    class OwnPolicy:
        rules: list[Rule] = field(default_factory=list)

    document = yamlfile.read(path)
    rules = document.decode(OwnPolicy).rules
    for index, rule in enumerate(rules):
        if rule.action == "allow":
            problem = "your own rules can only `ask` or `deny`; to allow, see `zino-cli grants`"
            raise document.mistake(Invalid(problem, ("rules", index, "action")))
    known = rule_warnings.Known([files.shipped(), config.parent, path.parent, ".zino"], secrets)
    doubts = rule_warnings.find(rules, known, own=True, origins=document.origins)
    return [vars(rule) for rule in rules], list(map(str, doubts))
