"""One HTTP request on a connection of its own. It follows no redirect and keeps no cookie.

Not httpx, which would look the name up again, and inflates a body without bound.
"""

import contextlib
import ssl
import zlib
from collections.abc import AsyncIterator, Iterator, Mapping
from functools import cache

import h11

from zino_common import __version__, ops
from zino_common.errors import ZinoError, brief
from zino_common.wire.http import HttpConnection, Response, basic

from . import outbound
from .outbound import Permit
from .urls import Url

_HANDSHAKE_SECONDS = 20
_DEFAULTS = {"user-agent": f"ZINO/{__version__}", "accept": "*/*"}
_OURS = {"host", "connection", "content-length", "transfer-encoding", "accept-encoding", "upgrade"}


class Unanswered(ZinoError):
    """The request may have been taken, but no whole response came."""


@contextlib.asynccontextmanager
async def request(
    method: str, url: Url, headers: Mapping[str, str], body: bytes, permit: Permit | ops.Permitted
) -> AsyncIterator[Response]:
    """The caller sets the time limit."""
    head = _head(method, url, headers, body)
    wire = HttpConnection(h11.CLIENT, *await outbound.connect(url.host, url.port, permit))
    try:
        if url.scheme == "https":
            with _explained(url, ZinoError):
                await wire.writer.start_tls(
                    _tls(), server_hostname=url.host, ssl_handshake_timeout=_HANDSHAKE_SECONDS
                )
        with _explained(url, Unanswered):
            yield await wire.ask(head, body)
    finally:
        wire.writer.transport.abort()


def _head(method: str, url: Url, given: Mapping[str, str], body: bytes) -> h11.Request:
    headers = {name.lower(): value.strip() for name, value in given.items()}
    # Host above all: on a shared server, it would lead to a site that nobody permitted.
    if fixed := _OURS & headers.keys():
        raise ZinoError("bad_request", f"the header {min(fixed)} can't be set; leave it out")
    ours = {"host": url.authority, "connection": "close", "accept-encoding": "gzip"}
    if body or method in ("POST", "PUT", "PATCH"):
        ours["content-length"] = str(len(body))
    if url.login:
        ours["authorization"] = basic(url.login)
    try:
        fields = [(k.title().encode(), v.encode()) for k, v in (ours | _DEFAULTS | headers).items()]
        return h11.Request(method=method, target=url.path, headers=fields)
    except (h11.LocalProtocolError, UnicodeError):
        # Its own message would quote the value, which may hold a secret.
        problem = f"one of the headers {brief(list(given))} has a character that HTTP forbids"
        raise ZinoError("bad_request", problem) from None


@contextlib.contextmanager
def _explained(url: Url, failure: type[ZinoError]) -> Iterator[None]:
    try:
        yield
    except ssl.SSLCertVerificationError as error:
        problem = f"the certificate of {url.target} is not trusted: {error.verify_message}"
        raise failure("unavailable", problem) from None
    except (h11.ProtocolError, zlib.error):
        raise failure("unavailable", f"{url.target} sent a broken or partial response") from None
    except OSError as error:
        problem = f"the connection to {url.target} broke: {str(error) or 'it was closed'}"
        raise failure("unavailable", problem) from None


@cache
def _tls() -> ssl.SSLContext:
    return ssl.create_default_context()


def with_login_encoded(headers: dict[str, str]) -> dict[str, str]:
    """For `Basic USER:PASSWORD`: nobody can encode a secret that they can't see."""
    scheme, _, login = headers.get("authorization", "").partition(" ")
    is_plain = scheme.lower() == "basic" and ":" in login
    return headers | {"authorization": basic(login)} if is_plain else headers
