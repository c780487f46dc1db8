"""Loads zino.yaml and the conf.d beside it into Settings."""

import contextlib
import json
import os
import re
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from ..config import variables, yamlfile
from ..config.presets import SPELLINGS, presets
from ..config.settings import SECRET_KEYS, SERVICES, Model, Rule, Settings, Smtp
from ..errors import ZinoError, advise
from ..files import layered
from ..policy import hosts, mailboxes, rules
from ..typed import Invalid, KeyPath

DEFAULT_PATH = Path("/etc/zino/zino.yaml")

_HEADER = re.compile(r"[A-Za-z0-9_.-]{1,200}")
_FRAMING_HEADERS = ("content-length", "transfer-encoding", "connection")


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
    for server in (*settings.models.values(), settings.tools.smtp):
        if server and server.ca_file:
            server.ca_file = str(folder / os.path.expanduser(server.ca_file))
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
    for name, address in settings.remote.items():
        _check_remote(name, address)
    for index, rule in enumerate(settings.policy.rules):
        _check_rule(rules.read(rule, own=False), ("policy", "rules", index))
    if settings.tools.smtp:
        _check_smtp(settings.tools.smtp, ("tools", "smtp"))
    for alias, model in settings.models.items():
        _check_model(model, ("models", alias))
        for name in model.fallback:
            if name not in settings.models:
                problem = f"no model is named {name!r}; {advise(name, settings.models)}"
                raise Invalid(problem, ("models", alias, "fallback"))


def _check_model(model: Model, keys: KeyPath) -> None:
    model.provider = SPELLINGS.get(model.provider.lower(), model.provider.lower())
    if model.provider not in presets():
        problem = f"{model.provider!r} is not known; {advise(model.provider, presets())}"
        raise Invalid(problem, (*keys, "provider"))
    preset = presets()[model.provider]
    if not (model.base_url or preset.base_url):
        example = f"https://{preset.hosts[0].replace('*', 'NAME')}"
        raise Invalid(f"{model.provider} needs `base_url`, such as {example}", keys)
    wires = sorted({each.wire for each in presets().values()})
    if model.wire not in (None, *wires):
        problem = f"{model.wire!r} is not known; {advise(str(model.wire), wires)}"
        raise Invalid(problem, (*keys, "wire"))
    for name in model.headers:
        if not _HEADER.fullmatch(name) or name.lower() in _FRAMING_HEADERS:
            raise Invalid("is no header that can be set", (*keys, "headers", name))
    try:
        json.dumps(model.extra_body, allow_nan=False)
    except (TypeError, ValueError):
        problem = "holds a value that JSON lacks, such as a date; put it in quotes"
        raise Invalid(problem, (*keys, "extra_body")) from None


def _check_remote(name: str, address: str) -> None:
    if name not in SERVICES:
        raise Invalid(f"is no service; {advise(name, SERVICES)}", ("remote", name))
    host, port = hosts.split(address)
    if port is None:
        raise Invalid("must be HOST:PORT, as in sandbox.example.org:7464", ("remote", name))
    with _at("remote", name):
        hosts.normal(host, port)


def _check_rule(rule: Rule, keys: KeyPath) -> None:
    """`config_warnings` has the mistakes that don't stop a start."""
    if sum(map(bool, (rule.host, rule.path, rule.secret, rule.mail))) > 1:
        problem = "may have only one of host, path, secret and mail; write a rule for each"
        raise Invalid(problem, keys)
    for pattern in rule.host:
        with _at(*keys, "host"):
            hosts.check_pattern(pattern)
    for pattern in rule.mail:
        with _at(*keys, "mail"):
            mailboxes.check_pattern(pattern)


def _check_smtp(smtp: Smtp, keys: KeyPath) -> None:
    with _at(*keys, "sender"):
        mailboxes.normal(smtp.sender)
    with _at(*keys, "host"):
        networks = hosts.networks(hosts.normal(smtp.host, smtp.port or 25))
    if (smtp.user is None) != (smtp.password is None):
        raise Invalid("needs both `user` and `password`, or neither", keys)
    if smtp.user and smtp.security == "none" and not any(n.is_loopback for n in networks):
        problem = "would send the password in the clear; use starttls or tls"
        raise Invalid(problem, (*keys, "security"))


@contextlib.contextmanager
def _at(*keys: str | int) -> Iterator[None]:
    try:
        yield
    except ZinoError as error:
        raise Invalid(error.message, keys) from None
