"""The ZIP archive that holds an office document: checked and bounded before a library opens it."""

import io
import posixpath
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import unquote
from xml.etree import ElementTree

from zino_common.errors import ZinoError
from zino_common.knowledge.documents import ENCRYPTED, unreadable

_MOST_PARTS = 20_000
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"
_ENCRYPTED_STREAM = "EncryptedPackage".encode("utf-16-le")
_MAIN_FOLDERS = {"word/": "docx", "xl/": "xlsx", "ppt/": "pptx"}
_OPEN_DOCUMENT = {b"text": "odt", b"spreadsheet": "ods", b"presentation": "odp"}
_TYPES = "[Content_Types].xml"
_LISTED = re.compile(r'PartName="/([ -!#-~]+)"')
_STRICT = re.compile(rb'(?<=")http://purl\.oclc\.org/ooxml/(\w+)/')


@contextmanager
def failures(kind: str) -> Iterator[None]:
    """The libraries raise every kind of error on a damaged file."""
    try:
        yield
    except (ZinoError, MemoryError):
        raise
    except RecursionError:
        raise unreadable("it is nested too deeply") from None
    except Exception as error:
        detail = " ".join(str(error).split())[:100] or type(error).__name__
        raise unreadable(f"it is damaged ({detail}); open it and save it as {kind} again") from None


def parts(data: bytes, kind: str, most_bytes: int, wanted: str) -> dict[str, bytes]:
    """Each part by its name. Those that `wanted` doesn't match stay packed, and are empty here."""
    with _opened(data, kind) as archive:
        members = {each.filename.replace("\\", "/"): each for each in archive.infolist()}
        if len(members) > _MOST_PARTS:
            raise unreadable(f"it has more than {_MOST_PARTS:,} parts; split it")
        if any(each.flag_bits & 1 for each in members.values()):
            raise unreadable(ENCRYPTED)
        if (actual := _kind(archive) or kind) != kind:
            raise unreadable(f"it is {actual}, whatever its name says; rename it")
        read = {name: each for name, each in members.items() if re.fullmatch(wanted, name)}
        if sum(each.file_size for each in read.values()) > most_bytes:
            raise unreadable(f"it unpacks to more than {most_bytes >> 20} MiB; split it")
        found = dict.fromkeys(members, b"")
        for name, member in read.items():
            try:
                with archive.open(member) as part:
                    found[name] = part.read(member.file_size + 1)
            except (zipfile.BadZipFile, zlib.error, EOFError):
                raise unreadable("its archive is damaged; copy it again") from None
        return found


def office_parts(data: bytes, kind: str, most_bytes: int, wanted: str) -> dict[str, bytes]:
    """Those of a docx or xlsx, in the only dialect that the libraries know."""
    found = parts(data, kind, most_bytes, wanted)
    # Some programs write the parts' names in lower case, and refer to them as usual.
    listed = next((part for name, part in found.items() if name.lower() == _TYPES.lower()), b"")
    usual_names = {
        name.lower(): name for name in (_TYPES, *_LISTED.findall(listed.decode("latin-1")))
    }
    found = {usual_names.get(name.lower(), name): part for name, part in found.items()}
    if not listed:
        raise unreadable(f"it is a ZIP archive and no {kind}; unpack it")
    if _STRICT.search(found.get("_rels/.rels", b"")):
        usual = rb"http://schemas.openxmlformats.org/\1/2006/"
        found = {name: _STRICT.sub(usual, part) for name, part in found.items()}
    for name in [name for name in found if name.endswith(".rels") and found[name]]:
        found[name] = _without_dead_links(name, found)
    return found


def packed(found: dict[str, bytes]) -> io.BytesIO:
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, part in found.items():
            archive.writestr(name, part)
    return file


def _opened(data: bytes, kind: str) -> zipfile.ZipFile:
    if not data:
        raise unreadable("it is empty")
    if data.startswith(_OLD_OFFICE):
        old = f"it is in the old .doc or .xls format, whatever its name says; save it as {kind}"
        raise unreadable(ENCRYPTED if _ENCRYPTED_STREAM in data else old)
    try:
        return zipfile.ZipFile(io.BytesIO(data))
    except zipfile.BadZipFile:
        if data.startswith(b"PK"):
            raise unreadable("it is cut short or damaged; copy it again") from None
        raise unreadable(f"it is no {kind}, whatever its name says; save it as one") from None


def _kind(archive: zipfile.ZipFile) -> str | None:
    names = archive.namelist()
    if "mimetype" in names:
        with archive.open("mimetype") as part:
            return _OPEN_DOCUMENT.get(part.read(100).strip().rpartition(b".")[2])
    found = (kind for top, kind in _MAIN_FOLDERS.items() for name in names if name.startswith(top))
    return next(found, None)


def _without_dead_links(name: str, found: dict[str, bytes]) -> bytes:
    """Office overlooks a link to a part that is gone, and a name's case. The libraries don't."""
    folder, links = posixpath.dirname(posixpath.dirname(name)), ElementTree.fromstring(found[name])
    for link in list(links):
        if link.get("TargetMode") == "External":
            continue
        target = link.get("Target", "").replace("\\", "/")
        path = posixpath.normpath(posixpath.join("/", folder, target)).lstrip("/")
        alike = (each for each in found if unquote(each).lower() == unquote(path).lower())
        if actual := path if path in found else next(alike, None):
            link.set("Target", f"/{actual}")
        else:
            links.remove(link)
    packed: bytes = ElementTree.tostring(links)
    return packed
