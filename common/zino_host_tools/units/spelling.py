"""Finds the word or the path that a misspelt one stands for."""

import contextlib
import difflib
import glob
import os
import re
from collections.abc import Iterable
from functools import cached_property

WORD = re.compile(r"[A-Za-z_][\w.-]*\w|[A-Za-z]", re.ASCII)
_LARGEST_PROGRAM = 32 << 20
_CROWDED = ("/usr", "/var/lib", "/var/log", "/var/cache", "/etc", "/run", "/dev")
"""Here a name that is only somewhat alike is that of something else."""
_SAME_ENDINGS = ("yml yaml", "crt cer cert pem", "conf cfg cnf ini", "htm html")
_LETTERS = "etaoinsrhldcumfpgwybvkxjqz_-"


def distance(a: str, b: str) -> int:
    """How many slips lie between them. Swapping two neighbours is one."""
    before, last = list[int](), list(range(len(b) + 1))
    for i, x in enumerate(a, 1):
        row = [i]
        for j, y in enumerate(b, 1):
            cost = min(last[j] + 1, row[-1] + 1, last[j - 1] + (x != y))
            swapped = i > 1 and j > 1 and (x, a[i - 2]) == (b[j - 2], y)
            row.append(min(cost, before[j - 2] + 1) if swapped else cost)
        before, last = last, row
    return last[-1]


def nearest(word: str, choices: Iterable[str]) -> list[str]:
    """The likeliest first. Only a long word can be known through two slips."""
    most, plain = 1 if len(word) < 7 else 2, word.lower()[:100]
    letters = set(plain)
    alike = (
        each
        for each in dict.fromkeys(choices)
        if abs(len(each) - len(word)) <= most and len(letters ^ set(each.lower())) <= 2 * most
    )
    scored = [(distance(plain, each.lower()), each) for each in alike if each != word]
    # Letters are more often swapped or left out than added or mistaken.
    scored.sort(key=lambda s: (s[0], sorted(s[1].lower()) != sorted(plain), -len(s[1])))
    return [each for slips, each in scored if slips <= most]


def are_numbered(a: str, b: str) -> bool:
    """As db1 and db2, or shop and shop2: two things of a kind, and no slip."""
    return re.sub(r"[-_]?\d", "", a) == re.sub(r"[-_]?\d", "", b)


def nearest_name(name: str, choices: Iterable[str]) -> list[str]:
    """Of a host, an account or a unit."""
    return [each for each in nearest(name, choices) if not are_numbered(name, each)]


class Vocabulary:
    """The words that a program knows, from its own files, and those of sound configuration."""

    def __init__(self, patterns: list[str], samples: str) -> None:
        self._patterns = patterns
        self._sampled = set(WORD.findall(samples))

    @cached_property
    def _text(self) -> str:
        pieces = []
        for path in {os.path.realpath(p) for each in self._patterns for p in glob.glob(each)}:
            with contextlib.suppress(OSError), open(path, "rb") as file:
                pieces += re.findall(rb"[\t -~]{2,}(?=[\0\n])", file.read(_LARGEST_PROGRAM))
        return b"\n".join([*pieces, b""]).decode()

    @cached_property
    def _lower(self) -> str:
        return self._text.lower()

    @cached_property
    def _words(self) -> list[str]:
        return sorted(self._sampled) + sorted(set(WORD.findall(self._text)) - self._sampled)

    def knows(self, word: str) -> bool:
        """A linker stores a word that ends another only as that end."""
        return word in self._sampled or any(f"{word.lower()}{end}" in self._lower for end in "\n ")

    def documented(self, word: str) -> list[str]:
        """The nearest in the samples, unless they have the word itself."""
        return (
            [] if word in self._sampled or len(word) < 5 else nearest(word, sorted(self._sampled))
        )

    def nearest(self, word: str) -> list[str]:
        found = [_cased(each, word) for each in nearest(word, self._words)]
        if len(word) > 3:
            cuts = [(word[:at], word[at:]) for at in range(len(word) + 1)]
            slips = [a + b[1] + b[0] + b[2:] for a, b in cuts if len(b) > 1]
            slips += [a + letter + b for a, b in cuts[1:] for letter in _LETTERS]
            found += [each for each in slips if f"{each.lower()}\n" in self._lower]
        if not found and len(word) > 9:
            alike = [each for each in self._words if each[:4].lower() == word[:4].lower()]
            far = difflib.get_close_matches(word.lower(), map(str.lower, alike), 2, 0.82)
            found = [_cased(each, word) for each in far]
        return [each for each in dict.fromkeys(found) if each != word]


def _cased(word: str, like: str) -> str:
    """sshd, for one, stores its directives in lower case."""
    if like.islower() or like.isupper():
        return word.lower() if like.islower() else word.upper()
    if not word.islower():
        return word
    same = len(os.path.commonprefix([word, like.lower()]))
    end = len(os.path.commonprefix([word[same:][::-1], like.lower()[same:][::-1]]))
    return like[:same] + word[same : len(word) - end] + like[len(like) - end :]


def existing_path(path: str) -> str | None:
    """The one path that exists and differs from this by a slip, or by a version, in one part."""
    parts = path.strip("/").split("/")
    for index, part in enumerate(parts):
        folder = "/" + "/".join(parts[:index])
        if not os.path.exists(os.path.join(folder, part)):
            try:
                names = sorted(os.listdir(folder))
            except OSError:
                return None
            names = [name for name in names if not _is_another(folder, part, name)]
            alike = nearest(part, names) if len(part) > 2 else []
            alike = alike or [name for name in names if _shape(name) == _shape(part)]
            if not alike and index > 1 and not folder.startswith(_CROWDED):
                alike = difflib.get_close_matches(part, names, 2, 0.7)
            whole = (os.path.join(folder, name, *parts[index + 1 :]) for name in alike)
            found = [each for each in whole if os.path.exists(each)]
            return found[0] if len(set(map(os.path.realpath, found))) == 1 else None
    return None


def _is_another(folder: str, part: str, name: str) -> bool:
    """Alike, but plainly something else: disk1 and disk2, or a.key and a.crt."""
    if are_numbered(part, name):
        has_versions = folder.startswith(("/usr/", "/lib/")) or folder.endswith("/releases")
        return not (has_versions or re.search(r"\d\.\d|\bv\d", part + " " + name))
    endings = {os.path.splitext(each)[1][1:] for each in (part, name)}
    if len(endings) == 1 or not all(map(str.isalpha, endings)) or distance(*endings) == 1:
        return False
    return not any(endings <= set(same.split()) for same in _SAME_ENDINGS)


def _shape(name: str) -> str:
    """Without its version, its ending, and the marks between its words."""
    return re.sub(r"\.[a-z]{2,4}$|[\d._-]", "", name) or name
