"""Sends a job's report by mail and to a webhook, as far as its owner's policy allows."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from typing import Any
from urllib.parse import quote

from zino_common import ops
from zino_common.config.settings import Smtp, Tools
from zino_common.errors import ZinoError
from zino_common.wire.peer import Request

from . import urls
from .secrets import Secrets, named_in

WEBHOOK_SECONDS = 60

Permit = Callable[..., Awaitable[ops.Permitted]]


async def deliver(request: Request, report: ops.Deliver, tools: Tools) -> None:
    """One way that fails doesn't keep the report from the other."""

    async def permit(kind: Any, subject: str = "", detail: str = "") -> ops.Permitted:
        return await request.call(ops.PERMIT, ops.Need(report.call_id, kind, subject, detail))

    secrets, failures = Secrets(tools.secrets), []
    mail = partial(_mail, tools.smtp, request.ticket.user)
    for wanted, way in ((report.mail_to, mail), (report.webhook, _post)):
        try:
            if wanted:
                await way(report, secrets, permit)
        except ZinoError as error:
            failures.append(error)
    if failures:
        told = "\n".join(dict.fromkeys(error.message for error in failures))
        # A timeout leaves open what has arrived, and no other failure may hide that.
        code = "timeout" if any(each.code == "timeout" for each in failures) else failures[0].code
        raise ZinoError(code, secrets.masker.text(told))


async def _mail(
    setting: Smtp | None, user: str, report: ops.Deliver, secrets: Secrets, permit: Permit
) -> None:
    from . import smtp

    server = smtp.configured(setting)
    letter = smtp.Email.of(report.mail_to, report.subject, report.text, user, secrets.masker)
    await permit("call", detail=f"mail a job's reports to {', '.join(letter.to)}")
    for address in letter.to:
        await permit("mail", address)
    if report.dry:
        smtp.password(server)
    else:
        await smtp.send(server, letter)


async def _post(report: ops.Deliver, secrets: Secrets, permit: Permit) -> None:
    from . import client

    url = urls.parse(report.webhook or "")
    await permit("call", detail=f"post a job's reports to {url}")
    for name in named_in(url.path, url.login):
        secrets.check(name, url)
        await permit("secret", name)
    path = secrets.fill(url.path, url, partial(quote, safe=":/"))
    url = replace(url, path=path, login=secrets.fill(url.login, url))
    # Before the clock starts, as it may wait for a person.
    permitted = await permit("host", url.target)
    if report.dry:
        return
    body = json.dumps(_masked(report.payload, secrets)).encode()
    headers = {"content-type": "application/json"}
    try:
        async with (
            asyncio.timeout(WEBHOOK_SECONDS),
            client.request("POST", url, headers, body, permitted) as response,
        ):
            if 200 <= response.status < 300:
                return
            problem = f"answered with status {response.status}"
            problem += "; no redirect is followed" * (response.status // 100 == 3)
    except TimeoutError:
        problem = f"didn't answer in {WEBHOOK_SECONDS} seconds"
        raise ZinoError("timeout", f"the webhook at {url.origin} {problem}") from None
    raise ZinoError("unavailable", f"the webhook at {url.origin} {problem}")


def _masked(value: Any, secrets: Secrets) -> Any:
    if isinstance(value, dict):
        return {key: _masked(item, secrets) for key, item in value.items()}
    if isinstance(value, list):
        return [_masked(item, secrets) for item in value]
    return secrets.masker.text(value) if isinstance(value, str) else value
