"""Loads zino.yaml and the conf.d beside it into Settings."""

import json
import os
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from . import hosts, variables, yamlfile
from .errors import ZinoError, advise
from .files import layered
from .presets import SPELLINGS, presets
from .settings import SECRET_KEYS, Rule, Settings
from .typed import Invalid, KeyPath

DEFAULT_PATH = Path("/etc/zino/zino.yaml")


def load(path: Path) -> Settings:
    return interpret(read(path))


def paths(path: Path) -> list[Path]:
    return [path, *layered([path.parent], "conf.d/*.yaml")]


def read(path: Path) -> yamlfile.Document:
    """All the files as one document. Maps are merged key by key; other values are replaced."""
    document, *extras = map(yamlfile.read, paths(path))
    for extra in extras:
        document.data = _merged(document.data, extra.data)
        document.origins |= extra.origins
    return document


def interpret(document: yamlfile.Document) -> Settings:
    try:
        expanded = _expanded(document.data, ())
        settings = yamlfile.Document(document.path, expanded, document.origins).decode(Settings)
        _check(settings)
    except Invalid as error:
        raise document.mistake(error) from None
    folder = document.path.absolute().parent
    settings.socket = str(folder / os.path.expanduser(settings.socket))
    settings.state_dir = str(folder / os.path.expanduser(settings.state_dir))
    for model in settings.models.values():
        model.ca_file = model.ca_file and str(folder / os.path.expanduser(model.ca_file))
    return settings


def is_secret(keys: KeyPath) -> bool:
    return any(
        len(keys) == len(pattern) and all(map(fnmatch, map(str, keys), pattern))
        for pattern in SECRET_KEYS
    )


def _merged(old: Any, new: Any) -> Any:
    if isinstance(old, dict) and isinstance(new, dict):
        return old | {key: _merged(old.get(key), value) for key, value in new.items()}
    return old if new is None else new


def _expanded(value: Any, keys: KeyPath) -> Any:
    if isinstance(value, dict):
        given = ((key, item) for key, item in value.items() if item is not None or len(keys) != 1)
        return {key: _expanded(item, (*keys, str(key))) for key, item in given}
    if isinstance(value, list):
        return [_expanded(item, (*keys, index)) for index, item in enumerate(value)]
    if not isinstance(value, str) or is_secret(keys):
        return value
    try:
        return variables.expand(value)
    except KeyError as error:
        name = error.args[0]
        raise Invalid(f"{name} is not set; set it, or write ${{{name}:-default}}", keys) from None


def _check(settings: Settings) -> None:
    """The rules that span keys."""
    if settings.services is not None and "rtr" not in settings.services:
        raise Invalid("must include rtr, which talks to the model", ("services",))
    if settings.models and "default" not in settings.models:
        first = next(iter(settings.models))
        raise Invalid(f"one must be named `default`; rename {first!r}", ("models",))
    for index, rule in enumerate(settings.policy.rules):
        _check_rule(rule, ("policy", "rules", index))
    for alias, model in settings.models.items():
        model.provider = SPELLINGS.get(model.provider.lower(), model.provider.lower())
        if model.provider not in presets():
            problem = f"{model.provider!r} is not known; {advise(model.provider, presets())}"
            raise Invalid(problem, ("models", alias, "provider"))
        try:
            json.dumps(model.extra_body, allow_nan=False)
        except (TypeError, ValueError):
            problem = "holds a value that JSON lacks, such as a date; put it in quotes"
            raise Invalid(problem, ("models", alias, "extra_body")) from None
        for name in model.fallback:
            if name not in settings.models:
                problem = f"no model is named {name!r}; {advise(name, settings.models)}"
                raise Invalid(problem, ("models", alias, "fallback"))


def _check_rule(rule: Rule, keys: KeyPath) -> None:
    """A deny rule that can never match must not pass in silence."""
    if sum(map(bool, (rule.host, rule.path, rule.secret))) > 1:
        raise Invalid("may have only one of host, path and secret; write a rule for each", keys)
    for pattern in rule.host:
        try:
            hosts.check_pattern(pattern)
        except ZinoError as error:
            raise Invalid(error.message, (*keys, "host")) from None
