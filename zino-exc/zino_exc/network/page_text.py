"""A response's body as text for a model.

HTML is read here in one pass: html.parser takes quadratic time on some pages in Python 3.11.
"""

import codecs
import contextlib
import html
import re
from collections.abc import Iterator
from urllib.parse import urljoin

from zino_common.text import HEAD_BYTES, Unreadable, encoding_of, is_binary

_CHARSET = re.compile(rb"""(?:charset|encoding)\s?=\s?["']?([\w-]{1,30})""", re.IGNORECASE)
# Python has codecs that are no charsets, and some of them are slow.
_CHARSET_CODEC = re.compile(r"(cp|iso|euc|gb|big5|koi8|shift_jis|tis|mac).*")
_TEXT_TYPE = re.compile(r"text/.*|.*[/+-](json|ndjson|xml|javascript|yaml|toml)")

# Each branch matches once it has begun, so nothing is scanned twice.
_MARKUP = re.compile(
    r"""<!--.*?(?:-->|\Z)|<[!?][^>]*>?"""
    r"""|<(/?[a-zA-Z][^\s/>]*)((?:[^>=]+|=\s*(?:"[^"]*"?|'[^']*'?)?){0,500})>?""",
    re.DOTALL,
)
_ATTRIBUTE = re.compile(r"""([^\s=/]+)(?:\s*=\s*(?:"([^"]*)"?|'([^']*)'?|(\S*)))?""")
_RAW = {
    name: re.compile(rf"</{name}(?=[\s/>])", re.IGNORECASE)
    for name in ("script", "style", "title", "textarea", "iframe")
}
_UNSEEN = {"svg", "template", "select"}
_BREAKS = {
    **dict.fromkeys(("br", "div", "li", "tr", "dt", "dd", "figcaption", "summary", "caption"), 1),
    **dict.fromkeys(("p", "pre", "blockquote", "table", "ul", "ol", "dl", "hr", "form"), 2),
    **dict.fromkeys(("article", "section", "main", "nav", "header", "footer", "aside"), 2),
    **{f"h{level}": 2 for level in range(1, 7)},
}
_LEADS = {"li": "- ", **{f"h{level}": "#" * level + " " for level in range(1, 7)}}
_MAX_LINK = 500


def media_type(content_type: str) -> str:
    return content_type.partition(";")[0].strip().lower()


def decoded(body: bytes, content_type: str) -> str | None:
    """None if it is no text. Raises Unreadable if it only says that it is."""
    kind = media_type(content_type)
    said_to_be_text = _TEXT_TYPE.fullmatch(kind)
    if not said_to_be_text and (kind == "application/pdf" or is_binary(body[:HEAD_BYTES])):
        return None
    try:
        encoding = encoding_of(body, _declared(body, content_type))
    except Unreadable:
        if said_to_be_text:
            raise
        return None
    return encoding.decode(body).replace("\0", "\ufffd")


def _declared(body: bytes, content_type: str) -> str | None:
    """The codec that a browser would take the label for, or else Python, as with cp932."""
    import webencodings

    label = in_header = _CHARSET.search(content_type.encode())
    if not label and media_type(content_type).endswith(("html", "xml")):
        label = _CHARSET.search(body[:2048])
    if not label:
        return None
    name = ""
    with contextlib.suppress(LookupError):
        name = codecs.lookup(label[1].decode()).name
    found = webencodings.lookup(label[1].decode()) or webencodings.lookup(name)
    if not found or found.name in ("replacement", "x-user-defined"):
        return name if _CHARSET_CODEC.fullmatch(name) else None
    return str(found.codec_info.name) if in_header or "utf-16" not in found.name else None


def is_html(text: str, content_type: str) -> bool:
    if kind := media_type(content_type):
        return kind in ("text/html", "application/xhtml+xml")
    return text[:200].lstrip().lower().startswith(("<!doctype html", "<html"))


def from_html(source: str, url: str) -> str:
    """The title, then the text, with headings, lists, code and links as in Markdown."""
    page = _Page(url)
    for tag, content in _tokens(source):
        page.add(tag, content)
    return "\n\n".join(filter(None, [page.title, "".join(page.parts).strip()]))


