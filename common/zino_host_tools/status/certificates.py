"""Certificates: their dates and names, and whether their keys fit.

Only what is public leaves a file, so one that holds a key needs no approval.
"""

import contextlib
import os
import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime

from zino_common.errors import ZinoError

from .. import places, programs, reading
from ..query import Scope, first, printable

_CERTIFICATE = re.compile(r"-----BEGIN CERTIFICATE-----[\w+/=\s]+-----END CERTIFICATE-----")
_PRIVATE_KEY = re.compile(r"-----BEGIN ([A-Z ]*PRIVATE KEY)-----[\w+/=\s:,-]+?-----END \1-----")
_PUBLIC_KEY = re.compile(r"-----BEGIN PUBLIC KEY-----([^-]+)")
_ENDINGS = (".pem", ".crt", ".cer", ".cert")
_LIKELY_FOLDER = re.compile(r"letsencrypt|acme|cert|tls|pki|/ssl(?!/private)")
_MOST = 200


@dataclass
class Certificate:
    start: datetime
    end: datetime
    subject: str
    names: list[str]
    public_key: str
    is_authority: bool


def read(path: str, scope: Scope) -> Certificate | None:
    """The first in that file, if it has one that can be read."""
    block = _CERTIFICATE.search(_text(path, scope, needed=True))
    return _parsed(block[0], scope) if block else None


def public_key(path: str, scope: Scope, *, needed: bool = True) -> str | None:
    """Of the private key in that file, unless it can't be read or takes a passphrase."""
    if not (block := _PRIVATE_KEY.search(_text(path, scope, needed=needed))):
        return None
    command = ["openssl", "pkey", "-pubout", "-passin", "pass:"]
    found = _PUBLIC_KEY.search(programs.run(command, scope, block[0].encode()).text)
    return found[1] if found else None


def show(name: str, scope: Scope) -> str:
    top, unread = name or places.SETTINGS, list[str]()
    with contextlib.suppress(PermissionError):
        os.stat(reading.resolved(top, scope))
    found = dict[str, str]()
    for path in _files(top, scope, unread):
        if block := _CERTIFICATE.search(_text(path, scope, needed=not _is_key(path))):
            found.setdefault(block[0], path)
    for folder in unread:
        scope.lacks(folder, needed=bool(name or _LIKELY_FOLDER.search(folder)))
    if not found:
        return f"No certificate was found in {top}, other than the system's authorities."
    keys = _Keys(top, scope)
    lines = sorted(
        _line(_parsed(block, scope), path, keys, asked=bool(name))
        for block, path in list(found.items())[:_MOST]
    )
    if len(found) > _MOST:
        lines.append(f"[only {_MOST} of {len(found)}]")
    return "\n".join(lines)


def in_use(
    scope: Scope, minded: Callable[[str], bool]
) -> tuple[dict[str, Certificate | None], list[str]]:
    """The machine's own, by path, with None for a damaged one; and where more may be hidden."""
    closed, found, seen = list[str](), dict[str, Certificate | None](), set[str]()
    unread = []
    for path in filter(minded, _files(places.SETTINGS, scope, closed)):
        if "snakeoil" in path:
            continue
        if not (os.access(path, os.R_OK) or _is_key(path)) and os.path.exists(path):
            unread.append(path)
        blocks = _CERTIFICATE.findall(_text(path, scope, needed=False))
        if blocks and blocks[0] not in seen:
            seen.add(blocks[0])
            each = _parsed(blocks[0], scope)
            is_bundle = len(blocks) > 1 or "chain" in os.path.basename(path)
            if not (is_bundle and each and each.is_authority and not each.names):
                found[path] = each
    likely = (folder for folder in closed if _LIKELY_FOLDER.search(folder) and minded(folder))
    # Of certbot's closed folders, only one need be named.
    return found, unread + [f for f in likely if not re.search(r"/letsencrypt/(?!live)", f)]


