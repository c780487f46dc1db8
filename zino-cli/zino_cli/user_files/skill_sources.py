"""Reads the skills in a folder or a git repository, running nothing that came with them."""

import os
import resource
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from zino_common.errors import ZinoError
from zino_common.roles import bundles

from . import definitions

_MAX_FOLDERS = 50_000
_MAX_TOTAL_BYTES = 256 * 1024 * 1024
_MAX_DOWNLOAD_BYTES = 1024**3
_GIT_SECONDS = 600
_GIT_SETTINGS = ("core.hooksPath=/dev/null", "core.fsmonitor=false", "fetch.unpackLimit=1")
_FILE_MODES = {"100644": False, "100664": False, "100755": True}
"""Whether each is executable."""


@dataclass
class Skill:
    name: str
    files: dict[str, bytes] = field(default_factory=dict)
    executable: set[str] = field(default_factory=set)


@dataclass
class Source:
    address: str
    commit: str | None = None
    skills: list[Skill] = field(default_factory=list)
    skipped: list[dict[str, str]] = field(default_factory=list)
    _room: int = _MAX_TOTAL_BYTES

    def skip(self, what: object, why: str) -> None:
        self.skipped.append({"name": str(what), "reason": why})

    def admit(self, name: str, place: object, sizes: dict[str, int]) -> list[str]:
        """Which of a skill's files to read."""
        size = sum(sizes.values())
        if any(skill.name == name for skill in self.skills):
            self.skip(place, f"another skill there is named {name} too")
        elif size > min(self._room, bundles.MAX_BYTES) or len(sizes) > bundles.MAX_FILES:
            self.skip(place, "a skill may have 32 MiB and 10,000 files, and all of them 256 MiB")
        else:
            self._room -= size
            fitting = [inner for inner in sizes if _fits(name, inner)]
            for inner in sorted(sizes.keys() - fitting):
                self.skip(f"{place}/{inner}", "its name can't be used")
            return fitting
        return []


def content_hash(skills: list[Skill]) -> str:
    """Of their names, paths, contents and executable bits, wherever they came from."""
    bundle = bundles.Bundle("user")
    for skill in skills:
        bundle.files |= {f"skills/{skill.name}/{path}": data for path, data in skill.files.items()}
        bundle.executable |= {f"skills/{skill.name}/{path}" for path in skill.executable}
    return bundles.digest_of(bundles.pack(bundle))


def from_folder(folder: Path) -> Source:
    root = Path(os.path.realpath(folder))
    source = Source(str(root))
    for top in _skill_folders(root, source.skip):
        listed = definitions.listing("", top, root, source.skip)
        found = {path.removeprefix("/"): file for path, file in listed.items()}
        skill = Skill(top.name)
        try:
            for inner in source.admit(top.name, top, {p: s.st_size for p, (_, s) in found.items()}):
                skill.files[inner] = definitions.content(*found[inner])
                skill.executable.update([inner] if found[inner][1].st_mode & 0o100 else [])
        except OSError as error:
            source.skip(top, f"cannot read {error.filename}: {error.strerror}")
            continue
        source.skills += [skill] if skill.files else []
    return source


def from_git(url: str, ref: str | None) -> Source:
    """Nothing is checked out, so no hook, filter or submodule has a say."""
    with tempfile.TemporaryDirectory(prefix="zino-skills-") as store:
        _git(store, "init", "--quiet", "--bare", "--template=")
        fetch = ("fetch", "--quiet", "--depth=1", "--no-tags", "--no-recurse-submodules")
        _git(store, *fetch, "--no-auto-gc", "--", url, ref or "HEAD")
        commit = _git(store, "rev-parse", "--verify", "FETCH_HEAD^{commit}").decode().strip()
        source = Source(_without_password(url), commit)
        repository = url.rstrip("/").removesuffix("/.git").removesuffix(".git")
        for top, entries in _skill_trees(_git(store, "ls-tree", "-r", "-z", "-l", commit)).items():
            name = top.name or repository.replace(":", "/").rpartition("/")[2]
            for inner in [
                inner for inner, (mode, *_) in entries.items() if mode not in _FILE_MODES
            ]:
                kind = "a submodule" if entries.pop(inner)[0] == "160000" else "a link"
                source.skip(top / inner, f"it is {kind}")
            if wanted := source.admit(name, top, {p: int(e[3]) for p, e in entries.items()}):
                contents = _blobs(store, [entries[inner][2] for inner in wanted])
                executable = {inner for inner in wanted if _FILE_MODES[entries[inner][0]]}
                source.skills.append(
                    Skill(name, dict(zip(wanted, contents, strict=True)), executable)
                )
    return source


