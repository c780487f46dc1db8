"""A certificate that has expired, or that doesn't go with its key."""

import glob
import os
import re
import shlex
from collections.abc import Iterator
from datetime import UTC, datetime

from ... import programs
from ...status import certificates
from ...status.certificates import Certificate
from .. import findings
from ..case import PATH, Case
from ..findings import Finding, Line, Step

_MOST_CANDIDATES = 30


def find(case: Case) -> Iterator[Finding]:
    if not programs.installed("openssl"):
        return
    named = [
        (line, path, line.code.partition(path)[0].lower())
        for line in case.config_lines()
        for path in PATH.findall(line.code)
    ]
    keys = [(line, path) for line, path, before in named if "key" in before]
    for line, path, before in named:
        is_own = re.search(r"cert|crt|pemfile", before) and not re.search(
            r"key|ca[\W_f]|cacert|trust|chain|client", before
        )
        if is_own and os.path.isfile(path) and f"{line}" not in case.examined:
            case.examined.add(f"{line}")
            beside = [key for key in keys if key[0].path == line.path]
            key = min(beside, key=lambda key: abs(key[0].number - line.number - 0.5), default=None)
            yield from _pair(case, (line, path), key)


def _pair(case: Case, named: tuple[Line, str], key: tuple[Line, str] | None) -> Iterator[Finding]:
    line, path = named
    certificate = certificates.read(path, case.scope)
    public = certificates.public_key(
        key[1] if key else path, case.scope, needed=not case.unit.is_up
    )
    if not certificate:
        if key and certificates.read(key[1], case.scope):
            steps = case.draft.replace(line, path, key[1]) + case.draft.replace(
                key[0], key[1], path
            )
            yield Finding(f"{line}: the certificate and its key are swapped.", steps)
        elif os.access(path, os.R_OK) and (case.complaints or not case.unit.is_up):
            fitting = [p for p, c in _nearby(case, path) if c.public_key == public and _is_valid(c)]
            steps = case.draft.replace(line, path, fitting[0]) if fitting else []
            yield Finding(f"{line}: {path} holds no certificate.", steps)
    elif not _is_valid(certificate):
        span = f"{certificate.start:%Y-%m-%d} to {certificate.end:%Y-%m-%d}"
        cause = f"{line}: {path} is valid only from {span}."
        yield _renewed(case, cause, certificate, named, key)
    elif (
        key and public and public != certificate.public_key and _lacks_key(case, certificate, line)
    ):
        cause = f"{key[0]}: {key[1]} is not the key of {path}"
        if right := _key_of(case, certificate, path, key[1]):
            yield Finding(f"{cause}; {right} is.", case.draft.replace(key[0], key[1], right))
        else:
            same = ((p, c) for p, c in _nearby(case, path) if _can_replace(c, certificate))
            fitting = [p for p, c in same if c.public_key == public]
            yield Finding(
                f"{cause}.", case.draft.replace(line, path, fitting[0]) if fitting else []
            )
    elif re.search(r"(?i)cert|issuer|chain|verif|trust|tls|ssl|warn", case.problem):
        yield from _chain(case, certificate, named)
        yield from _names(case, certificate, named, key)


def _lacks_key(case: Case, certificate: Certificate, line: Line) -> bool:
    """A sound server may list an RSA and an EC certificate, and only then their two keys."""
    if case.complaints or case.unit.has_failed:
        return True
    keys = (each.code for each in case.draft.lines(line.path) if "key" in each.code.lower())
    paths = (path for code in keys for path in PATH.findall(code))
    return all(certificates.public_key(p, case.scope) != certificate.public_key for p in paths)


def _can_replace(new: Certificate, old: Certificate) -> bool:
    has_names = bool(old.names) and set(old.names) <= set(new.names)
    return (new.subject == old.subject or has_names) and _is_valid(new)


def _length(case: Case, path: str) -> int:
    return (case.draft.text(path) or "").count("BEGIN CERTIFICATE")


def _chain(case: Case, certificate: Certificate, named: tuple[Line, str]) -> Iterator[Finding]:
    """A browser fetches an intermediate certificate that is left out. Other clients don't."""
    line, path = named
    for other, same in _nearby(case, path) if _length(case, path) == 1 else []:
        if same == certificate and _length(case, other) > 1:
            cause = f"{line}: {path} lacks its issuer's certificate, which {other} has."
            yield Finding(cause, case.draft.replace(line, path, other))
            return


