"""Finds the values of settings whose names say that they are secret, in any language.

A setting is a name, a link and a value, as in `db_password` `=` `x`. Each has one grammar here,
which serves all formats, since a log or a script mixes them. Where the end of a value is in doubt,
the longer reading wins. The time is linear: a look at the text is bounded, or the search goes on
from where the look ended.
"""

import re
import string
from collections.abc import Iterator
from dataclasses import dataclass

Span = tuple[int, int]

# Names. They are matched in lower case.

_STEM = re.compile("p(?:ass|w|sk|in)|s(?:ecret|alt)|token|key|c(?:ommunity|red|ookie)|auth")
_NAME_LETTERS = string.ascii_lowercase + string.digits + "_.-"
_NAME_REST = re.compile(r"(?>\.?[\w-]++)*+")
_ENDING = r"(?:[_.-]?(?:hash|hex|base|b64|plain|crypt|encrypted|value|data|string))?[_-]?\d*$"
_SECRET_NAME = re.compile(
    r"(?:pass(?:words?|wd|phrase|code)|(?<!by)(?<!com)pass|pwd?|secret|token|psk|community"
    r"|authtok"
    r"|credentials?|(?<=[a-z_.-])(?:key|salt)|[_-]pin|api[_-]?keys)" + _ENDING
)
_PUBLIC_NAME = re.compile(
    r"(?:(?:pub|public|host|primary|foreign|routing|sort|cache|partition|gpg|hot|default)[_.-]?key"
    r"|(?:re|mon)key|askpass|no[_-]?pass(?:wd|word)?)\d*$"
)
_DOUBTFUL_NAME = re.compile(
    rf"passw|secret|token|(?:^|_)pass_|(?:keys?|auth|pin|salt|cookie){_ENDING}"
)
"""Such a name, as `key` or `password_db`, counts only with a value that looks random."""
_LOOKALIKE = re.compile(
    r"(?:(?:proxy|fastcgi|uwsgi|scgi|grpc|memcached)_pass|proxypass)[ \t]++[^=:]"  # Web servers
    r"|-?password[ \t]++(?:required|requisite|sufficient|optional|include|substack|\[\w+=)"  # PAM
    r"|passwd:[ \t]*+(?:files|compat|db|sss|/|chauthtok)"  # nsswitch.conf, sudoers and PAM's log
    r"|passw(?:or)?d (?:sync|program|chat|server) ="  # Samba
    r"|[\w-]{0,20}psk:[!+a-z]"  # Lists of ciphers
    r"|password authentication failed"  # PostgreSQL's log
    r"|(?:old)?pwd=/|sshpass -"
)

# Links, from the end of a name to the start of its value.

_QUOTE = r"""\\{0,3}["'`]"""
_CLOSED = rf"(?:{_QUOTE})?(?:[\]}})]|\[\w{{0,40}}\](?=[ \t]?=))?"
_LINK = re.compile(
    # name="password" value="x", and its like in YAML, JSON and XML elements
    rf"""(?P<pair>(?:{_QUOTE}|</\w+>)?[\s,]{{1,200}}+["']?value["']?[ \t]?[=:][ \t]*+)"""
    rf"|{_CLOSED}[ \t]*+(?:(?P<equals>=>|[:?+|]{{0,2}}={{1,3}})|(?P<colon>:: |:(?!:|//)))[ \t]*+"
    rf"|(?P<comma>(?:{_QUOTE})?[ \t]*+,\s{{0,200}}+)"  # define('PASSWORD', 'x')
    rf"|(?P<space>{_QUOTE}[ \t]++(?={_QUOTE})|[ \t]++)"
)
_TAG_START = re.compile(r"""<(?:\w+:)?$|<[^<>]*=["']$|<\w+>$""")
_TAG_END = re.compile(r"""</\w+>\s{0,200}+<(?:value|string)>|(?:["'\s][^<>]{0,200}+)?(?<!/)>""")

# Values.

