"""Finds the units that a name, or a user's own words, stand for."""

import re
from collections.abc import Callable

from . import daemons, spelling
from .systemd import KINDS, Listed

_COMMON = """a about again all and any anymore are back been box broken but can could daemon days
does doesn down error fail failed failing fails find fix for from get gone has hasn have help host
how isn its job just keeps last machine make mend morning not now our out please port repair run
running runs server service services set since some something start started starting starts still
stopped sort system that the then there this time timer today unit up user was what when why
will with won work working works wrong yesterday you local file files
log logs new old next every daily"""
_SYSTEMS = re.compile(r"systemd-|dbus|getty|console-|container-|e2scrub|user[@-]|zino|.*\.mount")


def by_name(name: str, units: list[Listed]) -> list[str]:
    """`apache` leads to apache2.service, and `postgresql` to its clusters."""
    stem = name.rpartition(".")[0] if name.rpartition(".")[2] in KINDS else name
    exact = [each for each in units if each.name.rpartition(".")[0] == stem]
    instances = [each for each in units if each.name.startswith(f"{stem}@")]
    if instances and name.removesuffix(".service") == stem:
        return [each.name for each in instances]
    found = [each.name for each in exact if name in (stem, each.name)]
    return found or _called(stem.lower(), units) or _near(stem, units)


def _called(word: str, units: list[Listed]) -> list[str]:
    known = ((each.name, daemons.of(each.name)) for each in units)
    return [name for name, daemon in known if daemon and word in daemon.called.split()]


def _near(stem: str, units: list[Listed]) -> list[str]:
    stems = [each.name.rpartition(".")[0] for each in units]
    near = spelling.nearest(stem, stems)[:1] if len(stem) > 3 else []
    near = near or [each for each in stems if stem in re.split(r"[-_.@]", each)]
    return [each.name for each, its in zip(units, stems, strict=True) if its in near][:4]


def words_of(problem: str) -> list[str]:
    words = re.findall(r"[a-z][a-z0-9]*(?:[-_.@][a-z0-9]+)*", problem.lower())
    return [word for word in dict.fromkeys(words) if len(word) > 2 and word not in _COMMON.split()]


def by_words(
    problem: str, units: list[Listed], local: set[str], is_configured: Callable[[str], bool]
) -> list[str]:
    """Those that it names, then an administrator's own that it describes, then by their role."""
    words, found = words_of(problem), list[str]()
    stems = {each.name.rpartition(".")[0].partition("@")[0] for each in units}
    for word in words:
        is_exact = word in stems or any(word == each.name for each in units)
        found += by_name(word, units) if is_exact else _called(word, units)
    roots = {word.rstrip("s") for each in words for word in re.split(r"[-_.@]", each)}
    scores = {
        each.name: 2 * _shared(roots, each.name.rpartition(".")[0])
        + _shared(roots, each.description)
        for each in units
        if each.name in local and not _SYSTEMS.match(each.name)
    }
    best = max(scores.values(), default=0)
    found += [
        name for name, score in scores.items() if score >= (2 if found else min(best, 2) or 1)
    ]
    if not any(map(daemons.of, found)):
        for role in roles_in(problem):
            playing = [each for each in units if (d := daemons.of(each.name)) and d.role == role]
            in_use = [e for e in playing if e.state != "inactive" or e.file_state == "enabled"]
            in_use = in_use or [e for e in playing if len(playing) == 1 or is_configured(e.name)]
            found += [each.name for each in in_use]
    return list(dict.fromkeys(found))


def roles_in(problem: str) -> list[str]:
    return [role for role, words in daemons.ROLES.items() if re.search(words, problem.lower())]


def _shared(roots: set[str], text: str) -> int:
    return len(roots & {word.rstrip("s") for word in re.findall(r"[a-z0-9]+", text.lower())})
