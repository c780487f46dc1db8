"""A mail, and the tool that sends one."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from zino_common.config.settings import Smtp
from zino_common.errors import ZinoError
from zino_common.policy import mailboxes

from ..tools.invocation import Invocation
from .masking import Masker

MAX_SUBJECT = 200


@dataclass(frozen=True)
class Mail:
    to: list[str]
    subject: str
    text: str
    user: str
    """For whom ZINO sends it."""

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


async def mail(call: Invocation) -> str:
    from . import smtp

    server, given = configured(call.settings.tools.smtp), call.arguments
    masker = call.shared.secrets.masker
    letter = Mail.of(given["to"], given["subject"], given["text"], call.ticket.user, masker)
    await call.permit("call", detail=str(letter))
    for address in letter.to:
        await call.permit("mail", address)
    await call.start(f"{', '.join(letter.to)}: {letter.subject}")
    with call.deadline.paused():  # It has a limit of its own, which says what is unknown.
        await smtp.send(server, letter)
    return f"The mail server accepted it for {', '.join(letter.to)}."
