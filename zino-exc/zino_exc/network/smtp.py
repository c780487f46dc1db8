"""Hands a mail to the server in tools.smtp. The administrator chose it, wherever it lies."""

import asyncio
import base64
import contextlib
import email.utils
import os
import re
import smtplib
import socket
import ssl
import threading
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from email.header import Header
from typing import Self

from zino_common import ops
from zino_common.config.settings import Smtp
from zino_common.errors import ZinoError
from zino_common.policy import mailboxes

from .masking import Masker
from .secrets import resolved

MAX_SUBJECT = 200
STEP_SECONDS = 30
SECONDS = 120
_PORTS = {"starttls": 587, "tls": 465, "none": 25}

Refusals = dict[str, tuple[int, bytes]]

# smtplib blocks, and a server that hangs must not use up the shared threads.
_AT_ONCE = 4
_senders = ThreadPoolExecutor(_AT_ONCE, "smtp")
_slots = asyncio.Semaphore(_AT_ONCE)
"""So that the wait for a thread is no part of a mail's time."""


@dataclass(frozen=True)
class Email:
    to: list[str]
    subject: str
    text: str
    user: str
    """For whom ZINO sends it."""
    key: str | None = None
    """With `time`, what makes each try of a report the same message."""
    time: float | None = None
    repeat: bool = False

    @classmethod
    def of(cls, to: Iterable[str], subject: str, text: str, user: str, masker: Masker) -> Self:
        """As it will be sent, so that what is approved is what leaves."""
        addresses = list(dict.fromkeys(map(mailboxes.normal, to)))
        if len(addresses) > mailboxes.MAX_RECIPIENTS:
            problem = f"a mail goes to at most {mailboxes.MAX_RECIPIENTS} addresses"
            raise ZinoError("too_large", f"{problem}, not {len(addresses)}")
        line = " ".join(
            "".join(c if c.isprintable() else " " for c in masker.text(subject)).split()
        )
        text = masker.text(text).encode(errors="replace").decode()
        return cls(addresses, line[:MAX_SUBJECT], text, user)

    def __str__(self) -> str:
        return f"To: {', '.join(self.to)}\nSubject: {self.subject}\n\n{self.text}"


def configured(smtp: Smtp | None) -> Smtp:
    if smtp is None:
        raise ZinoError("config", "there is no mail server; root can set tools.smtp in zino.yaml")
    return smtp


async def send(server: Smtp, mail: Email) -> None:
    """Fails also if only some recipients were refused. After `timeout`, it may have been sent."""
    sent = await attempt(server, mail, mail.to)
    if sent.problem:
        raise ZinoError("timeout" if sent.unsure else "unavailable", sent.problem)


async def attempt(server: Smtp, mail: Email, recipients: list[str]) -> ops.Sent:
    secret, port = password(server), server.port or _PORTS[server.security]
    loop, begun, sent = asyncio.get_running_loop(), threading.Event(), ops.Sent()
    refused: Refusals = {}
    try:
        async with _slots, asyncio.timeout(SECONDS):
            given = (server, port, secret, mail, recipients, begun)
            refused = await loop.run_in_executor(_senders, _send, *given)
        sent.reached = [address for address in recipients if address not in refused]
        if not refused:
            return sent
        problem = f"{_refusals(refused)}; it was sent to {', '.join(sent.reached)}"
    except OSError as error:
        problem = _explained(error)
        if isinstance(error, smtplib.SMTPRecipientsRefused):
            refused = error.recipients
        elif isinstance(error, smtplib.SMTPResponseException):
            sent.lasting = error.smtp_code >= 500
        else:  # A thread that was too slow goes on, and may yet send it.
            sent.unsure = begun.is_set() or type(error) is TimeoutError
    sent.refused = [address for address, (code, _) in refused.items() if code >= 500]
    problem = Masker({"tools.smtp.password": secret} if secret else {}).text(problem)
    sent.problem = f"the mail server {server.host}:{port} {problem[:2000]}"
    return sent


def password(server: Smtp) -> str:
    return "" if server.password is None else resolved(server.password, "tools.smtp.password")