def _fits(name: str, inner: str) -> bool:
    return bundles.fits(f"skills/{name}/{inner}") and ".git" not in inner.lower().split("/")


def _skill_folders(root: Path, skip: Callable[[object, str], None]) -> Iterator[Path]:
    walk = os.walk(root, onerror=lambda error: skip(error.filename, str(error.strerror)))
    for count, (folder, below, names) in enumerate(walk):
        if count > _MAX_FOLDERS:
            raise ZinoError("too_large", f"{root} has over 50,000 folders; name one inside it")
        below[:] = sorted(set(below) - {*definitions.IGNORED, "node_modules"})
        if "skill.md" in map(str.lower, names):
            below.clear()
            yield Path(folder)


def _skill_trees(listing: bytes) -> dict[PurePosixPath, dict[str, list[str]]]:
    """For each outermost skill, its files' mode, type, object and size."""
    lines = (os.fsdecode(line).partition("\t") for line in listing.split(b"\0") if line)
    entries = {PurePosixPath(path): facts.split() for facts, _, path in lines}
    tops = {path.parent for path in entries if path.name.lower() == "skill.md"}
    trees: dict[PurePosixPath, dict[str, list[str]]] = {}
    for path, facts in entries.items():
        top = next((folder for folder in reversed(path.parents) if folder in tops), None)
        if top is not None and set(path.parts).isdisjoint(definitions.IGNORED):
            trees.setdefault(top, {})[str(path.relative_to(top))] = facts
    return trees


def _blobs(store: str, objects: list[str]) -> Iterator[bytes]:
    batch, at = _git(store, "cat-file", "--batch", given="\n".join(objects).encode()), 0
    for _ in objects:
        start = batch.index(b"\n", at) + 1
        end = start + int(batch[at:start].split()[2])
        yield batch[start:end]
        at = end + 1


def _git(store: str, *words: str, given: bytes = b"") -> bytes:
    # A git hook that calls us has these point at its own repository.
    foreign = ("GIT_WORK_TREE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR", "GIT_INDEX_FILE")
    environment = {name: value for name, value in os.environ.items() if name not in foreign}
    environment |= {"GIT_DIR": store, "GIT_ALLOW_PROTOCOL": "file:https:http:ssh:git"}
    command = ["git", *(word for setting in _GIT_SETTINGS for word in ("-c", setting)), *words]
    try:
        done = subprocess.run(
            command,
            input=given,
            env=environment,
            capture_output=True,
            timeout=_GIT_SECONDS,
            preexec_fn=_limit_files,
        )
    except FileNotFoundError:
        raise ZinoError("system", "this needs git; run: sudo apt install git") from None
    except subprocess.TimeoutExpired:
        advice = "clone the repository yourself, and install from that folder"
        raise ZinoError("timeout", f"git took over {_GIT_SECONDS} seconds; {advice}") from None
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip()[-500:]
        raise ZinoError("system", f"git {words[0]} failed; check the URL and --ref. {said}")
    return done.stdout


def _limit_files() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_FSIZE)
    if soft == resource.RLIM_INFINITY or soft > _MAX_DOWNLOAD_BYTES:
        resource.setrlimit(resource.RLIMIT_FSIZE, (_MAX_DOWNLOAD_BYTES, hard))


def _without_password(url: str) -> str:
    scheme, found, rest = url.partition("://")
    host, slash, path = rest.partition("/")
    return f"{scheme}://{host.rpartition('@')[2]}{slash}{path}" if found else url
