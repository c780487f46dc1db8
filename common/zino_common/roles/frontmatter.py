"""Reads Markdown with frontmatter as people write it, which often isn't valid YAML.

It knows YAML's maps, lists, quotes and blocks, and keeps every scalar as text. Anchors and tags
mean nothing to it, so its time is linear in the input. What strict YAML would refuse is noted.
"""

import codecs
import re
from dataclasses import dataclass, field

from ..errors import ZinoError, brief
from ..text import decode_text

Value = str | list["Value"] | dict[str, "Value"]

MAX_HEAD = 65_536
MAX_DEPTH = 8

_KEY = re.compile(r"""["']?([\w$][\w./ -]{0,99})["']? ?:(.*)""")
_MAP_START = re.compile(r"""["']?[\w$][\w./-]{0,99}["']? ?:(?: |$)""")
_ITEM = re.compile(r"-(?: |$)")
_BLOCK = re.compile(r"[|>][-+\d]{0,2}(?: +#.*)?")
_QUOTED = re.compile(r""""((?>[^"\\]|\\.)*+)"|'((?>[^']|'')*+)'|“([^“”]*+)”""")
_FLOW_ITEM = re.compile(r"""(?>"[^"]*+"|'[^']*+'|\([^()]*+\)|[^,])++""")
_ESCAPE = re.compile(r"\\(u(?![dD][89a-fA-F])[0-9a-fA-F]{4}|[nt\"\\/])")


@dataclass
class Page:
    fields: dict[str, Value] = field(default_factory=dict)
    body: str = ""
    problems: list[str] = field(default_factory=list)
    run_on: list[str] = field(default_factory=list)
    """The lines that continue a value, and so may be keys that were mistyped."""


def text_of(data: bytes) -> str:
    return decode_text(data).lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def parse(data: bytes) -> Page:
    """Raises ZinoError if there is no telling what a line means."""
    page, text = Page(), text_of(data)
    if "\0" in text:
        raise ZinoError("config", "is not text; save it as UTF-8")
    if data.startswith(codecs.BOM_UTF8):
        page.problems.append("begins with a byte-order mark; save it without one")
    elif text.encode() != data.replace(b"\r\n", b"\n").replace(b"\r", b"\n"):
        page.problems.append("is not UTF-8; save it as that")
    if b"\r" in data:
        page.problems.append("has CRLF or CR line ends; save it with LF")
    lines = text.lstrip().split("\n")
    if lines[0].rstrip() != "---":
        page.problems.append("has no frontmatter; begin it with a `---` line")
        page.body = text.strip()
        return page
    margin = _indent(text.split("---", 1)[0].rsplit("\n", 1)[-1] + "-")
    ends = (n for n, line in enumerate(lines) if n and _is_fence(line, margin))
    if (end := next(ends, None)) is None:
        raise ZinoError("config", "its frontmatter never ends; add a `---` line after it")
    if not text.startswith("---\n") or lines[end] != "---":
        page.problems.append("has spaces or empty lines around `---`; remove them")
    if sum(map(len, lines[:end])) + end > MAX_HEAD:
        raise ZinoError("config", "its frontmatter is over 64 KiB; move text to the body")
    if any("\t" in line[: _indent(line)] for line in lines[1:end]):
        page.problems.append("is indented with tabs; use spaces")
    head = [line.replace("\xa0", " ").expandtabs(4).rstrip() for line in lines[1:end]]
    page.fields = _Reader(page.problems, page.run_on).mapping(head, 0)
    page.body = "\n".join(lines[end + 1 :]).strip()
    return page


def _is_fence(line: str, margin: int) -> bool:
    return line.strip() in ("---", "...") and _indent(line) <= margin


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _matters(line: str) -> bool:
    return bool(line) and not line.lstrip().startswith("#")


@dataclass
class _Reader:
    problems: list[str]
    run_on: list[str]

    def mapping(self, lines: list[str], depth: int) -> dict[str, Value]:
        margin = next((_indent(line) for line in lines if _matters(line)), 0)
        entries: dict[str, list[str]] = {}
        entry: list[str] | None = None
        for line in lines:
            if _indent(line) <= margin and (match := _KEY.fullmatch(line.lstrip())):
                key, rest = match[1].strip(), match[2]
                if key in entries:
                    self.problems.append(f"{key}: is set twice; keep one")
                if rest and not rest.startswith(" "):
                    self.problems.append(f"{key}: needs a space after the colon")
                entry = entries[key] = [rest.strip()]
            elif entry is not None:
                if _indent(line) <= margin and _matters(line) and not _ITEM.match(line.lstrip()):
                    self.problems.append(f"{brief(line)} continues a value; indent it")
                entry.append(line)
            elif _matters(line):
                raise ZinoError("config", f"{brief(line)} should have the form `key: value`")
        return {key: self.value(key, first, rest, depth) for key, (first, *rest) in entries.items()}

    def value(self, key: str, first: str, rest: list[str], depth: int) -> Value:
        if _BLOCK.fullmatch(first):
            # Without the comments that stand before the next key.
            inside = (line.strip() for line in rest if not line.startswith("#"))
            return ("\n" if first[0] == "|" else " ").join(inside).strip()
        lines = list(filter(_matters, rest))
        if not _matters(first) and lines and depth < MAX_DEPTH:
            if _ITEM.match(lines[0].lstrip()):
                return self.items(key, lines, depth + 1)
            if _MAP_START.match(lines[0].lstrip()):
                return self.mapping(rest, depth + 1)
        parts = [line.strip() for line in (first, *lines) if _matters(line)]
        self.run_on += parts[1:]
        if parts and parts[0][0] in "[{":
            parts = [part.split(" #")[0] for part in parts]
        return self.inline(key, " ".join(parts), depth)

    def items(self, key: str, lines: list[str], depth: int) -> list[Value]:
        margin = _indent(lines[0])
        items: list[list[str]] = []
        for line in lines:
            if _indent(line) <= margin and _ITEM.match(line.lstrip()):
                items.append([line.lstrip()[1:].strip()])
            else:
                items[-1].append(line)
        return [self.value(key, first, rest, depth) for first, *rest in items]

    def inline(self, key: str, text: str, depth: int) -> Value:
        if (match := _QUOTED.match(text)) and not _matters(text[match.end() :].strip()):
            if match[1] is not None:
                return _ESCAPE.sub(_unescaped, match[1])
            return match[3] if match[2] is None else match[2].replace("''", "'")
        text = text.split(" #")[0].rstrip()
        if text[:1] + text[-1:] in ("[]", "{}") and depth < MAX_DEPTH:
            items = [item.strip() for item in _FLOW_ITEM.findall(text[1:-1]) if item.strip()]
            if text[0] == "[":
                return [self.inline(key, item, depth + 1) for item in items]
            pairs = (item.partition(":") for item in items)
            return {k.strip("\"' "): self.inline(key, v.strip(), depth + 1) for k, _, v in pairs}
        if ": " in text or text.endswith(":"):
            self.problems.append(f"{key}: has an unquoted colon; put quotes around the value")
        elif text.startswith(tuple("@`*&!%\"'[{")):
            self.problems.append(f"{key}: begins with {text[0]}; put quotes around the value")
        return "" if text in ("~", "null") else text


def _unescaped(match: re.Match[str]) -> str:
    code = match[1]
    return chr(int(code[1:], 16)) if code[0] == "u" else {"n": "\n", "t": "\t"}.get(code, code)