def _send(
    server: Smtp, port: int, secret: str, mail: Email, to: list[str], begun: threading.Event
) -> Refusals:
    name = socket.gethostname()
    client: smtplib.SMTP
    if server.security == "tls":
        client = smtplib.SMTP_SSL(
            server.host, port, name, timeout=STEP_SECONDS, context=_tls(server)
        )
    else:
        client = smtplib.SMTP(server.host, port, name, timeout=STEP_SECONDS)
    with contextlib.closing(client):
        if server.security == "starttls":
            client.starttls(context=_tls(server))
        if server.user:
            _log_in(client, server.user, secret)
        client.ehlo_or_helo_if_needed()
        begun.set()
        refused = client.sendmail(server.sender, to, _rendered(server.sender, mail))
        with contextlib.suppress(OSError):  # It is accepted, however the server takes its leave.
            client.quit()
    return refused


def _tls(server: Smtp) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=server.ca_file)
    except OSError as error:
        problem = f"cannot use {server.ca_file}: {error.strerror}"
        raise ZinoError("config", f"tools.smtp.ca_file: {problem}") from None


def _log_in(client: smtplib.SMTP, user: str, secret: str) -> None:
    if (user + secret).isascii():
        client.login(user, secret)
        return
    # smtplib can't encode anything else.
    client.ehlo_or_helo_if_needed()
    token = base64.b64encode(f"\0{user}\0{secret}".encode(errors="replace")).decode()
    code, reply = client.docmd("AUTH", f"PLAIN {token}")
    if code != 235:
        raise smtplib.SMTPAuthenticationError(code, reply)


def _rendered(sender: str, mail: Email) -> bytes:
    """Not by EmailMessage, which decodes an encoded word in a value, line breaks and all."""
    domain = sender.partition("@")[2]
    headers = {
        "From": f"ZINO <{sender}>",
        "To": ",\r\n ".join(mail.to),
        "Subject": _header(mail.subject),
        "Date": email.utils.formatdate(mail.time, localtime=True),
        "Message-ID": f"<{mail.key or os.urandom(16).hex()}@{domain}>",
        "Auto-Submitted": "auto-generated",
        "X-ZINO-User": _header(mail.user),
        "MIME-Version": "1.0",
        "Content-Type": "text/plain; charset=utf-8",
        "Content-Transfer-Encoding": "base64",
    } | ({"X-ZINO-Repeat": "true"} if mail.repeat else {})
    head = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    body = base64.encodebytes(re.sub(r"\r\n?|\n", "\r\n", mail.text).encode())
    return f"{head}\r\n".encode() + body.replace(b"\n", b"\r\n")


def _header(text: str) -> str:
    if text.isascii() and text.isprintable() and "=?" not in text:
        return text
    return Header(text, "utf-8", header_name="X-ZINO-User").encode(linesep="\r\n")


def _is_timeout(error: OSError) -> bool:
    """smtplib reports a reply that is late as a lost connection."""
    return isinstance(error, TimeoutError) or isinstance(error.__context__, TimeoutError)


def _explained(error: OSError) -> str:
    match error:
        case smtplib.SMTPRecipientsRefused():
            return _refusals(error.recipients)
        case smtplib.SMTPAuthenticationError():
            return f"refused the login: {_reply(error.smtp_code, error.smtp_error)}"
        case smtplib.SMTPResponseException():
            return f"refused the mail: {_reply(error.smtp_code, error.smtp_error)}"
        case smtplib.SMTPNotSupportedError():
            return f"doesn't fit tools.smtp: {error}"
        case ssl.SSLCertVerificationError():
            return f"has a certificate that is not trusted: {error.verify_message}"
        case ssl.SSLError():
            return f"doesn't speak TLS there ({error.reason}); check tools.smtp.security"
        case _ if _is_timeout(error):
            return "didn't answer in time, so the mail may not have been sent"
    return f"can't be used: {error.strerror or error}"


def _refusals(refused: Refusals) -> str:
    return "refused " + ", ".join(f"{to} ({_reply(*reply)})" for to, reply in refused.items())


def _reply(code: int, text: bytes | str) -> str:
    return f"{code} {text.decode(errors='replace') if isinstance(text, bytes) else text}"