def _files(top: str, scope: Scope, unread: list[str]) -> list[str]:
    if not os.path.isdir(top):
        return [top]
    found, tree, deadline = [], reading.Tree(top, scope), time.monotonic() + reading.SECONDS
    for path, real in tree:
        if time.monotonic() > deadline:
            raise ZinoError("timeout", f"{top} takes too long to search; name a smaller folder")
        trusted = "ca-certificates" in real or real.startswith(("/usr/share/", "/usr/lib/"))
        replaced = "/letsencrypt/archive/" in path
        if replaced and os.path.exists(live := _live(path)) and os.path.realpath(live) == real:
            path, replaced = live, False
        if path.endswith((*_ENDINGS, ".key")) and not (trusted or replaced):
            found.append(path)
    unread += tree.unread
    return found


def _live(archived: str) -> str:
    """certbot keeps every certificate that it ever had, and links to the present one."""
    return re.sub(r"\d+(?=\.pem$)", "", archived.replace("/archive/", "/live/"))


def _is_key(path: str) -> bool:
    return "key" in os.path.basename(path)


def _text(path: str, scope: Scope, *, needed: bool) -> str:
    try:
        real = reading.resolved(path, scope)
        return "" if scope.hides(path) or scope.hides(real) else reading.content(path, real).text
    except (OSError, ZinoError) as error:
        if isinstance(error, PermissionError):
            scope.lacks(path, needed=needed)
        return ""


def _parsed(block: str, scope: Scope) -> Certificate | None:
    wanted = ["-dates", "-subject", "-ext", "subjectAltName,basicConstraints", "-pubkey"]
    said = programs.run(["openssl", "x509", "-noout", *wanted], scope, block.encode()).text
    facts = re.search(r"notBefore=(.+) GMT\nnotAfter=(.+) GMT\nsubject=(.*)", said)
    if not (facts and (key := _PUBLIC_KEY.search(said))):
        return None
    start, end = (
        datetime.strptime(facts[n], "%b %d %H:%M:%S %Y").replace(tzinfo=UTC) for n in (1, 2)
    )
    names = re.findall(r"(?:DNS|IP Address):([^,\s]+)", said[facts.end() :])
    return Certificate(start, end, facts[3][:200], names, key[1], "CA:TRUE" in said)


class _Keys:
    """The private keys in /etc and beside the certificates, by their public halves."""

    def __init__(self, top: str, scope: Scope) -> None:
        self._scope = scope
        self._unread: list[str] = []
        beside = top if os.path.isdir(top) else os.path.dirname(top)
        folders = dict.fromkeys([beside, places.SETTINGS])
        files = dict.fromkeys(p for each in folders for p in _files(each, scope, self._unread))
        self._public = {path: public_key(path, scope, needed=False) for path in files}
        self._unread += [path for path in files if not os.access(path, os.R_OK)]

    def verdict(self, certificate: Certificate, path: str, *, asked: bool) -> str:
        fitting = [key for key, public in self._public.items() if public == certificate.public_key]
        stem = os.path.splitext(os.path.basename(path))[0]
        names = (f"{stem}.key", f"{stem}-key.pem", f"{stem}.key.pem")
        certbots = f"{os.path.dirname(path)}/privkey.pem" if stem in ("cert", "fullchain") else ""
        usual = [
            key
            for key, public in self._public.items()
            if public
            and (key in (path, certbots) or os.path.basename(key) in names)
            and (os.path.dirname(key) == os.path.dirname(path) or "/private/" in key)
        ]
        if usual and not set(usual) & set(fitting):
            other = f", but {fitting[0]} does" if fitting else ""
            return f"the key {usual[0]} does NOT match{other}"
        if fitting:
            return f"the key {min(fitting, key=lambda key: key not in usual)} matches"
        if self._unread:
            self._scope.lacks(f"the key of {path}", needed=asked)
            return "its key was not checked"
        return "no key for it was found"


def _line(certificate: Certificate | None, path: str, keys: _Keys, *, asked: bool) -> str:
    if not certificate:
        return f"damaged: {printable(path)}"
    now = datetime.now(UTC)
    left = f"{(certificate.end - now).days} days left" if certificate.end >= now else "EXPIRED"
    if certificate.start > now:
        left = f"NOT VALID until {certificate.start:%Y-%m-%d %H:%M} UTC"
    parts = [f"{certificate.end:%Y-%m-%d} ({left}) {path} {certificate.subject}"]
    parts += [f"for {', '.join(first(certificate.names, 10))}"] * bool(certificate.names)
    return printable("; ".join([*parts, keys.verdict(certificate, path, asked=asked)]))
