"""A tool secret is masked however a server writes it back."""

import base64
import html
import json
import random
import shlex
from urllib.parse import quote, quote_plus

import pytest

from zino_exc.network.masking import Masker

KEY = "{{secret:KEY}}"
VALUES = ["pl&um<1>", "a/b+c=d~e?", 'it\'s "é" \\ 100%41 &amp; $x\t🍐\n!', "&" * 30 + "a"]


def in_json(text):
    return json.dumps(text)[1:-1]


ENCODINGS = {
    "JSON": in_json,
    "Go": lambda text: in_json(text).replace("&", "\\u0026").replace("<", "\\u003c"),
    "PHP": lambda text: in_json(text).replace("/", "\\/"),
    ".NET": lambda text: in_json(text).replace("+", "\\u002B").replace("'", "\\u0027"),
    "URL": lambda text: quote(text, ""),
    "form": quote_plus,
    "HTML": html.escape,
    "HTML 5": lambda text: html.escape(text).replace("/", "&sol;").replace("&#x27;", "&#039;"),
    "bytes": lambda text: repr(text.encode())[2:-1],
}


@pytest.mark.parametrize("value", VALUES)
def test_any_encoding_and_any_one_inside_another_is_masked(value):
    masker = Masker({"KEY": value})
    for name, inner in ENCODINGS.items():
        for other, outer in {"none": str, **ENCODINGS}.items():
            echo = outer(inner(value))
            assert masker.text(f"a {echo} b") == f"a {KEY} b", (name, other)
            assert len(echo) <= masker.longest


@pytest.mark.parametrize("value", VALUES)
def test_each_character_may_be_written_its_own_way(value):
    ways = [
        str,
        lambda c: "\\u" + c.encode("utf-16-be").hex(" ", 2).upper().replace(" ", "\\u"),
        lambda c: "".join(f"%{byte:02x}" for byte in c.encode()),
        lambda c: "".join(f"\\{byte:03o}" for byte in c.encode()),
        lambda c: f"&#{ord(c)};",
        lambda c: f"&#X{ord(c):04X};",
    ]
    rng, masker = random.Random(1), Masker({"KEY": value})
    for _ in range(100):
        assert masker.text("".join(rng.choice(ways)(c) for c in value)) == KEY


def test_shell_quoting_is_masked():
    value = "it's a $plum"
    for echo in (shlex.quote(value)[1:-1], r"it'\''s a $plum", r"it\'s\ a\ \$plum"):
        assert Masker({"KEY": value}).text(echo) == KEY


@pytest.mark.parametrize("before", [b"", b"a", b"ab"])
def test_base64_and_hex_are_masked_when_wrapped_or_escaped(before):
    value = "plum???>>>" * 9
    data, masker = before + value.encode(), Masker({"KEY": value})
    wrapped = base64.encodebytes(data).decode()
    for echo in (wrapped, ENCODINGS["PHP"](wrapped), quote(wrapped, ""), data.hex().upper()):
        safe = masker.text(echo)
        assert KEY in safe and len(safe) < len(KEY) + 20


def test_near_misses_are_left_and_overlapping_values_both_go():
    masker = Masker({"A": "plum&tree", "B": "tree-top", "EMPTY": ""})
    near = "plum\\u0027tree Plum&tree plum&tre"
    assert masker.text(near) == near
    assert masker.text("plum%26tree-top") == "{{secret:A}}{{secret:B}}"


def test_a_run_of_backslashes_is_not_tried_in_every_split():
    masker = Masker({"KEY": "\\" * 30 + "plum"})
    assert masker.text("\\" * 60 + "plum " + "\\" * 200) == f"{KEY} " + "\\" * 200


def test_a_value_is_found_right_after_its_own_beginning():
    value = "ab" * 20 + "&c"
    assert Masker({"KEY": value}).text("ab" + quote(value)) == f"ab{KEY}"
