"""A web server that runs, but doesn't serve its site."""

import glob
import os
import re
from collections.abc import Iterator

from ...secrets import held_back
from .. import spelling
from ..case import BACKUP, Case
from ..findings import Finding, Line
from . import access, paths

_ROOT = r"""(?:root|DocumentRoot|server\.document-root)[\s="]+(/[\w./@+-]+)[\s";}]*(?:$|\w)"""
_INDEX = r"""(?:index|DirectoryIndex|index-file\.names)\s+([^;]+)"""
_PUBLIC = (".html", ".htm", ".css", ".js", ".png", ".jpg", ".jpeg", ".gif", ".svg", ".ico", ".txt")
_REFUSES = r"(?:return\s+(?:403|404|444|5\d\d)|deny\s+all|Require all denied)"
_TURNED_AWAY = r"(?i)\b(?:403|5\d\d|forbidden|denied|unavailable|maintenance)"
_SERVER = r"server\s*{|<VirtualHost"
_MOST_FILES = 10


def find(case: Case) -> Iterator[Finding]:
    if case.daemon.role != "web":
        return
    for line, found in case.matching(_ROOT):
        root = os.path.normpath(found[1])
        if closed := list(paths.check(case, root, "folder", line)):
            yield from closed
        if os.path.isdir(root) and not case.scope.places.private(root):
            yield from _index(case, root, line)
    yield from _not_enabled(case)
    if case.problem and case.unit.is_up and not case.findings:
        for line, _ in case.matching(_REFUSES):
            if not case.is_as_shipped(line.path) and _covers_site(case, line):
                yield from _refusal(case, line)


def _index(case: Case, root: str, line: Line) -> Iterator[Finding]:
    given = [pair for pair in case.matching(_INDEX) if pair[0].path == line.path]
    names = re.findall(r"[\w.-]+", " ".join(found[1] for _, found in given)) or ["index.html"]
    try:
        files = [
            name for name in sorted(os.listdir(root)) if not case.scope.hides(f"{root}/{name}")
        ]
    except PermissionError:
        return case.scope.lacks(root)
    if not (present := [name for name in names if name in files]):
        pages = [name for name in files if name.startswith("index.") and not BACKUP.search(name)]
        pages = pages or [near for name in names for near in spelling.nearest(name, files)]
        if not case.matching("fastcgi_pass|SetHandler|LoadModule php"):
            pages = [name for name in pages if ".htm" in name]  # A script would be shown, not run.
        if given and pages:
            cause = f"{given[0][0]}: {root} has no {names[0]}, but has {pages[0]}."
            yield Finding(cause, case.draft.replace(given[0][0], names[0], pages[0]))
        elif not pages and not case.is_as_shipped(line.path):
            inner = glob.glob(f"{glob.escape(root)}/*/{glob.escape(names[0])}")
            if len(inner) == 1:
                right = os.path.dirname(inner[0])
                yield Finding(
                    f"{line}: the pages are in {right}.", case.draft.replace(line, root, right)
                )
        return None
    index = f"{root}/{present[0]}"
    if os.path.islink(index) or access.is_open(case, index):
        return None
    # Only what is plainly a part of the site, and was closed along with its first page.
    like = os.stat(index)
    for name in [present[0], *(name for name in files if name.endswith(_PUBLIC))][:_MOST_FILES]:
        status = os.lstat(path := f"{root}/{name}")
        is_alike = (status.st_mode, status.st_uid) == (like.st_mode, like.st_uid)
        if is_alike and not name.startswith(".") and not held_back(path):
            yield from filter(None, [access.denied(case, path, "r")])
    return None


def _not_enabled(case: Case) -> Iterator[Finding]:
    top = f"/etc/{case.unit.stem}"
    enabled = {os.path.realpath(path) for path in case.config_files()}
    available = sorted(glob.glob(f"{top}/sites-available/*"))
    own = [p for p in available if not BACKUP.search(p) and p not in case.shipped]
    linked = [step["target"] for step in case.steps if step["do"] == "link"]
    off = [p for p in own if p not in enabled and p not in linked and case.draft.text(p)]
    words = set(re.findall(r"[\w.-]+\w", case.problem.lower()))

    def is_named(path: str) -> bool:
        names = re.findall(r"(?:server_name|ServerName)\s+([\w.-]+)", case.draft.text(path) or "")
        return bool(words & {os.path.basename(path).removesuffix(".conf"), *names} - {"site"})

    # One that is off may be meant to be, unless it is asked for or is the only one.
    serves = any(not case.is_as_shipped(line.path) for line, _ in case.matching(_SERVER))
    is_unexplained = case.is_named and case.problem and case.unit.is_up and not case.findings
    is_only = len(own) == 1 and not serves and is_unexplained
    for path in [path for path in off if is_only or is_named(path)]:
        name = os.path.basename(path)
        if case.unit.stem == "apache2" and not name.endswith(".conf"):
            name += ".conf"
        # A file there is the site itself, and this an older copy.
        if not os.path.exists(link := f"{top}/sites-enabled/{name}"):
            step = {"do": "link", "path": link, "target": path}
            yield Finding(f"The site {path} is not enabled.", [step])


def _covers_site(case: Case, line: Line) -> bool:
    """And not one part of it, which is closed on purpose."""
    before = (each.code for each in reversed(case.draft.lines(line.path)[: line.number]))
    block = next((code for code in before if re.match(r"location|server\s*{|if |<\w", code)), "")
    roots = [found[1].rstrip("/") for _, found in case.matching(_ROOT)]
    folder = re.match(r'<Directory "?([^">]+)', block)
    return bool(
        re.match(r"location / |server", block) or (folder and folder[1].rstrip("/") in roots)
    )


def _is_asked_about(case: Case, line: Line) -> bool:
    """The user names the server that has this line, or there is no other."""
    names = [
        (each, found[1]) for each, found in case.matching(r"(?:server_name|ServerName)\s+([^;]+)")
    ]
    servers = [each for each, _ in case.matching(_SERVER)]
    above = [
        each.number for each in servers if each.path == line.path and each.number <= line.number
    ]
    its = [
        text for each, text in names if each.path == line.path and each.number >= max(above or [0])
    ]
    words = set(re.findall(r"[\w.-]+\w", case.problem.lower()))
    return len(servers) <= 1 or bool(its and words & set(its[0].lower().split()))


def _refusal(case: Case, line: Line) -> Iterator[Finding]:
    cause = f"{line}: `{line.code}` turns every visitor away. Someone may have meant that."
    lines = case.draft.lines(line.path)
    allows = any(re.match(r"allow |satisfy |Require (?!all)", each.code) for each in lines)
    signs = re.search(_TURNED_AWAY, case.problem), _is_asked_about(case, line)
    if all(signs) and not allows and not re.search(r"404|444", line.code):
        new = line.text.replace("denied", "granted")
        new = new if new != line.text else re.sub(rf"{_REFUSES}[^;]*;", "", line.text)
        yield Finding(cause, case.draft.edit(line, new))
    elif any(signs):
        yield Finding(cause)