_OPENING_QUOTE = re.compile(rf"""(?:[bru@]{{1,2}}|<<)?("{{3}}|'{{3}}|{_QUOTE})""")
_AFTER_QUOTE = r"(?=[\s,;:)\]}>/#]|\\[nr]|$)(?![ \t]*[.+][ \t]*[\"'])"
_LIST = re.compile(r"""[\[(]\s{0,200}+(?=["'])((?>"[^"\n]*+"|'[^'\n]*+'|[^\])])*+)""")
_HERE_DOCUMENT = re.compile(
    r"""<<[<~-]?["']?(\w+)["']?[;,]?\n((?>(?![ \t]*+\1\b).*+\n?)*+)"""
    r"|\[=*\[((?s:.)*?)(?:\]=*\]|\Z)"  # Lua
)
_ELEMENT_TEXT = re.compile(r"\s{0,200}<!\[CDATA\[((?s:.)*?)(?:\]\]>|\Z)|([^<]{1,4096}+)(?=</)")
_BLOCK_MARK = re.compile(r"(?:[|>][+\d-]{0,2}|!\w+ \|)?[ \t]*+(?:(?<=\s)#\s.{0,200})?$", re.M)
_NEXT_LINE = re.compile(r"\n(?>[ \t]*+\n)*+([ \t]*+)(.*)")
_OWN_SETTING = re.compile(r"""[#;]|(?:- )?["']?[\w.-]++["']?[ \t]*+(?::(?!\S)|=(?!=|$))""")
_SECTION = re.compile(r"""[{(\[](?![^\s"'])""")
_NO_SECRET = re.compile(
    r"(?:yes|no|on|off|true|false|none|null|nil|undef|auto|\d\d?|\*+|\[\]|\{\}|%\w|"
    r"\$\{[\w.]+\}|\{\{[^{}]+\}\}|%\(\w+\)s|\$(?:\w*_|db)?(?:pass|passw(?:or)?d|secret|token|key)|"
    r"(?:~|/(?:etc|usr|var|run|home|root|opt|srv|tmp|dev|path))/[\w./-]*|[\w./-]+\.(?:pem|key)|)"
    r"[;,]?(?:\s+(?:#|//)\s.*)?",
    re.IGNORECASE,
)
"""Switches, references and paths, which the model needs to understand a file."""
_LOOKS_RANDOM = re.compile(
    r"""[\[(]?["']?(?![/~$%]|\w+:/|\S{0,100}(?:sha-?\d|md5|utf|aes|argon2|25519))"""
    r"""(?=[^\s"',]{0,100}(?:[a-z]\d|\d[a-z]))[^\s"',]{7}"""
)

# Sentences, which also put words after `password` and `password:`.

_LEAD = re.compile(
    r"(?:.{0,200}?\]: )?[^\w\n-]*+(?:- )?(?:(?:export|set|setenv|env|local|option|define) +)?"
)
_COMMENT_OR_LOG = re.compile(
    r"[ \t]*+(?:#+'?|;+|//|/?\*+|--)[ \t]|.{0,60}?(?P<time>\d\d:\d\d:\d\d)"
    r"|.{0,200}?(?:\s(?:#|//)|<!--)\s"
)
_WORD = r"""(?:[a-z][a-z'/_-]{0,40}+|[(<\[][\w|/ -]{1,40}+[)>\]]?)"""
_SENTENCE = re.compile(rf"{_WORD}(?:[,.:;]?[ \t]+[^\s#]|[.:,]$)|[^\w\s\"']+\s", re.M)
_PLAIN_WORD = re.compile(rf"{_WORD}[,.:;)]*(?!\S)|[^\w\s\"']+\s")
_ENGLISH = re.compile(r"(?<!\S)(?:the|this|that|your?|my|our|we|of|to) ")
_SMALL_WORD = re.compile(
    r"(?:is|are|was|has|for|to|of|in|on|and|or|as|if|the|an?|with|from|that|will|must|not)(?!\S)"
)


