"""Debian 12's Python, 3.11.2, matches `(?:...)*+` wrongly: it keeps the text that a failed round
of the group had read. `(?>...)*+` means the same, and works there."""

import ast
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
TOKEN = re.compile(
    r"\\.|\[\^?\]?(?:\\.|[^\]])*\]|\(\?>|\(|\)(?P<possessive>(?:[*+?]|\{[\d,]+\})\+)?", re.S
)


def repeats_a_plain_group_possessively(pattern):
    opened = []
    for token in TOKEN.finditer(pattern):
        if token[0].startswith("("):
            opened.append(token[0])
        elif token[0].startswith(")"):
            opening = opened.pop() if opened else "("  # It may open in another literal.
            if token["possessive"] and opening != "(?>":
                return True
    return False


def literals(node):
    if isinstance(node, ast.JoinedStr):
        yield "".join(
            getattr(part, "value", "") if isinstance(part, ast.Constant) else "x"
            for part in node.values
        )
    elif isinstance(node, ast.Constant) and isinstance(node.value, str | bytes):
        yield node.value.decode("latin-1") if isinstance(node.value, bytes) else node.value
    else:
        for child in ast.iter_child_nodes(node):
            yield from literals(child)


@pytest.mark.parametrize(
    ("pattern", "wrong"),
    [("(?:ab?c)*+", True), ("(?>(a|b){1,2}+)", True), ("(?>a(b))++", False), (r"[)*+]\)++", False)],
)
def test_the_check_knows_the_form(pattern, wrong):
    assert repeats_a_plain_group_possessively(pattern) is wrong


def test_no_pattern_has_the_form_that_debian_12_gets_wrong():
    files = [*ROOT.glob("common/**/*.py"), *ROOT.glob("zino-*/**/*.py")]
    assert len(files) > 100
    wrong = [
        (file.name, text)
        for file in files
        for text in literals(ast.parse(file.read_text()))
        if repeats_a_plain_group_possessively(text) and "!$%&'()*+" not in text  # a URL's signs
    ]
    assert wrong == []
