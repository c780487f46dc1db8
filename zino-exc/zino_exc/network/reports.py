"""Sends a job's report by mail or to a webhook, as far as its owner's policy allows."""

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
from zino_common.schedule import webhooks
from zino_common.wire.peer import Request

from . import urls
from .secrets import Secrets, named_in

WEBHOOK_SECONDS = 60

_PASSING = (404, 408, 425, 429)
"""Of the statuses below 500. Proxies answer 404 while the service behind them is down."""
_FROM_A_GATEWAY = (502, 504)

Permit = Callable[..., Awaitable[ops.Permitted]]


async def deliver(request: Request, report: ops.Deliver, tools: Tools) -> ops.Sent:
    """Raises only if nothing has left."""

    async def permit(kind: Any, subject: str = "", detail: str = "") -> ops.Permitted:
        return await request.call(ops.PERMIT, ops.Need(report.call_id, kind, subject, detail))

    secrets = Secrets(tools.secrets)
    try:
        if report.mail:
            sent = await _mail(tools.smtp, request.ticket.user, report, secrets, permit)
        else:
            sent = await _post(report, secrets, permit)
    except ZinoError as error:
        raise ZinoError(error.code, secrets.masker.text(error.message)) from None
    return replace(sent, problem=sent.problem and secrets.masker.text(sent.problem))


async def _mail(
    setting: Smtp | None, user: str, report: ops.Deliver, secrets: Secrets, permit: Permit
) -> ops.Sent:
    from . import smtp

    assert report.mail
    server = smtp.configured(setting)
    letter = smtp.Email.of(report.mail.to, report.subject, report.text, user, secrets.masker)
    await permit("call", detail=f"mail a job's reports to {', '.join(letter.to)}")
    for address in letter.to:
        await permit("mail", address)
    if report.dry:
        smtp.password(server)
        return ops.Sent()
    letter = replace(letter, key=report.report_id, time=report.mail.time, repeat=report.repeat)
    recipients = [address for address in letter.to if address in report.mail.recipients]
    return await smtp.attempt(server, letter, recipients)


async def _post(report: ops.Deliver, secrets: Secrets, permit: Permit) -> ops.Sent:
    from zino_common.wire.http import retry_after

    from . import client

    hook = report.webhook
    assert hook
    url = urls.parse(hook.url)
    await permit("call", detail=f"post a job's reports to {url}")
    for name in named_in(url.path, url.login, *hook.headers.values(), hook.template or ""):
        secrets.check(name, url)
        await permit("secret", name)
    headers, body = _filled(report, hook, secrets, url)
    path = secrets.fill(url.path, url, partial(quote, safe=":/"))
    url = replace(url, path=path, login=secrets.fill(url.login, url))
    # Before the clock starts, as it may wait for a person.
    permitted = await permit("host", url.target)
    if report.dry:
        return ops.Sent()
    headers, where = client.with_login_encoded(headers), f"the webhook at {url.origin}"
    try:
        async with (
            asyncio.timeout(WEBHOOK_SECONDS),
            client.request("POST", url, headers, body, permitted) as response,
        ):
            status, wait = response.status, retry_after(response.headers)
    except TimeoutError:
        return ops.Sent(f"{where} didn't answer in {WEBHOOK_SECONDS} seconds", unsure=True)
    except client.Unanswered as error:
        return ops.Sent(error.message, unsure=True)
    if 200 <= status < 300:
        return ops.Sent()
    return ops.Sent(
        f"{where} answered with status {status}" + "; no redirect is followed" * (status < 400),
        lasting=status < 500 and status not in _PASSING and not wait,
        unsure=status in _FROM_A_GATEWAY,
        wait_seconds=wait or 0,
    )


def _filled(
    report: ops.Deliver, hook: ops.Posting, secrets: Secrets, url: urls.Url
) -> tuple[dict[str, str], bytes]:
    def secret(name: str) -> str:
        secrets.check(name, url)
        return secrets.value(name)

    payload = _masked(hook.payload, secrets)
    fields = payload | _masked({"subject": report.subject, "text": report.text}, secrets)
    fields["repeat"] = report.repeat
    body, kind = json.dumps(payload | ({"repeat": True} if report.repeat else {})), None
    if hook.template:
        body, kind = webhooks.body(hook.template, hook.headers, fields, secret)
    headers = {"content-type": kind or "application/json", "x-zino-report": report.report_id}
    headers |= {"x-zino-repeat": "true"} if report.repeat else {}
    for name, value in hook.headers.items():
        headers[name.lower()] = webhooks.header(value, fields, secret)
    return headers, body.encode(errors="replace")


def _masked(value: Any, secrets: Secrets) -> Any:
    if isinstance(value, dict):
        return {key: _masked(item, secrets) for key, item in value.items()}
    if isinstance(value, list):
        return [_masked(item, secrets) for item in value]
    return secrets.masker.text(value) if isinstance(value, str) else value
