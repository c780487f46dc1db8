"""A PDF's text, page by page."""

import io
from typing import Any

from zino_common.errors import ZinoError
from zino_common.knowledge import passages
from zino_common.knowledge.documents import ENCRYPTED, unreadable
from zino_common.knowledge.passages import Passage

from .notes import Notes
from .text import tidied

_PAGES_NAMED = 10


def read(data: bytes, notes: Notes) -> list[Passage]:
    found: list[Passage] = []
    missing, damage = [], ""
    for number, page in enumerate(_pages(data), 1):
        try:
            text = tidied(page.extract_text())
        except MemoryError:
            raise
        except Exception as error:  # pypdf raises every kind on a damaged file.
            text, damage = "", _reason(error)
        found += passages.at(f"page {number}", text)
        if not text.strip():
            missing.append(str(number))
    if not found:
        scanned = "it has no text, so it is probably scanned; run OCR on it, as ocrmypdf does"
        raise unreadable(damage or scanned)
    if missing:
        notes.remarks.append(_note(missing))
    return found


def _pages(data: bytes) -> list[Any]:
    from pypdf import PdfReader

    try:
        reader = PdfReader(io.BytesIO(data))
        # Many are locked only against editing, and open with no password.
        if reader.is_encrypted and not reader.decrypt(""):
            raise unreadable(ENCRYPTED)
        return list(reader.pages)
    except (ZinoError, MemoryError):
        raise
    except Exception as error:
        raise unreadable(_reason(error)) from None


def _reason(error: Exception) -> str:
    if type(error).__name__ == "DependencyError" and "AES" in str(error):
        return ENCRYPTED
    detail = " ".join(str(error).split())[:100] or type(error).__name__
    return f"it is broken, or no PDF ({detail}); export it again"


def _note(missing: list[str]) -> str:
    more = f" and {len(missing) - _PAGES_NAMED} more" if missing[_PAGES_NAMED:] else ""
    named = f"page{'s' if missing[1:] else ''} {', '.join(missing[:_PAGES_NAMED])}{more}"
    return f"no text on {named} (blank, scanned or damaged)"
