"""The mail tool."""

from ..network import smtp
from .invocation import Invocation


async def mail(call: Invocation) -> str:
    server, given = smtp.configured(call.settings.tools.smtp), call.arguments
    masker = call.secrets.masker
    letter = smtp.Email.of(given["to"], given["subject"], given["text"], call.ticket.user, masker)
    await call.permit("call", detail=str(letter))
    for address in letter.to:
        await call.permit("mail", address)
    await call.start(f"{', '.join(letter.to)}: {letter.subject}")
    with call.deadline.paused():  # It has a limit of its own, which says what is unknown.
        await smtp.send(server, letter)
    return f"The mail server accepted it for {', '.join(letter.to)}."
