"""Slips in a file of configuration. These are guesses, which the config test then tries."""

import itertools
import os
import re
from collections.abc import Iterator

from .. import spelling
from ..case import BACKUP, Case
from ..findings import Finding, Line

_QUOTED = re.compile(r"""["'`<]/?([A-Za-z_][\w.-]*)|(?:option|parameter|key|variable): ([\w.-]+)""")
_VALUES = ("on", "off", "yes", "no", "true", "false", "all", "none")
_CONFLICT = re.compile(r"^<{7} .*\n((?s:.*?))^={7}\n((?s:.*?))^>{7} .*\n", re.MULTILINE)
_MOST_SPELLINGS = 3


def guesses(case: Case, line: Line | None, said: str) -> Iterator[Finding]:
    """The likeliest first. `line` is the one that the message names."""
    named = [a or b for a, b in _QUOTED.findall(said)]
    lines = [line] if line else lines_named(case, said)
    for each in lines:
        yield from _conflict(case, each)
        yield from _duplicate(case, each, said)
        yield from _module(case, each, said)
        is_about_unit = "unit" in said.lower()
        yield from _units(case, each, named) if is_about_unit else ()
        yield from _misspelt(case, each, named)
        yield from () if is_about_unit else _units(case, each, named)
        yield from _terminators(case, each)
        yield from _marks(case, each)
        yield from _blocks(case, each.path)
    if line:
        # A block that is left open is noticed only in a later file.
        for path in dict.fromkeys(each.path for each in case.config_lines()):
            yield from () if case.is_as_shipped(path) else _blocks(case, path)
    if not line:
        yield from unknown_directives(case)
    for each in lines:
        yield from _from_backup(case, each)
        if re.fullmatch(r"[^\w\s{}<>\[\]]+\w{0,3}|[`~=*-]{3,}.*", each.code):
            cause = f"{each}: `{each.code}` is a stray line."
            yield Finding(cause, case.draft.edit(each, re.sub(r"^\s*", r"\g<0># ", each.text)))


def unknown_directives(case: Case) -> Iterator[Finding]:
    """For when no test can find them: each first word that is a slip away from a known one."""
    changed = {path: not case.is_as_shipped(path) for path in {n.path for n in case.config_lines()}}
    lines = [line for line in case.config_lines() if changed[line.path]]
    firsts = {line: found[0] for line in lines if (found := spelling.WORD.match(line.code))}
    for line, word in firsts.items():
        if len(word) > 3 and not case.vocabulary.knows(word) and "/db." not in line.path:
            near = spelling.nearest(word, case.vocabulary.nearest(word))  # Only the close ones.
            if near := [
                each for each in near if case.daemon.programs or each not in firsts.values()
            ]:
                yield _respelt(case, line, word, near[0])
        value = re.split(r"[\s=:]+", line.code)[-1]
        near = spelling.nearest(value, ("true", "false", "yes")) + re.findall("^(no)o$", value)
        if near and value.lower() not in _VALUES:
            yield _respelt(case, line, value, near[0])


def unterminated(case: Case) -> Iterator[Finding]:
    """Such a line swallows the next, and the test may pass all the same."""
    lines = [line for line in case.config_lines() if _has_semicolons(case, line)]
    with_lua = {line.path for line in lines if "_by_lua" in line.code}
    for line, after in itertools.pairwise(each for each in lines if each.path not in with_lua):
        is_open = line.code[-1] not in ";{}" and " " in line.code and line.path == after.path
        is_open = is_open and not any(line.code.count(mark) % 2 for mark in "\"'")
        first = after.code.split()[0]
        is_next = " " in after.code and first.isidentifier()
        if is_open and is_next and line.indent == after.indent and case.vocabulary.knows(first):
            yield _with_semicolon(case, line)


def _has_semicolons(case: Case, line: Line) -> bool:
    """apt's sources and BIND's zones have none, unlike their other files."""
    return case.daemon.semicolons and not re.search(
        r"/(?:sources\.list|preferences|db\.|zones/)", line.path
    )


def lines_named(case: Case, said: str) -> list[Line]:
    """A message that names no line may name a directive, or a value."""
    words = [a or b for a, b in _QUOTED.findall(said)] + re.findall(r"\b[a-z]+_[a-z_]+\b", said)
    lines = [line for line in case.config_lines() if not case.is_as_shipped(line.path)]
    by_directive = [line for line in lines if re.split(r"[\s=:]", line.code)[0] in words]
    by_value = [line for line in lines if set(words) & set(spelling.WORD.findall(line.code))]
    return (by_directive or by_value)[:3]


def _respelt(case: Case, line: Line, word: str, right: str) -> Finding:
    return Finding(f"{line}: `{word}` should be `{right}`.", case.draft.replace(line, word, right))


