"""Sends a job's report by mail and to a webhook, as far as its owner's policy allows."""

import asyncio
import json
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal
from urllib.parse import quote

from zino_common import ops
from zino_common.config.settings import Tools
from zino_common.errors import ZinoError
from zino_common.wire.operation import Nothing
from zino_common.wire.peer import Request

from . import urls
from .secrets import Secrets, named_in

WEBHOOK_SECONDS = 60


async def deliver(request: Request, report: ops.Deliver, tools: Tools) -> Nothing:
    """One way that fails doesn't keep the report from the other."""
    delivery = _Delivery(request, report, tools, Secrets(tools.secrets))
    failures = []
    for wanted, way in ((report.mail_to, delivery.mail), (report.webhook, delivery.post)):
        try:
            if wanted:
                await way()
        except ZinoError as error:
            failures.append(error)
    if failures:
        told = "\n".join(dict.fromkeys(error.message for error in failures))
        # A timeout leaves open what has arrived, and no other failure may hide that.
        code = "timeout" if any(each.code == "timeout" for each in failures) else failures[0].code
        raise ZinoError(code, delivery.secrets.masker.text(told))
    return Nothing()


@dataclass
class _Delivery:
    request: Request
    report: ops.Deliver
    tools: Tools
    secrets: Secrets

    async def mail(self) -> None:
        from . import smtp

        report, server = self.report, smtp.configured(self.tools.smtp)
        user, masker = self.request.ticket.user, self.secrets.masker
        letter = smtp.Mail.of(report.mail_to, report.subject, report.text, user, masker)
        await self._permit("call", detail=f"mail a job's reports to {', '.join(letter.to)}")
        for address in letter.to:
            await self._permit("mail", address)
        if report.dry:
            smtp.password(server)
        else:
            await smtp.send(server, letter)

    async def post(self) -> None:
        from . import client

        url = urls.parse(self.report.webhook or "")
        names = named_in(url.path, url.login)
        await self._permit("call", detail=f"post a job's reports to {url}")
        for name in names:
            self.secrets.check(name, url)
            await self._permit("secret", name)
        path = self.secrets.fill(url.path, url, partial(quote, safe=":/"))
        url = replace(url, path=path, login=self.secrets.fill(url.login, url))
        # Before the clock starts, as it may wait for a person.
        permitted = await self._permit("host", url.target)
        if self.report.dry:
            return

        async def permit(_: str) -> ops.Permitted:
            return permitted

        body = json.dumps(self._masked(self.report.payload)).encode()
        headers = {"content-type": "application/json"}
        try:
            async with (
                asyncio.timeout(WEBHOOK_SECONDS),
                client.request("POST", url, headers, body, permit) as response,
            ):
                if 200 <= response.status < 300:
                    return
                problem = f"answered with status {response.status}"
                problem += "; no redirect is followed" * (response.status // 100 == 3)
        except TimeoutError:
            problem = f"didn't answer in {WEBHOOK_SECONDS} seconds"
            raise ZinoError("timeout", f"the webhook at {url.origin} {problem}") from None
        raise ZinoError("unavailable", f"the webhook at {url.origin} {problem}")

    def _masked(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._masked(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(self._masked, value))
        return self.secrets.masker.text(value) if isinstance(value, str) else value

    async def _permit(
        self, kind: Literal["call", "host", "secret", "mail"], subject: str = "", detail: str = ""
    ) -> ops.Permitted:
        need = ops.Need(self.report.call_id, kind, subject, detail)
        return await self.request.call(ops.PERMIT, need)