@dataclass
class _Line:
    start: int
    end: int
    lead: int
    """Where its first name may start, after any indentation, comment sign or log prefix."""
    remark: int
    """Where a comment or a log's message starts, in which sentences are usual."""
    reach: int
    """How far an open quote may go. Strangers write into logs, and mustn't hide later entries."""


def is_secret(name: str) -> bool:
    name = name.lower()[-80:]
    return bool(_SECRET_NAME.search(name)) and not _PUBLIC_NAME.search(name)


def is_harmless(value: str) -> bool:
    return bool(_NO_SECRET.fullmatch(value.strip()))


def values(text: str) -> Iterator[Span]:
    return _Reader(text).values()


def _end_of(pattern: re.Pattern[str], text: str, start: int) -> int:
    found = pattern.match(text, start)
    return found.end() if found else start


class _Reader:
    def __init__(self, text: str) -> None:
        self._text = text
        # `lower` alone can change the length.
        self._lower = text.encode("ascii", "replace").lower().decode().replace("\r", " ")
        self._line = _Line(0, -1, 0, 0, 0)

    def values(self) -> Iterator[Span]:
        lower, at = self._lower, 0
        while stem := _STEM.search(lower, at):
            before = lower[max(stem.start() - 80, at) : stem.start()]
            start = stem.start() - len(before) + len(before.rstrip(_NAME_LETTERS))
            at = _end_of(_NAME_REST, lower, stem.start())
            if span := self._setting(start, at):
                at = max(at, span[1])
                yield span

    def _setting(self, start: int, end: int) -> Span | None:
        lower, name = self._lower, self._lower[start:end]
        sure = is_secret(name)
        if not sure and (_PUBLIC_NAME.search(name[-80:]) or not _DOUBTFUL_NAME.search(name[-80:])):
            return None
        if _LOOKALIKE.match(lower, start):
            return None
        self._move_to(start)
        before = lower[max(start - 200, self._line.start) : start]
        return self._element(end, before, sure) or self._linked(start, end, before, sure)

    def _element(self, end: int, before: str, sure: bool) -> Span | None:
        tag = _TAG_END.match(self._lower, end)
        if not (tag and _TAG_START.search(before) and self._counts(tag, sure)):
            return None
        found = _ELEMENT_TEXT.match(self._text, tag.end(), self._line.reach)
        return found.span(found.lastindex or 0) if found else None

    def _counts(self, link: re.Match[str], sure: bool) -> bool:
        return sure or bool(_LOOKS_RANDOM.match(self._lower, link.end()))

    def _linked(self, start: int, end: int, before: str, sure: bool) -> Span | None:
        lower, name = self._lower, self._lower[start:end]
        link = _LINK.match(lower, end)
        if not (link and self._counts(link, sure)):
            return None
        at, kind = link.end(), link.lastgroup
        if kind == "comma" and not before.rstrip(" \"'$:").endswith(("(", "{")):
            return self._last_argument(at)
        if kind in ("space", "colon") and re.search(r"\w/$", before[-2:]):  # /etc/passwd: ...
            return None
        if span := self._delimited(at):
            return span
        first = start <= self._line.lead and not name.startswith("-")
        if kind == "comma" or _SECTION.match(lower, at):
            return None
        if kind != "space" and _BLOCK_MARK.match(lower, at):
            return self._block(start, at) if first else None
        if kind in ("space", "colon") and self._is_sentence(before, name, link, first):
            return None
        return self._bare(start, link, first)

    def _move_to(self, at: int) -> None:
        if at > self._line.end:
            lower = self._lower
            start, end = lower.rfind("\n", 0, at) + 1, self._line_end(at)
            remark = _COMMENT_OR_LOG.match(lower, start, end)
            lead = _end_of(_LEAD, lower, start)
            reach = end if remark and remark["time"] else len(lower)
            self._line = _Line(start, end, lead, remark.end() if remark else end, reach)

    def _line_end(self, at: int) -> int:
        end = self._line.end if at <= self._line.end else self._lower.find("\n", at)
        return end if end >= 0 else len(self._lower)

    def _is_sentence(self, before: str, name: str, link: re.Match[str], first: bool) -> bool:
        if name.startswith("-"):
            return self._lower.startswith("-", link.end())  # An option that takes no value.
        if link.start() < self._line.remark and not _ENGLISH.search(before):
            return not first and bool(
                name == "passwd" or _SMALL_WORD.match(self._lower, link.end())
            )
        one_word_will_do = link.lastgroup == "space" and not first
        return bool((_PLAIN_WORD if one_word_will_do else _SENTENCE).match(self._lower, link.end()))

    def _delimited(self, at: int) -> Span | None:
        """A value that shows where it ends."""
        text, reach = self._text, self._line.reach
        if found := _HERE_DOCUMENT.match(text, at, reach) or _LIST.match(text, at, reach):
            return found.span(found.lastindex or 0)
        if not (opening := _OPENING_QUOTE.match(self._lower, at)):
            return None
        start, quote = opening.end(), re.escape(opening[1])
        if opening[1] in ('"""', "'''"):
            end = text.find(opening[1], start, reach)
            return start, end if end >= 0 else max(reach, start)
        inside = re.compile(rf"(?>(?!{quote}{_AFTER_QUOTE})(?:{quote}{quote}|\\?.|\\\n))*+")
        end = _end_of(inside, self._text, start)
        closed = self._text.startswith(opening[1], end)
        return start, end if closed else self._continued(end, self._indentation())

    def _last_argument(self, at: int) -> Span | None:
        """As in `set("db", "password", "x")`, and not in a list of names."""
        found = re.compile(r"""(["'])((?>\\.|(?!\1).){0,500}+)\1\s?\)""").match(self._text, at)
        return found.span(2) if found else None

    def _bare(self, start: int, link: re.Match[str], first: bool) -> Span:
        """It takes the rest of the line, unless it is plainly one item among others."""
        at, before = link.end(), self._lower[start - 1 : start]
        spaced = link.lastgroup != "space" and link[0][-1] in " \t"
        ends = [r"\s\\\n"]
        if before in ("'", '"') and not link[0].lstrip("\\").startswith(before):
            ends.append(rf"\\?{before}{_AFTER_QUOTE}")  # "PASSWORD=a b"
            ends += [r"\s-"] if self._lower.startswith("-", start) else []
        elif not first:
            ends.append(rf"""\\?["']{_AFTER_QUOTE}""")
            ends += [] if spaced or before == ";" else [r"\s"]
        if not first:  # The next item begins as this one did.
            mark = {"?": "&", "&": "&", ";": ";"}.get(before, ",")
            ends.append(rf"""{mark} ?["']?[a-z][\w .-]{{0,40}}+["']?[=:]""")
        stop = f"(?!{'|'.join(ends)})"
        end = _end_of(re.compile(rf"(?>{stop}(?:\\\n|\\?.))*+"), self._lower, at)
        if first and link.lastgroup == "colon":
            end = self._continued(end, start - self._line.start)
        return at, end

    def _block(self, start: int, at: int) -> Span:
        """The value is on the lines below, if they are indented further than its name."""
        end, literal = self._line_end(at), self._lower.startswith(("|", ">", "!"), at)
        return end, self._continued(end, start - self._line.start, literal=literal)

    def _indentation(self) -> int:
        return (
            _end_of(re.compile(r"[ \t]{0,200}"), self._lower, self._line.start) - self._line.start
        )

    def _continued(self, end: int, column: int, *, literal: bool = False) -> int:
        while line := _NEXT_LINE.match(self._lower, end):
            deeper = len(line[1]) > column or (len(line[1]) == column and line[2][:2] == "- ")
            if not deeper or (not literal and _OWN_SETTING.match(line[2])):
                break
            end = line.end()
        return end
