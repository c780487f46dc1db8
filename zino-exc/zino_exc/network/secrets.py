"""Tool secrets: the model writes a placeholder, and the value goes only where it is bound."""

import contextlib
import re
from collections.abc import Callable, Mapping
from functools import cached_property

from zino_common.config import variables
from zino_common.config.settings import ToolSecret
from zino_common.errors import ZinoError, advise, brief
from zino_common.policy import hosts

from .masking import Masker, placeholder
from .urls import Url

# A URL's braces are quoted by the time that it is filled in.
_PLACEHOLDER = re.compile(r"(?:\{\{|%7B%7B)secret:([^{}%\s]{1,200})(?:\}\}|%7D%7D)")


def named_in(*texts: str) -> list[str]:
    return list(dict.fromkeys(name for text in texts for name in _PLACEHOLDER.findall(text)))


def resolved(place: str, key: str) -> str:
    """The value of the secret that the setting `key` points to."""
    with contextlib.suppress(ZinoError):  # Its advice would store the value for zino-rtr.
        if value := variables.secret(place, key):
            return value
    command = f"sudo zino-cli secret set --for exc {next(iter(variables.names(place)), 'NAME')}"
    advice = f"run `{command}`, or export it for a standalone daemon"
    raise ZinoError("config", f"{key} has no value; {advice}")


class Secrets:
    def __init__(self, settings: Mapping[str, ToolSecret]) -> None:
        self._settings = settings

    @cached_property
    def masker(self) -> Masker:
        values = {}
        for name in self._settings:
            with contextlib.suppress(ZinoError):  # One that isn't set can't leak.
                values[name] = self.value(name)
        return Masker(values)

    def value(self, name: str) -> str:
        """For a caller that has the `secret` permit, and never for code that the model wrote."""
        return resolved(self._setting(name).value, f"tools.secrets.{name}")

    def listed(self) -> list[str]:
        """What the model is told of those that it can send."""
        return [
            f"{placeholder(name)} (for {', '.join(secret.hosts)})"
            for name, secret in self._settings.items()
            if secret.hosts
        ]

    def check(self, name: str, url: Url) -> None:
        """Fails unless the secret may be sent there."""
        bound = self._setting(name).hosts
        matching = [pattern for pattern in bound if hosts.matches(pattern, url.target)]
        advice = f'an administrator can add "{url.target}" to tools.secrets.{name}.hosts'
        if not matching:
            problem = f"is for {', '.join(bound) or 'no host'}, not for {url.target}"
            raise ZinoError("forbidden", f"the secret {name} {problem}; {advice}")
        names_port = any(hosts.split(pattern)[1] not in (None, 443) for pattern in matching)
        is_loopback = any(network.is_loopback for network in hosts.networks(url.host))
        if url.scheme != "https" and not names_port and not is_loopback:
            problem = "is not sent over plain HTTP; use https://"
            raise ZinoError("forbidden", f"the secret {name} {problem}, or {advice}")

    def fill(self, text: str, url: Url, encode: Callable[[str], str] = str) -> str:
        """The text with its values in place, to be sent to `url` and nowhere else."""

        def value(found: re.Match[str]) -> str:
            self.check(found[1], url)
            return encode(self.value(found[1]))

        return _PLACEHOLDER.sub(value, text)

    def _setting(self, name: str) -> ToolSecret:
        if name not in self._settings:
            advice = advise(name, self._settings) if self._settings else "none is configured"
            raise ZinoError("bad_request", f"there is no secret named {brief(name)}; {advice}")
        return self._settings[name]
