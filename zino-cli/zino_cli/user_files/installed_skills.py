"""A skills/ folder, and the record of where each skill in it came from."""

import contextlib
import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from zino_common.errors import ZinoError, advise, brief
from zino_common.roles import rolefiles

from .definitions import ORIGIN
from .skill_sources import Skill, Source, content_hash, from_folder

FORMAT = 1


def origin(place: Path) -> dict[str, str] | None:
    with contextlib.suppress(OSError, ValueError):
        match json.loads((place / ORIGIN).read_bytes()):
            case {"format": 1, "source": str(), "sha256": str()} as record:
                return dict(record)
    return None


def is_as_installed(place: Path) -> bool:
    record = origin(place)
    return record is not None and record["sha256"] == content_hash(from_folder(place).skills)


def conflict(folder: Path, skill: Skill, source: Source) -> str | None:
    """Why it would be a loss to replace its namesake."""
    if not os.path.lexists(place := folder / skill.name):
        return None
    if (origin(place) or {}).get("source") != source.address:
        return f"{place} is there already, from elsewhere"
    return None if is_as_installed(place) else f"{place} was changed since it was installed"


def put(folder: Path, skill: Skill, source: Source) -> None:
    record = {"source": source.address, "commit": source.commit, "sha256": content_hash([skill])}
    files = skill.files | {ORIGIN: json.dumps({"format": FORMAT, **record}, indent=2).encode()}
    with _changing(folder) as scratch:
        for inner, content in files.items():
            path = scratch / "new" / inner
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
            path.chmod(0o755 if inner in skill.executable else 0o644)
        with contextlib.suppress(FileNotFoundError):
            (folder / skill.name).rename(scratch / "old")
        (scratch / "new").rename(folder / skill.name)


def remove(folder: Path, name: str) -> None:
    if not (rolefiles.is_name(name) and os.path.lexists(folder / name)):
        names = sorted(path.name for path in folder.glob("[!.]*"))
        advice = advise(name, names) if names else "--system chooses the system's skills"
        raise ZinoError("not_found", f"{folder} has no skill {brief(name)}; {advice}")
    with _changing(folder) as scratch:
        (folder / name).rename(scratch / "old")


@contextlib.contextmanager
def _changing(folder: Path) -> Iterator[Path]:
    """A hidden place beside the skills, so that no reader meets half of one."""
    umask = os.umask(0o022)  # The services read the system's skills under accounts of their own.
    try:
        folder.mkdir(parents=True, exist_ok=True)
        scratch = tempfile.mkdtemp(prefix=".", dir=folder)
        try:
            yield Path(scratch)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
    except PermissionError:
        raise ZinoError("forbidden", f"you may not change {folder}; --system needs sudo") from None
    except OSError as error:
        raise ZinoError("system", f"cannot change {folder}: {error.strerror}") from None
    finally:
        os.umask(umask)
