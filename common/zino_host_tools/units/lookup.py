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
_OFF = ("disabled", "masked")
_SYSTEMS = re.compile(r"systemd-|dbus|getty|console-|container-|e2scrub|user[@-]|zino|.*\.mount")


def by_name(name: str, units: list[Listed]) -> list[str]:
    """`apache` leads to apache2.service, and `postgresql` to its clusters."""
    stem = name.rpartition(".")[0] if name.rpartition(".")[2] in KINDS else name
    exact = [each for each in units if each.name.rpartition(".")[0] == stem]
    instances = [each for each in units if each.name.startswith(f"{stem}@")]
    if instances and name.removesuffix(".service") == stem:
        return [each.name for each in instances]
    found = [each.name for each in exact if name in (stem, each.name)]
    # ssh.socket is another way to run ssh.service, and not a part of it.
    found = [each for each in found if each.endswith(".service")] or found
    return found or _called(stem.lower(), units) or _near(stem, units)


def _called(word: str, units: list[Listed]) -> list[str]:
    known = ((each.name, daemons.of(each.name)) for each in units)
    return [name for name, daemon in known if daemon and word in daemon.called.split()]


def _near(stem: str, units: list[Listed]) -> list[str]:
    stems = [each.name.rpartition(".")[0] for each in units]
    near = spelling.nearest_name(stem, stems)[:1] if len(stem) > 3 else []
    near = near or [each for each in stems if stem in re.split(r"[-_.@]", each)]
    return [each.name for each, its in zip(units, stems, strict=True) if its in near][:4]


def words_of(problem: str) -> list[str]:
    words = re.findall(r"[a-z][a-z0-9]*(?:[-_.@][a-z0-9]+)*", problem.lower())
    return [word for word in dict.fromkeys(words) if len(word) > 2 and word not in _COMMON.split()]


def by_words(
    problem: str, units: list[Listed], local: dict[str, str], is_in_use: Callable[[str], bool]
) -> list[str]:
    """Those that it names, or else the `local` ones that it describes; then by their role."""
    words, found = words_of(problem), list[str]()
    stems = {each.name.rpartition(".")[0].partition("@")[0] for each in units}
    for word in words:
        is_exact = word in stems or any(word == each.name for each in units)
        found += by_name(word, units) if is_exact else _called(word, units)
    for path in re.findall(r"(?<!\S)/[\w/]+", problem):
        mounts = (each.name for each in units if each.name.endswith(".mount"))
        found += [m for m in mounts if f"{path}/".replace("/", "-").startswith(f"-{m[:-6]}-")]
    # The parts of a host's name or of a path describe nothing.
    plain = re.sub(r"\S*[/.]\w\S*", "", problem)
    roots = {part.rstrip("s") for word in words_of(plain) for part in re.split(r"[-_@]", word)}
    scores = {
        name: 2 * _shared(roots, name.rpartition(".")[0]) + _shared(roots, description)
        for name, description in local.items()
        if not _SYSTEMS.match(name)
    }
    if not local.keys() & set(found):
        least = max([*scores.values(), 2 if found else 1])
        found += [name for name, score in scores.items() if score >= least]
    played = {daemon.role for daemon in map(daemons.of, found) if daemon}
    for role in [role for role in roles_in(problem) if role not in played]:
        players = [each for each in units if (d := daemons.of(each.name)) and d.role == role]
        if any(each.state == "active" for each in players):  # It has taken over from those.
            players = [e for e in players if e.state != "inactive" or e.file_state not in _OFF]
        playing = [each.name for each in players]
        in_use = list(filter(is_in_use, playing))
        found += in_use or (playing if len(playing) == 1 and not found else [])
    return list(dict.fromkeys(found))


def roles_in(problem: str) -> list[str]:
    return [role for role, words in daemons.ROLES.items() if re.search(words, problem.lower())]


def _shared(roots: set[str], text: str) -> int:
    return len(roots & {word.rstrip("s") for word in re.findall(r"[a-z0-9]+", text.lower())})
