"""The policy in words: what a grant would allow, and what would become of a call."""

import posixpath
import re

from .. import api, ops
from ..errors import ZinoError, advise
from . import hosts, mailboxes, paths
from .judge import Judge


def grant(judge: Judge, kind: api.GrantKind, subject: str) -> tuple[str, str]:
    """The subject as it will be matched, and the grant in words."""
    if kind == "named":
        known = judge.named_hosts
        if subject not in known:
            raise ZinoError("not_found", f"no grant is named {subject!r}; {advise(subject, known)}")
        its = ", ".join(known[subject])
        return subject, f"connect to {its}" if its else f"use {subject}"
    if kind == "mail":
        address = mailboxes.normal(subject)
        return address, f"send mail to {address}"
    if kind == "path":
        path = "/" + posixpath.normpath(subject).lstrip("/")
        if not subject.startswith("/") or paths.matches(paths.WORKSPACE, path):
            raise ZinoError("bad_request", "subject: must be an absolute path of the host")
        if (ruling := judge.on_mount(path)).action == "deny":
            raise ZinoError(
                "forbidden", f"{path} can't be granted, as {ruling.reason}: {ruling.remedy}"
            )
        return path, f"read {path}"
    if kind == "host":
        pattern = hosts.exactly(subject)
        return pattern, f"connect to {pattern}"
    if not re.fullmatch("[0-9a-f]{32}", subject):
        raise ZinoError("bad_request", "subject: must be the fingerprint that a denial printed")
    return subject, "run one call, with its arguments as they were"


def verdict(judge: Judge, wanted: api.Explain) -> api.Verdict:
    touched = (
        [posixpath.normpath(posixpath.join(paths.WORKSPACE, wanted.path))] if wanted.path else []
    )
    edits = wanted.tool in ("write", "edit")
    ruling = judge.rule_on(ops.Need("", "call", "FINGERPRINT", paths=touched, edits=edits))
    if wanted.host and ruling.action != "deny":
        host, port = hosts.split(hosts.exactly(re.sub(r"(://[^/?#]*).*", r"\1", wanted.host)))
        connecting = judge.rule_on(ops.Need("", "host", hosts.normal(host, port or 443)))
        ruling = ruling if connecting.action == "allow" and ruling.action == "ask" else connecting
    return api.Verdict(ruling.action, ruling.reason, ruling.remedy)