def _tokens(source: str) -> Iterator[tuple[str, str]]:
    """(tag, attributes) or ("", text). A raw element, such as a script, comes as (tag, text)."""
    position = 0
    while found := _MARKUP.search(source, position):
        yield "", source[position : found.start()]
        tag, position = (found[1] or "").lower(), found.end()
        if tag in _RAW and not found[2].endswith("/"):
            closing = _RAW[tag].search(source, position)
            start, position = position, closing.start() if closing else len(source)
            yield tag, source[start:position]
        elif tag:
            yield tag, found[2]
    yield "", source[position:]


class _Page:
    def __init__(self, url: str) -> None:
        self.title = ""
        self.parts: list[str] = []
        self._base = url[:_MAX_LINK]
        self._unseen = 0
        self._verbatim = False
        self._link, self._link_shown = "", False
        # What stands before the next text, if any comes.
        self._breaks, self._lead, self._gap = 0, "", ""

    def add(self, tag: str, content: str) -> None:
        if tag in _UNSEEN:
            self._unseen += not content.endswith("/")
        elif self._unseen:
            self._unseen -= tag[1:] in _UNSEEN and tag[0] == "/"
        elif tag:
            self._tag(tag, content)
        elif self._verbatim:
            self.parts.append(_unescaped(content))
        else:
            self._text(_unescaped(content))

    def _tag(self, tag: str, content: str) -> None:
        breaks = _BREAKS.get(tag.removeprefix("/"), 0)
        if tag in ("a", "/a"):
            self._end_link()
        if self._verbatim:
            if tag == "/pre":
                self.parts.append("```" if self.parts[-1].endswith("\n") else "\n```")
                self._verbatim, self._breaks = False, breaks
            elif tag in ("br", "/div"):
                self.parts.append("\n")
            return
        self._breaks = max(self._breaks, breaks)
        if tag.removeprefix("/") in _LEADS:
            self._lead = _LEADS.get(tag, "")
        elif tag == "title" and not self.title:
            self.title = "Title: " + " ".join(_unescaped(content).split())
        elif tag == "pre":
            self._write("```\n")
            self._verbatim = True
        elif tag in ("td", "th"):
            self._gap = " | "
        elif tag == "a":
            self._link = self._resolved(content)
        elif tag == "base":
            self._base = self._resolved(content) or self._base
        elif tag == "img" and (alt := _attribute(content, "alt")):
            self._text(f" (image: {alt}) ")

    def _text(self, text: str) -> None:
        if text[:1].isspace():
            self._gap = self._gap or " "
        if words := " ".join(text.split()):
            self._write("[" + words if self._link and not self._link_shown else words)
            self._link_shown = bool(self._link)
            self._gap = " " if text[-1].isspace() else ""

    def _write(self, text: str) -> None:
        self.parts.append(("\n" * self._breaks or self._gap) + self._lead + text)
        self._breaks, self._lead, self._gap = 0, "", ""

    def _end_link(self) -> None:
        if self._link_shown:
            self.parts.append(f"]({self._link})")
        self._link, self._link_shown = "", False

    def _resolved(self, attributes: str) -> str:
        target = _attribute(attributes, "href").strip()
        with contextlib.suppress(ValueError):
            link = urljoin(self._base, target) if target[:1] not in ("", "#") else ""
            if link.startswith(("http://", "https://", "mailto:")) and len(link) <= _MAX_LINK:
                return link
        return ""


def _attribute(attributes: str, wanted: str) -> str:
    for found in _ATTRIBUTE.finditer(attributes):
        if found[1].lower() == wanted:
            value = found[2] or found[3] or found[4] or ""
            # In a query, `&copy=1` is a parameter.
            return re.sub(r"&#?\w{1,32};", lambda entity: _unescaped(entity[0]), value)
    return ""


def _unescaped(text: str) -> str:
    try:
        return html.unescape(text)
    except ValueError:  # A character's number with thousands of digits.
        return text