def _misspelt(case: Case, line: Line, named: list[str]) -> Iterator[Finding]:
    words = spelling.WORD.findall(re.sub(r"/\S*|\[held back\]", "", line.code))
    for word in sorted(dict.fromkeys(words), key=lambda word: word not in named)[:8]:
        is_value = word != words[0]
        near = spelling.nearest(word.lower(), _VALUES) if is_value else []
        near = [] if word.lower() in _VALUES else [n.upper() if word.isupper() else n for n in near]
        if not is_value:
            near += case.vocabulary.documented(word)
        elif word in named:  # It may be the name of something that the files define.
            code = "\n".join(each.code for each in case.config_lines() if each != line)
            near += spelling.nearest(word, spelling.WORD.findall(code))
        if not case.vocabulary.knows(word) or (word in named and case.complaints):
            near += case.vocabulary.nearest(word) if len(word) > 2 else []
        for right in list(dict.fromkeys(near))[:_MOST_SPELLINGS]:
            yield _respelt(case, line, word, right)
    for number in re.findall(r"(?<![\w.-])\d+[oOlI][\doOlI]*\b", line.code):
        yield _respelt(case, line, number, number.translate(str.maketrans("oOlI", "0011")))


def _units(case: Case, line: Line, named: list[str]) -> Iterator[Finding]:
    """Each program has its own way to write a size or a time."""
    for found in re.finditer(r"\b(\d+) ?([A-Za-z]{1,7})\b", line.code):
        unit = found[2]
        offered = [word for word in named if word.lower() == unit.lower()]
        usual = [unit[0], unit[0].upper() + "B", unit[0].lower(), unit[:3], unit]
        for right in dict.fromkeys(offered + (usual if unit[0] in "kKmMgGsShH" else [])):
            if found[1] + right != found[0]:
                yield _respelt(case, line, found[0], found[1] + right)


def _with_semicolon(case: Case, line: Line) -> Finding:
    new = line.text.replace(line.code, f"{line.code.rstrip(':,')};", 1)
    return Finding(f"{line} lacks its `;`.", case.draft.edit(line, new))


def _terminators(case: Case, line: Line) -> Iterator[Finding]:
    if not _has_semicolons(case, line):
        return
    before = [each for each in case.draft.lines(line.path)[: line.number] if each.code]
    for each in reversed(before[-4:]):
        if not each.code.endswith((";", "{")) and (each.code != "}" or "};" in _text(case, each)):
            yield _with_semicolon(case, each)
        if (new := re.sub(r"(?<=[^;{}\s])(?=\s*})", ";", each.text, count=1)) != each.text:
            yield Finding(f"{each} lacks a `;`.", case.draft.edit(each, new))
    if ";;" in line.code:
        yield Finding(
            f"{line} has a `;` too many.", case.draft.edit(line, line.text.replace(";;", ";"))
        )


def _marks(case: Case, line: Line) -> Iterator[Finding]:
    """Quotation marks, and what stands between a directive and its value."""
    if (plain := re.sub("[\u201c\u201d]", '"', line.text).replace("\xa0", " ")) != line.text:
        yield Finding(f"{line} has typographic marks.", case.draft.edit(line, plain))
    before = [each for each in case.draft.lines(line.path)[: line.number] if each.code]
    for each in before[::-1][:30]:
        for mark in "\"'":
            if each.code.count(mark) % 2:
                closed = re.sub(r"(?=[;,>)]?$)", mark, each.code, count=1)
                step = case.draft.edit(each, each.text.replace(each.code, closed))
                yield Finding(f"{each} lacks a closing {mark}.", step)
    if re.fullmatch(r"<[^>]+|\[[^\]]+", line.code):
        mark = ">" if line.code[0] == "<" else "]"
        step = case.draft.edit(line, line.text.replace(line.code, line.code + mark))
        yield Finding(f"{line} lacks its `{mark}`.", step)
    joint = r"^(\s*[\w.-]+)(\s*[=:]\s*|\s+)(?=\S)"
    others = (re.match(joint, each.text) for each in case.draft.lines(line.path) if each.code)
    joints = [found[2] if found[2].strip() else " " for found in others if found]
    if (own := re.match(joint, line.text)) and joints:
        usual = max(joints, key=joints.count)
        if usual.strip() != own[2].strip():
            new = own[1] + usual + line.text[own.end() :]
            yield Finding(f"{line} should be `{new.strip()}`.", case.draft.edit(line, new))


def _text(case: Case, line: Line) -> str:
    return case.draft.text(line.path) or ""


def _depth(line: Line) -> int:
    code = re.sub(r'"[^"]*"', "", line.code)
    tags = len(re.findall(r"^<\w", code)) - len(re.findall(r"^</", code))
    return code.count("{") - code.count("}") + tags


