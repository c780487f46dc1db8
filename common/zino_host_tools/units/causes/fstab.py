"""A line of /etc/fstab that doesn't mount."""

import difflib
import os
from collections.abc import Iterator

from .. import spelling
from ..case import PATH, Case
from ..findings import Finding
from . import paths

_KINDS = """auto autofs btrfs ceph cifs cramfs davfs erofs exfat ext2 ext3 ext4 f2fs gfs2 hfs jfs
nfs nfs4 nilfs2 none ntfs ntfs3 ocfs2 ramfs smb3 sshfs tmpfs udf ufs vfat xfs zfs"""
_OPTIONS = ("defaults", "bind", "rbind", "nofail", "noatime", "nosuid", "nodev", "noexec", "noauto")


def find(case: Case) -> Iterator[Finding]:
    if case.unit.kind != "mount":
        return
    for line in case.draft.lines("/etc/fstab"):
        fields = line.code.split()
        if len(fields) < 4 or os.path.normpath(fields[1]) != case.unit["Where"]:
            continue
        if PATH.fullmatch(fields[0]) and paths.is_absent(fields[0]):
            # Another device, however like its name, holds other data.
            if fields[0].startswith("/dev/"):
                yield Finding(f"{line}: there is no {fields[0]}.")
            else:
                yield from paths.check(
                    case, fields[0], "folder" if "bind" in fields[3] else "file", line
                )
        elif "bind" in fields[3] and case.sees(fields[0]) and (meant := _filled_twin(fields[0])):
            cause = f"{line}: {fields[0]} is empty, but {meant} is not."
            yield Finding(cause, case.draft.replace(line, fields[0], meant))
        # Many real options are a letter from another, so the mount itself must have complained.
        if not case.says("unknown filesystem type|bad option|[Uu]nknown parameter|[Uu]nrecognized"):
            continue
        for word, known in (
            (fields[2], _KINDS.split()),
            *((o, _OPTIONS) for o in fields[3].split(",")),
        ):
            if word not in known and (near := spelling.nearest(word, known)) and len(word) > 3:
                steps = case.draft.replace(line, word, near[0])
                yield Finding(f"{line}: `{word}` should be `{near[0]}`.", steps)


def _filled_twin(source: str) -> str | None:
    """systemd makes the source of a bind mount that is missing, which hides a slip in its name."""
    if not os.path.isdir(source) or os.listdir(source):
        return None
    top, name = os.path.split(os.path.normpath(source))
    others = [each for each in os.listdir(top) if not spelling.are_numbered(name, each)]
    alike = difflib.get_close_matches(name, others, 2, 0.7)
    folders = filter(os.path.isdir, (os.path.join(top, each) for each in alike))
    filled = list(filter(os.listdir, folders))
    return filled[0] if len(filled) == 1 else None