def _names(
    case: Case, certificate: Certificate, named: tuple[Line, str], key: tuple[Line, str] | None
) -> Iterator[Finding]:
    line, path = named
    found = case.matching(r"(?:server_name|ServerName)\s+([\w-]+\.[\w.-]+)")
    sites = [(abs(e.number - line.number), name[1]) for e, name in found if e.path == line.path]
    # The nearest name may be that of the next site in the file.
    if not sites or any(_is_for(certificate, name) for _, name in sites):
        return
    site = min(sites)[1]
    for other, new in _nearby(case, path):
        is_right = _is_for(new, site) and _is_valid(new)
        if is_right and key and (right := _key_of(case, new, other, key[1])):
            steps = case.draft.replace(line, path, other) + case.draft.replace(
                key[0], key[1], right
            )
            yield Finding(f"{line}: {path} is not for {site}; {other} is.", steps)
            return
    yield Finding(f"{line}: {path} is not for {site}.")


def _is_for(certificate: Certificate, name: str) -> bool:
    names = certificate.names or re.findall(r"CN ?= ?([^,]+)", certificate.subject)
    return name in names or f"*.{name.partition('.')[2]}" in names


def _is_valid(certificate: Certificate) -> bool:
    return certificate.start <= datetime.now(UTC) <= certificate.end


def _files_near(*paths: str) -> list[str]:
    folders = [glob.escape(os.path.dirname(path)) for path in paths]
    patterns = [f"{folder}{depth}/*" for folder in folders for depth in ("", "/*")]
    patterns += [f"{os.path.dirname(folder)}/*/*" for folder in folders if folder.count("/") > 2]
    patterns += ["/etc/ssl/*/*", "/etc/letsencrypt/live/*/*"]
    found = dict.fromkeys(path for pattern in patterns for path in sorted(glob.glob(pattern)))
    # The system's authorities are links into /usr.
    own = (path for path in found if not os.path.realpath(path).startswith("/usr/share/"))
    ending = r"\.(?:pem|crt|cer|cert|key)(?:\.\w+)?$"
    files = [p for p in own if re.search(ending, p) and os.path.isfile(p) and "ca-cert" not in p]
    return files[:_MOST_CANDIDATES]


def _nearby(case: Case, path: str) -> list[tuple[str, Certificate]]:
    read = ((each, certificates.read(each, case.scope)) for each in _files_near(path))
    found = [(each, certificate) for each, certificate in read if certificate]
    return sorted(found, key=lambda pair: (pair[1].end, _length(case, pair[0])), reverse=True)


def _key_of(case: Case, certificate: Certificate, path: str, present: str) -> str | None:
    files = dict.fromkeys([present, *_files_near(present, path)])
    fitting = (p for p in files if certificates.public_key(p, case.scope) == certificate.public_key)
    return next(fitting, None)


def _renewed(
    case: Case, cause: str, old: Certificate, named: tuple[Line, str], key: tuple[Line, str] | None
) -> Finding:
    line, path = named
    for other, new in _nearby(case, path):
        present = key[1] if key else other
        if _can_replace(new, old) and (right := _key_of(case, new, other, present)):
            steps: list[Step] = case.draft.replace(line, path, other)
            steps += case.draft.replace(key[0], key[1], right) if key else []
            return Finding(f"{cause} {other} is its renewal.", steps)
    if path.startswith("/etc/letsencrypt/"):
        return Finding(f"{cause} certbot hasn't renewed it.", [findings.run("certbot renew")])
    verify = ["openssl", "verify", "-no_check_time", "-CAfile", path, path]
    if key and not programs.run(verify, case.scope).status:
        new_file = f"{path.rpartition('.')[0] or path}-{datetime.now(UTC):%Y%m%d}.crt"
        command = ["openssl", "x509", "-in", path, "-signkey", key[1], "-days", "365"]
        command += ["-out", new_file]
        steps = [findings.run(shlex.join(command), shlex.join(["rm", new_file]))]
        case.examined.add(new_file)
        cause += " It is self-signed, so the plan signs it anew with the same key."
        return Finding(cause, steps + case.draft.replace(line, path, new_file))
    return Finding(f"{cause} Only its issuer can renew it.")