def _blocks(case: Case, path: str) -> Iterator[Finding]:
    """Indentation tells which block it is that isn't closed, or was never opened."""
    lines = [line for line in case.draft.lines(path) if line.code]
    if not (excess := sum(map(_depth, lines))):
        return
    opened = list[Line]()
    for before, line in zip([None, *lines], [*lines, None], strict=True):
        width = len(line.indent.expandtabs()) if line else -1
        inner = len(opened[-1].indent.expandtabs()) if opened else -2
        closes = bool(line and _depth(line) < 0)
        if excess > 0 and before and (width < inner or (width == inner and not closes)):
            yield _closed(case, opened.pop(), before)
        is_head = before and not _depth(before) and before.code[-1] not in ";}"
        if excess < 0 and before and is_head and width > len(before.indent.expandtabs()):
            step = case.draft.edit(before, before.text.replace(before.code, before.code + " {"))
            yield Finding(f"{before} lacks its `{{`.", step)
        if excess < 0 and line and closes and width != inner:
            yield Finding(f"{line}: `{line.code}` closes nothing.", case.draft.edit(line, ""))
        elif line and closes:
            del opened[-1:]
        elif line and _depth(line) > 0:
            opened.append(line)


def _closed(case: Case, opening: Line, last: Line) -> Finding:
    tag = re.match(r"<(\w+)", opening.code)
    end = f"</{tag[1]}>" if tag else "};" if "/bind/" in last.path or "/apt/" in last.path else "}"
    step = case.draft.edit(last, f"{last.text}\n{opening.indent}{end}")
    return Finding(f"{opening}: `{opening.code}` lacks its `{end}`.", step)


def _conflict(case: Case, line: Line) -> Iterator[Finding]:
    for found in _CONFLICT.finditer(_text(case, line)):
        cause = f"{line.path} holds a merge conflict. This keeps its first version."
        step = {"do": "edit", "path": line.path, "old": found[0], "new": found[1]}
        yield Finding(cause, [] if "[held back]" in found[0] else [step])


def _duplicate(case: Case, line: Line, said: str) -> Iterator[Finding]:
    if not re.search(
        r"duplicate|already (?:exists|defined)|redefined|repeated|multiple", said, re.I
    ):
        return
    for path in filter(BACKUP.search, case.config_files()):
        if BACKUP.sub("", path) in case.config_files():  # 000-default is no copy of 000.
            step = {"do": "remove", "path": path}
            yield Finding(f"{path} is a leftover copy, but is read.", [step])
    if "default_server" in line.code:
        claims = [each for each in case.config_lines() if "default_server" in each.code]
        links = [p for p in case.config_files() if os.path.realpath(p) in {c.path for c in claims}]
        for link in links:
            if os.path.islink(link) and case.is_as_shipped(os.path.realpath(link)):
                cause = f"{link}, the package's sample site, is a second default_server."
                yield Finding(cause, [{"do": "remove", "path": link}])
        newest = os.path.realpath(max(links, key=lambda path: os.lstat(path).st_mtime))
        for each in (each for each in claims if each.path == newest):
            steps = case.draft.edit(each, each.text.replace(" default_server", ""))
            yield Finding(f"{each}: another site is the default_server already.", steps)
    elif not _depth(line):
        steps = case.draft.edit(line, re.sub(r"^\s*", r"\g<0># ", line.text))
        yield Finding(f"{line}: `{line.code}` is set twice.", steps)


def _module(case: Case, line: Line, said: str) -> Iterator[Finding]:
    """Apache's, linked as a2enmod would."""
    if not (command := re.search(r"Invalid command '<?(\w+)", said)):
        return
    available, enabled = "/etc/apache2/mods-available", "/etc/apache2/mods-enabled"
    names = [name[:-5] for name in sorted(os.listdir(available)) if name.endswith(".load")]
    # Other modules may mention it too.
    for name in sorted(names, key=lambda name: (name not in command[1].lower(), len(name))):
        module = spelling.Vocabulary([f"/usr/lib/apache2/modules/mod_{name}.so"], "")
        if not os.path.exists(f"{enabled}/{name}.load") and module.knows(f"\n{command[1]}"):
            needs = re.findall(
                r"# Depends: (.*)", case.draft.text(f"{available}/{name}.load") or ""
            )
            needs += ["proxy_http"] * (name == "proxy")
            files = [
                f"{m}.{end}" for m in [*" ".join(needs).split(), name] for end in ("load", "conf")
            ]
            steps = [
                {"do": "link", "path": f"{enabled}/{file}", "target": f"../mods-available/{file}"}
                for file in files
                if os.path.exists(f"{available}/{file}") and not os.path.exists(f"{enabled}/{file}")
            ]
            yield Finding(f"{line}: `{command[1]}` needs the module {name}, which is off.", steps)


def _from_backup(case: Case, line: Line) -> Iterator[Finding]:
    directive = re.split(r"[\s=:]", line.code)[0]
    same = [e for e in case.backup_lines(line.path) if re.split(r"[\s=:]", e.code)[0] == directive]
    if len(same) == 1 and same[0].code != line.code:
        cause = f"{line}: `{line.code}` was `{same[0].code}` in {same[0].path}."
        yield Finding(cause, case.draft.edit(line, same[0].text))
