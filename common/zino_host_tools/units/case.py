"""What is known about one unit while it is diagnosed: its files, its logs and what was found."""

import glob
import hashlib
import os
import pwd
import re
from collections.abc import Iterator
from functools import cached_property, lru_cache

from .. import programs
from ..query import Scope
from ..status import ports
from . import logs
from .daemons import Daemon
from .draft import Draft
from .findings import Finding, Line, Step
from .spelling import Vocabulary
from .systemd import Unit

PATH = re.compile(r"(?<![\w/.$}~*)\]])(/[\w.@+-]+(?>/[\w.@+-]+)*+)(?!/?[*$%{])")
BACKUP = re.compile(
    r"(?:~|[._-](?:bak|backup|old|orig|save|prev|disabled|off|dpkg-\w+|ucf-\w+|dist|default"
    r"|example|sample)(?:[._-]?[\d-]+)?)$"
)
SHARED = re.compile(
    r"/[^/]*|/usr/(?:local/)?[^/]+|/var/[^/]+|/run/lock|/etc/(?:default|ssl(?:/\w+)?|systemd.*)"
)
"""Folders that are no one service's."""
_INCLUDE = re.compile(r"""!?include[\w-]*[:\s]+["']?([^\s"';]+)""", re.IGNORECASE)
_OWN_FOLDERS = ("/etc", "/var/lib", "/var/log", "/var/cache", "/var/spool", "/run", "/srv", "/opt")
_SETTINGS = re.compile(r".*\.(?:conf|cfg|cnf|ini|json|ya?ml|toml|env|properties)|/etc/.*")
_MOST_FILES = 150


