"""The caller's end of zino-host, for the daemon and zino-cli. Each request has a connection."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from dataclasses import asdict, dataclass
from typing import Any, TypeVar

from .. import PROTOCOL
from ..errors import ZinoError
from ..typed import Invalid, decode
from . import requests

T = TypeVar("T")
Answerer = Callable[[str, list[str]], Awaitable[bool]]
"""Says yes or no to what a look asks, by the question's name and what it is about."""

_LONGEST_LINE = 8 * 1024 * 1024
_BRIEF_SECONDS = 20
_LOOK_SECONDS = 300
_LONGEST_PAUSE = 10
_MAX_FAILURES = 10
"""Of asking for an outcome: about a minute, as a plan may upgrade zino-host itself."""
_ADVICE = "see `systemctl status zino-host.socket` and `journalctl -u 'zino-host*'`"


class Unanswered(ZinoError):
    """The request may have arrived, so zino-host may have acted on it."""


@dataclass(frozen=True)
class HostClient:
    """Each method raises zino-host's refusal, or `unavailable`."""

    socket: str

    async def listing(self, user: str) -> requests.Listing:
        return await self._request("list", requests.ForUser(user), requests.Listing, _BRIEF_SECONDS)

    async def look(self, wanted: requests.Look, answer: Answerer) -> requests.Looked:
        return await self._request("look", wanted, requests.Looked, _LOOK_SECONDS, answer)

    async def prepare(self, wanted: requests.Prepare) -> requests.Prepared:
        return await self._request("prepare", wanted, requests.Prepared, _LOOK_SECONDS)

    async def apply(self, wanted: requests.Apply) -> requests.Outcome:
        """To its end, as its steps have their own time limits. It is sent once."""
        try:
            outcome = await self._request("apply", wanted, requests.Outcome, None)
        except Unanswered as error:
            lost: ZinoError = ZinoError(error.code, error.message)
        except ZinoError as error:
            if error.code != "failed":  # That may be a crash, after the first step.
                raise
            lost = error
        else:
            if outcome.state != "running":
                return outcome
            lost = Unanswered("unavailable", "zino-host has lost track of it")
        if ended := await self.ended(requests.Recall(wanted.user, wanted.request_id)):
            return ended
        raise lost

    async def ended(self, wanted: requests.Recall) -> requests.Outcome | None:
        """Waits for an earlier `apply`. None if zino-host never began it. Raises Unanswered."""
        pause, failures = 0.2, 0
        while True:
            try:
                outcome = await self._request("outcome", wanted, requests.Outcome, _BRIEF_SECONDS)
                if outcome.state != "running":
                    return outcome
                failures = 0
            except ZinoError as error:
                if error.code == "not_found":
                    return None
                if (failures := failures + 1) > _MAX_FAILURES:
                    raise Unanswered("unavailable", error.message) from None
            await asyncio.sleep(pause)
            pause = min(pause * 2, _LONGEST_PAUSE)

    async def _request(
        self,
        op: str,
        arguments: Any,
        result: type[T],
        seconds: float | None,
        answer: Answerer | None = None,
    ) -> T:
        try:
            reader, writer = await asyncio.open_unix_connection(self.socket, limit=_LONGEST_LINE)
        except OSError as error:
            problem = f"zino-host can't be reached at {self.socket}: {error.strerror or error}"
            raise ZinoError("unavailable", f"{problem}; {_ADVICE}") from None

        async def exchange(message: dict[str, Any]) -> Any:
            async with asyncio.timeout(seconds):
                writer.write(json.dumps(message).encode() + b"\n")
                await writer.drain()
                return json.loads(await reader.readuntil())

        try:
            said = await exchange({"op": op, "protocol": PROTOCOL, **asdict(arguments)})
            while "ask" in said:
                said = await exchange({"yes": answer and await answer(said["ask"], said["about"])})
            if "done" not in said:
                raise ZinoError(str(said["code"]), str(said["error"]))
            return decode(result, said["done"])
        except TimeoutError:
            problem = f"gave no answer in {seconds} seconds"
        except (OSError, EOFError):
            problem = "ended without an answer"
        except (ValueError, TypeError, KeyError, Invalid, asyncio.LimitOverrunError):
            problem = "gave an answer that can't be read"
        finally:
            writer.transport.abort()
        raise Unanswered("unavailable", f"zino-host {problem}; {_ADVICE}")
