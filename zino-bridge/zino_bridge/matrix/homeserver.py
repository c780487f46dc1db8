"""Calls to a homeserver's client API."""

import asyncio
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import quote, urlencode

from .. import http

_BRIEF_WAIT = 6
"""By default Synapse takes ten events at once, and then one every five seconds."""
_ADVICE = {"M_UNKNOWN_TOKEN": "the bot was logged out, so set the bridge up with a new token"}


class Homeserver:
    def __init__(self, client: http.Client) -> None:
        self._client = client
        self._me = ""

    async def me(self, anew: bool = False) -> str:
        if anew or not self._me:
            answer = await self.call("GET", ["account", "whoami"])
            with self._client.understood():
                self._me = answer["user_id"]
        return self._me

    async def call(
        self,
        method: str,
        path: Sequence[str],
        document: object = None,
        query: Mapping[str, object] | None = None,
        seconds: float = http.SECONDS,
    ) -> dict[str, Any]:
        target = "/_matrix/client/v3/" + "/".join(quote(part, "") for part in path)
        target += f"?{urlencode(query)}" if query else ""
        answer = await self._client.call(method, target, document, seconds)
        if answer.status == 429 and (wait := _wait(answer)) and wait <= _BRIEF_WAIT:
            await asyncio.sleep(wait + 0.1)
            answer = await self._client.call(method, target, document, seconds)
        return self.accepted(answer)

    def accepted(self, answer: http.Answer) -> dict[str, Any]:
        if answer.status == 200:
            return answer.document
        answer.wait = _wait(answer)
        advice = _ADVICE.get(str(answer.document.get("errcode")), "")
        said = answer.document.get("error") if "errcode" in answer.document else None
        raise self._client.refusal(answer, said, advice)


def _wait(answer: http.Answer) -> float | None:
    asked = answer.document.get("retry_after_ms")
    return asked / 1000 if isinstance(asked, int) else answer.wait
