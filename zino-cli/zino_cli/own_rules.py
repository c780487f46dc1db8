"""The rules by which a user narrows the policy for their own turns."""

import os


def read() -> list[dict[str, object]]:
    folder = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    path = os.path.join(folder, "zino", "policy.yaml")
    # A dangling link is an error, not an absence: the user counts on these rules.
    return _parse(path) if os.path.lexists(path) else []


def _parse(path: str) -> list[dict[str, object]]:
    from dataclasses import dataclass, field
    from pathlib import Path

    from zino_common import yamlfile
    from zino_common.settings import Rule
    from zino_common.typed import Invalid

    @dataclass
    class OwnPolicy:
        rules: list[Rule] = field(default_factory=list)

    document = yamlfile.read(Path(path))
    rules = document.decode(OwnPolicy).rules
    for index, rule in enumerate(rules):
        if rule.action == "allow":
            problem = "your own rules can only `ask` or `deny`; to allow, see `zino-cli grants`"
            raise document.mistake(Invalid(problem, ("rules", index, "action")))
    return [vars(rule) for rule in rules]
