"""A real SMTP server on the loopback."""

import asyncio
import email
import email.policy
import threading

from aiosmtpd.smtp import SMTP, AuthResult


class MailServer:
    """`received` has each envelope, with its parsed `message`. It knows nobody named `gone`."""

    def __init__(self, *, starttls=None, tls=None, login=None):
        self.received, self.logins = [], []
        self.refusals = {}
        """The reply to each recipient that is turned away."""
        self.before_reply = None
        """Given each envelope that has been received, in a thread of its own."""
        self._login = login
        self._loop = asyncio.new_event_loop()

        def session():
            return SMTP(
                self,
                hostname="mail.test",
                tls_context=starttls,
                require_starttls=bool(starttls),
                authenticator=self._check,
                auth_required=bool(login and starttls),
                auth_require_tls=bool(starttls),
            )

        listening = self._loop.create_server(session, "127.0.0.1", 0, ssl=tls)
        self._server = self._loop.run_until_complete(listening)
        self.port = self._server.sockets[0].getsockname()[1]
        self.settings = {"host": "127.0.0.1", "port": self.port, "sender": "zino@example.test"}
        self.settings["security"] = "starttls" if starttls else "tls" if tls else "none"
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        async def close():
            self._server.close()
            sessions = asyncio.all_tasks() - {asyncio.current_task()}
            for task in sessions:
                task.cancel()
            await asyncio.gather(*sessions, return_exceptions=True)

        asyncio.run_coroutine_threadsafe(close(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def _check(self, server, session, envelope, mechanism, given):
        self.logins.append((given.login.decode(), given.password.decode()))
        if self.logins[-1] == self._login:
            return AuthResult(success=True)
        return AuthResult(success=False, handled=False, message=f"535 not {given.password!r}")

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address.startswith("gone@"):
            return "550 no such user"
        if address in self.refusals:
            return self.refusals[address]
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        envelope.message = email.message_from_bytes(envelope.content, policy=email.policy.default)
        self.received.append(envelope)
        if self.before_reply:
            await asyncio.to_thread(self.before_reply, envelope)
        return "250 OK"
