"""A route's key and headers: where they go in a request, and how they stay out of messages."""

import re

from zino_common.config import variables
from zino_common.config.settings import Model
from zino_common.errors import ZinoError

from .address import Address
from .wires.base import Wire

_SHORTEST_SECRET = 8
_STARRED = re.compile(r"[\w-]*\*{3,}[\w-]*")


class Credentials:
    def __init__(self, alias: str, settings: Model, address: Address) -> None:
        self._alias = alias
        self._headers = settings.headers
        self._key_header = address.preset.key_header
        # A preset's usual key is sent only to the provider's own address.
        usual = settings.api_key is None and address.official and address.preset.key_name
        self._reference = f"${{{usual}}}" if usual else settings.api_key or ""

    def key(self) -> str:
        return self._resolved(self._reference, "api_key")

    def headers(self, wire: Wire, key_header: str | None = None) -> dict[str, str]:
        headers = dict(wire.headers)
        if key := self.key():
            name = key_header or self._key_header or wire.key_header
            headers[name] = f"Bearer {key}" if name == "Authorization" else key
        for name, value in self._headers.items():
            headers[name] = self._resolved(value, f"headers.{name}")
        return headers

    def masked(self, text: str) -> str:
        """Servers quote the key that they refuse, whole or by its ends."""
        names = variables.names(" ".join(self._headers.values()))
        in_headers = (variables.secret(f"${{{name}:-}}", "") for name in names)
        secrets = [self.key(), *(each for each in in_headers if len(each) >= _SHORTEST_SECRET)]
        for secret in filter(None, secrets):
            text = text.replace(secret, "[key]")
        return _STARRED.sub("[key]", text[:2000]) if any(secrets) else text

    def remedy(self) -> str:
        if names := variables.names(self._reference):
            return f"Check the key, and set it again: sudo zino-cli secret set {names[0]}"
        state = "wrong" if self._reference else "not set"
        return f"Check the key: models.{self._alias}.api_key is {state}"

    def _resolved(self, reference: str, key: str) -> str:
        place = f"models.{self._alias}.{key}"
        value = variables.secret(reference, place)
        if not (value.isascii() and value.isprintable()):
            raise ZinoError(
                "config", f"{place} holds a line break or a stray character; set it again"
            )
        return value