class Case:
    def __init__(self, unit: Unit, daemon: Daemon | None, problem: str, scope: Scope) -> None:
        self.unit, self.scope = unit, scope
        self.daemon = daemon or Daemon("", "")
        self.problem = problem
        """In the user's words."""
        self.draft = Draft(scope)
        self.findings: list[Finding] = []
        self.complaints: list[str] = []
        """Of its config test, with the steps so far."""
        self.is_named = False
        """Whether it is what was asked about, and so is wanted running."""
        self.is_new = False
        """Whether it is to be set up, and not mended."""
        self.afterwards: list[Step] = []
        """To follow the steps of all its findings."""
        self.resolved: dict[str, list[str]] = {}
        self.examined: set[str] = set()
        """The missing paths, certificates and file systems that need no second look."""
        # Kept until the next finding, as a configuration may have many thousands of lines.
        self._config_files: list[str] | None = None
        self._matches: dict[str, list[tuple[Line, re.Match[str]]]] = {}

    @cached_property
    def listeners(self) -> list[ports.Listener]:
        return ports.listeners(self.scope)

    @property
    def steps(self) -> list[Step]:
        return [step for finding in self.findings for step in finding.steps] + self.afterwards

    @property
    def title(self) -> str:
        return self.unit.name or self.unit["Description"]

    @property
    def test(self) -> str:
        return " ".join(self.known(self.daemon.test))

    def accept(self, finding: Finding) -> bool:
        """Whether it is new."""
        self._hide_unlisted(finding)
        for known in self.findings:
            if known.cause == finding.cause or (finding.steps and known.steps == finding.steps):
                return False
        finding.steps = [step for step in finding.steps if step not in self.steps]
        self.findings.append(finding)
        self._config_files, self._matches = None, {}
        for step in finding.steps:
            self.draft.apply(step)
        return True

    def _hide_unlisted(self, finding: Finding) -> None:
        """A search for a missing file may have found it where zino-host may name nothing."""

        def shown(found: re.Match[str]) -> str:
            path = found[0].rstrip(".")
            is_hidden = self.scope.is_unlisted(path) and os.path.lexists(path)
            return "[a path that root has not listed]" if is_hidden else found[0]

        finding.cause = PATH.sub(shown, finding.cause)
        parts = [str(step.get(key)) for step in finding.steps for key in ("path", "target", "new")]
        if any(PATH.sub(shown, part) != part for part in parts):
            finding.steps = []

    def known(self, words: str) -> list[str]:
        """A field of its daemon's."""
        version, _, cluster = self.unit.instance.partition("-")
        if "{" in words and not (version.isdecimal() and re.fullmatch(r"\w[\w.-]*", cluster)):
            return []
        return words.format(version=version, cluster=cluster).split()

    # Logs

    @cached_property
    def _logged(self) -> list[str]:
        if not self.unit.exists or "journal" in self.scope.withheld:
            return []
        written = [line.code.split(":")[-1] for line in self.setting("Standard(?:Output|Error)")]
        files = self.known(self.daemon.logs) + [glob.escape(p) for p in written if p[:1] == "/"]
        for pattern in files if self.unit.has_failed else ():
            self._note_if_closed(pattern)
        return logs.last_run(self.unit, self.scope) + logs.in_files(files, self.scope)

    @cached_property
    def log(self) -> list[str]:
        """To be shown."""
        return logs.distinct(self._logged)

    @cached_property
    def own_log(self) -> list[str]:
        """Without the lines that plainly quote a client. Others still may, so see `owns`."""
        if self.daemon.role in ("web", "proxy") and self.unit.is_up:
            return []
        return logs.distinct([line for line in self._logged if not logs.quotes_client(line)])

    @property
    def messages(self) -> list[str]:
        """What a mend may go by."""
        return self.complaints + list(filter(logs.is_telling, self.own_log))

    def says(self, pattern: str) -> list[str]:
        return [line for line in self.messages if re.search(pattern, line, re.IGNORECASE)]

    # Files

    def unit_lines(self) -> list[Line]:
        return [line for path in self.unit.files for line in self.draft.lines(path) if line.code]

    def setting(self, key: str) -> list[Line]:
        """The lines of its unit files that set this, since the last that cleared it."""
        found = list[Line]()
        for line in self.unit_lines():
            if re.match(rf"(?:{key})\s*=", line.code):
                name = line.code.partition("=")[0]
                kept = [each for each in found if not each.code.startswith(f"{name}=")]
                is_list = re.match("Exec|Env|Cond|Assert|On|Listen|Re[qa]|Binds|Wants", name)
                found = kept if not self.value(line) else [*(found if is_list else kept), line]
        return found

    def value(self, line: Line) -> str:
        return line.text.partition("=")[2].strip().replace("%i", self.unit.instance)

    def scripts(self) -> list[str]:
        """Those that it runs, unless a package's daemon does."""
        commands = [] if self.daemon.config else self.setting("ExecStart(?:Pre)?")
        named = [path for line in commands for path in PATH.findall(self.value(line))]
        texts = {path: self.draft.text(path) for path in named if not _is_system(path)}
        return [
            path
            for path, text in texts.items()
            if text and (text.startswith("#!") or path.endswith((".py", ".sh", ".pl", ".js")))
        ]

    def config_files(self) -> list[str]:
        if self._config_files is None:
            self._config_files = self._find_config_files()
        return self._config_files

    def _find_config_files(self) -> list[str]:
        patterns = self.known(self.daemon.config)
        lines = self.setting(r"EnvironmentFile|Exec\w+|Environment")
        lines += [line for path in self.scripts() for line in self.draft.lines(path)]
        named = (path for line in lines for path in PATH.findall(line.code.replace("=-", "=")))
        patterns += [glob.escape(path) for path in named if _SETTINGS.fullmatch(path)]
        if not self.daemon.config and self.unit.stem:
            own = f"/etc/{glob.escape(self.unit.stem)}"
            patterns += [f"{own}.conf", f"{own}/*.conf", f"{own}/*/*.conf"]
        found = list[str]()
        for pattern in patterns:  # It grows.
            self._note_if_closed(pattern)
            for path in sorted(glob.glob(pattern)):
                if path not in found and len(found) < _MOST_FILES and not os.path.isdir(path):
                    found.append(path)
                    patterns += self._included(path)
        removed = [step["path"] for step in self.steps if step["do"] == "remove"]
        return [path for path in found if path not in removed]

    def _note_if_closed(self, pattern: str) -> None:
        """In a folder that is closed to the user, a glob finds nothing and says nothing."""
        try:
            os.lstat(pattern)
        except PermissionError:
            self.scope.lacks(pattern, needed=self.is_named or not self.unit.is_up)
        except (OSError, ValueError):
            pass

    def _included(self, path: str) -> Iterator[str]:
        base = os.path.dirname((self.known(self.daemon.config) or [path])[0])
        for line in self.draft.lines(path):
            if named := _INCLUDE.match(line.code):
                pattern = os.path.join(base, named[1])
                yield os.path.join(pattern, "*") if os.path.isdir(pattern) else pattern

    def backup_lines(self, path: str) -> list[Line]:
        """Of the copies that lie beside a file."""
        copies = sorted(glob.glob(f"{glob.escape(path)}?*"))
        copies = [each for each in copies if BACKUP.sub("", each) == path]
        return [line for each in copies for line in self.draft.lines(each) if line.code]

    def config_lines(self) -> list[Line]:
        files = dict.fromkeys(map(os.path.realpath, self.config_files()))
        return [line for path in files for line in self.draft.lines(path) if line.code]

    def lines(self) -> list[Line]:
        """All that say what it does."""
        scripts = [line for path in self.scripts() for line in self.draft.lines(path) if line.code]
        return self.config_lines() + self.unit_lines() + scripts

    def matching(self, pattern: str) -> list[tuple[Line, re.Match[str]]]:
        """The statements of its configuration that begin so."""
        if pattern not in self._matches:
            statement = re.compile(rf"(?:^|[{{;]\s*)(?:{pattern})", re.IGNORECASE)
            tried = ((line, statement.search(line.code)) for line in self.config_lines())
            self._matches[pattern] = [(line, found) for line, found in tried if found]
        return self._matches[pattern]

    @cached_property
    def shipped(self) -> dict[str, str]:
        """The checksum of each configuration file of a package's, as it came."""
        command = ["dpkg-query", "--show", "--showformat=${Conffiles}\n"]
        text = programs.run(command, self.scope).text if programs.installed(command[0]) else ""
        return dict(re.findall(r"^ ?(/\S+) ([0-9a-f]{32})$", text, re.MULTILINE))

    def is_as_shipped(self, path: str) -> bool:
        if path not in self.shipped or self.draft.text(path) is None:
            return False
        return self.shipped[path] == _checksum(path, os.stat(path).st_ctime_ns)

    def is_configured(self) -> bool:
        """Beyond what its package came with."""
        files = map(os.path.realpath, self.config_files())
        return not all(self.is_as_shipped(path) for path in files if path.startswith("/etc/"))

    @cached_property
    def vocabulary(self) -> Vocabulary:
        samples = [self.draft.text(path) or "" for path in self.scripts()]
        for path in self.config_files():
            text = self.draft.text(path) or ""
            remarks = re.findall(r"(?m)^[ \t]*#[ \t]?(\S+)", text)  # Settings, commented out.
            samples += [text] if self.is_as_shipped(os.path.realpath(path)) else remarks
        return Vocabulary(self.known(self.daemon.programs), "\n".join(samples))

    # What is its own

    @property
    def user(self) -> str:
        """Who does its work."""
        named = [self.value(line) for line in self.setting("User")]
        if self.daemon.user and not named:
            directive = r"""(?:user|username|server\.username)[\s:="]+([a-z_][\w-]*)"""
            named = [self.daemon.user, *(found[1] for _, found in self.matching(directive))]
        return next(filter(is_user, reversed(named)), "root")

    def named_paths(self) -> dict[str, Line]:
        found = dict[str, Line]()
        for line in self.lines():
            for path in PATH.findall(re.sub(r"=[-+!@:]+/", "=/", line.code)):
                found.setdefault(os.path.normpath(path), line)
        return found

    def owns(self, path: str) -> bool:
        """Whether its files name it, or it lies in a folder that they name or that has its name."""
        names = filter(None, {self.unit.stem, *self.daemon.called.split()})
        folders = [f"{top}/{name}" for name in names for top in _OWN_FOLDERS]
        named = [*self.named_paths(), *self.config_files(), *self.known(self.daemon.config)]
        folders += named + self.known(self.daemon.writes)
        folders += [os.path.dirname(each) for each in named if each.count("/") > 2]
        folders = [each for each in folders if not SHARED.fullmatch(each) or each.count("/") == 1]
        folders = [each for each in folders if each.count("/") > 1 or not _is_standard(each)]
        folders += map(os.path.realpath, [each for each in folders if _is_roots_link(each)])

        def is_within(each: str) -> bool:
            return each in named or any(f"{each}/".startswith(f"{top}/") for top in folders)

        # Its user could have made a link that leads anywhere.
        real = os.path.realpath(path)
        return is_within(path) and (is_within(real) or _is_roots_link(path)) and self.sees(path)

    def sees(self, path: str) -> bool:
        """Whether a diagnosis may say anything of it."""
        both = {path, os.path.realpath(path)}
        return not any(
            self.scope.hides(each) or self.scope.places.private(os.path.dirname(each))
            for each in both
        )


@lru_cache(256)
def _checksum(path: str, _changed: int) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False)).hexdigest()


def is_user(name: str) -> bool:
    try:
        return bool(pwd.getpwuid(int(name)) if name.isdecimal() else pwd.getpwnam(name))
    except (KeyError, ValueError, OverflowError):
        return False


def _is_system(path: str) -> bool:
    return path.startswith(("/bin/", "/sbin/", "/usr/bin/", "/usr/sbin/"))


def _is_standard(top: str) -> bool:
    standard = "bin boot dev etc home lib media mnt opt proc root run sbin srv sys tmp usr var"
    return top[1:] in ["", *standard.split()]


def _is_roots_link(path: str) -> bool:
    """Whether it leads through links, and root made each."""
    links = []
    while path != "/":
        links += [path] if os.path.islink(path) else []
        path = os.path.dirname(path)
    return bool(links) and all(os.lstat(link).st_uid == 0 for link in links)
