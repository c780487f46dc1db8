"""Who is who between hosts: a certificate names the part of ZINO that it may act as."""

import contextlib
import math
import os
import ssl
import time
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from .. import PROTOCOL
from ..errors import ZinoError

DAEMON = "daemon"

_FILES = ("ca.pem", "cert.pem", "key.pem")
_ADVICE = "see docs/scaling.md"


@dataclass(frozen=True)
class Identity:
    """The daemon's or one service's key and certificate, and the authority that it trusts."""

    name: str
    config_folder: Path

    @property
    def folder(self) -> Path:
        return self.config_folder / "secrets" / "tls" / self.name

    def context(self) -> ssl.SSLContext:
        """From the files as they are now, so a renewed certificate serves the next connection."""
        paths = self._paths()
        return _cached(self, tuple(map(self._read, paths, _FILES)))

    def check(self) -> float:
        """Raises unless the other side would accept it. Gives the time when it expires."""
        if self.authority_expires() < time.time():
            problem = f"the authority in {self.folder}/ca.pem has expired"
            raise ZinoError("config", f"{problem}; make a new one, {_ADVICE}")
        as_daemon = self.name == DAEMON
        client, server = self.load(server=False), self.load(server=True)
        (client if as_daemon else server).verify_mode = ssl.CERT_NONE
        there, back = ssl.MemoryBIO(), ssl.MemoryBIO()
        ends = client.wrap_bio(back, there), server.wrap_bio(there, back, server_side=True)
        try:
            for end in ends * 3:
                with contextlib.suppress(ssl.SSLWantReadError):
                    end.do_handshake()
            require(self.name, ends[as_daemon])
        except ssl.SSLError as error:
            problem = f"{self.folder}/cert.pem can't serve zino-{self.name}: {reason(error)}"
            raise ZinoError("config", f"{problem}; {_ADVICE}") from None
        return _expires(ends[as_daemon].getpeercert())

    def authority_expires(self) -> float:
        """The last to do so, if ca.pem holds several."""
        return max(map(_expires, self.context().get_ca_certs()), default=math.inf)

    def why_untrusted(self, session: ssl.SSLObject) -> str | None:
        """Why the other end is trusted no longer. A handshake only tells that it once was."""
        if _expires(session.getpeercert()) < time.time():
            return "its certificate has expired"
        now = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        try:
            now.load_verify_locations(self._paths()[0])
        except OSError:
            return None  # It is being replaced.
        kept = set(session.context.get_ca_certs(True)) <= set(now.get_ca_certs(True))
        return None if kept else "an authority has left ca.pem"

    def load(self, *, server: bool) -> ssl.SSLContext:
        authority, certificate, key = self._paths()
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER if server else ssl.PROTOCOL_TLS_CLIENT)
        context.minimum_version = ssl.TLSVersion.TLSv1_3
        context.verify_mode = ssl.CERT_REQUIRED
        context.check_hostname = False  # A certificate names no host: see `require`.
        context.set_alpn_protocols([f"zino/{PROTOCOL}"])
        if server:
            context.num_tickets = 0  # A resumed session would show no certificate.
        problem = "ca.pem holds no certificate in PEM"
        try:
            context.load_verify_locations(authority)
            problem = "cert.pem and key.pem must be a certificate and its key, in PEM, unencrypted"
            context.load_cert_chain(certificate, key, password="")
        except OSError:
            raise ZinoError("config", f"in {self.folder}, {problem}; {_ADVICE}") from None
        return context

    def _paths(self) -> list[Path]:
        if credentials := self._credentials():
            return [Path(credentials, f"tls_{name}") for name in _FILES]
        return [self.folder / name for name in _FILES]

    def _credentials(self) -> str | None:
        """Where systemd put the files, if it was told to load the folder as `tls`."""
        folder = os.environ.get("CREDENTIALS_DIRECTORY")
        return folder if folder and any(Path(folder).glob("tls*")) else None

    def _read(self, path: Path, name: str) -> bytes:
        try:
            return path.read_bytes()
        except OSError as error:
            problem = f"zino-{self.name} cannot read {self.folder / name}: {error.strerror}"
            if "NOTIFY_SOCKET" in os.environ:
                drop_in = "dial.conf" if self.name == DAEMON else "certificate.conf"
                problem += f"; it gets the file when it starts, through the drop-in {drop_in}"
            raise ZinoError("config", f"{problem}; {_ADVICE}") from None


@lru_cache(maxsize=1)
def _cached(identity: Identity, contents: tuple[bytes, ...]) -> ssl.SSLContext:
    return identity.load(server=identity.name != DAEMON)


def _expires(certificate: dict[str, Any] | None) -> float:
    return ssl.cert_time_to_seconds((certificate or {})["notAfter"])


def require(name: str, session: ssl.SSLObject) -> None:
    """Raises unless the other end's verified certificate lets it act as `name`."""
    alternatives = (session.getpeercert() or {}).get("subjectAltName", ())
    named = [str(entry[1]) for entry in alternatives if entry[0] == "DNS"]
    if f"zino-{name}" not in named:
        raise ssl.SSLError(0, f"it names {', '.join(map(repr, named)) or 'nobody'}")


def reason(error: OSError) -> str:
    """Without OpenSSL's codes and source lines."""
    if isinstance(error, ssl.SSLCertVerificationError):
        unsigned = "issuer" in error.verify_message or "sign" in error.verify_message
        return "the authority in ca.pem did not sign it" if unsigned else error.verify_message
    if code := getattr(error, "reason", None):
        return str(code).lower().replace("_", " ")
    return error.strerror or str(error) or "no answer in time"
