"""The manual keeps in step with the code."""

import dataclasses
import inspect
import re
import typing

import zino_sdk
from support import CHECKOUT
from zino_cli import exits
from zino_cli.__main__ import COMMANDS
from zino_common import api
from zino_common.config.settings import Settings
from zino_common.errors import ZinoError
from zino_common.wire.operation import Op
from zino_rest.errors import status_of
from zino_sdk.errors import classified

PAGES = {path: path.read_text() for path in [CHECKOUT / "README.md", *CHECKOUT.glob("docs/*.md")]}


def page(name):
    return PAGES[CHECKOUT / "docs" / f"{name}.md"]


def prose(text):
    return re.sub(r"(?ms)^```.*?^```", "", text)


def codes_in(name):
    """The other cells of each code's row, in the page's table of errors."""
    table = page(name).partition("\n| code |")[2].partition("\n\n")[0]
    rows = [[cell.strip() for cell in row.split("|")[1:-1]] for row in table.splitlines()[2:]]
    return {code: cells for codes, *cells in rows for code in re.findall(r"\w+", codes)}


def keys_of(kind):
    if dataclasses.is_dataclass(kind):
        for key, inner in typing.get_type_hints(kind).items():
            yield key
            yield from keys_of(inner)
    for inner in typing.get_args(kind):
        yield from keys_of(inner)


def anchors(path):
    headings = re.findall(r"(?m)^#+ (.*)", prose(path.read_text()))
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


def test_the_codes_that_are_raised_are_those_that_are_documented():
    sources = [*CHECKOUT.glob("common/**/*.py"), *CHECKOUT.glob("zino-*/**/*.py")]
    raising = re.compile(
        r'(?:(?:ZinoError|HttpError|os_errors|super\(\).__init__)\(|\bcode = )\s*"([a-z_]+)"'
    )
    raised = {code for path in sources for code in raising.findall(path.read_text())}
    assert raised == {*codes_in("protocol"), *codes_in("cli"), *codes_in("rest")}


def test_each_code_has_the_statuses_and_class_that_its_table_gives():
    for code, (exit_status, status, kind, _) in codes_in("protocol").items():
        error = ZinoError(code, "")
        found = exits.for_error(code), status_of(error), type(classified(error)).__name__
        assert found == (int(exit_status), int(status), kind.strip("`") or "ZinoError"), code
    for code, (status, _) in codes_in("cli").items():
        assert exits.for_error(code) == int(status), code
    for code, (status, _) in codes_in("rest").items():
        assert status_of(ZinoError(code, "")) == int(status), code


def test_the_operations_are_those_that_are_documented():
    table = page("protocol").partition("\n| operation |")[2].partition("\n\n")[0]
    cells = " ".join(re.findall(r"(?m)^\| (.*?) \|", table))
    names = {op.name for _, op in inspect.getmembers(api) if isinstance(op, Op)}
    assert names == set(re.findall(r"`(.*?)`", cells))


def test_every_command_is_documented():
    manual = (CHECKOUT / "zino-cli/zino-cli.1").read_text()
    assert [name for name in COMMANDS if not re.search(rf"`{name}[ `]", page("cli"))] == []
    assert [name for name in COMMANDS if not re.search(rf'\.TP\n\S+ "?{name}\b', manual)] == []


def test_every_configuration_key_and_sdk_name_is_documented():
    quoted = " ".join(re.findall(r"`[^`]+`", "".join(map(prose, PAGES.values()))))
    assert {*keys_of(Settings), *zino_sdk.__all__} - set(re.findall(r"\w+", quoted)) == set()


def test_the_readme_leads_to_every_page():
    readme = PAGES[CHECKOUT / "README.md"]
    assert [
        path.name for path in CHECKOUT.glob("docs/*.md") if f"(docs/{path.name})" not in readme
    ] == []


def test_every_relative_link_and_anchor_resolves():
    broken = []
    for path, text in PAGES.items():
        for link in re.findall(r"\]\(([^):\s]+)\)", re.sub(r"`[^`]*`", "", prose(text))):
            name, _, anchor = link.partition("#")
            target = path.parent / name if name else path
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{path.name}: {link}")
    assert broken == []
