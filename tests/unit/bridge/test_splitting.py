import random
import re

import pytest

from zino_bridge.splitting import split


def within(most):
    return lambda text: len(text) <= most


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("", []),
        ("short\n", ["short"]),
        ("one two six\n\nfour\nfive and more", ["one two six", "four\nfive and more"]),
        ("one two three\nfour five six", ["one two three", "four five six"]),
        ("one two three four five", ["one two three four", "five"]),
        ("x" * 30, ["x" * 20, "x" * 10]),
    ],
)
def test_it_cuts_at_a_paragraph_else_a_line_else_a_word(text, parts):
    assert split(text, within(20)) == parts


def test_a_fence_is_closed_and_opened_again_with_its_language_and_indents():
    text = "````py\nif a:\n    ```\n    b()\n````\nThe end, at last."
    assert split(text, within(26)) == [
        "````py\nif a:\n    ```\n````",
        "````py\n    b()\n````",
        "The end, at last.",
    ]


def test_no_part_ends_in_an_empty_fence():
    assert split("one two\n\n```sh\nline 1\n```", within(22)) == ["one two", "```sh\nline 1\n```"]


def test_every_part_fits_and_nothing_is_lost():
    pieces = ["word", "😀", " ", "\n", "\n\n", "\r\n", "\n```\n", "\n- ~~~\n", "x" * 70, "    "]
    chance = random.Random(1)
    for _ in range(300):
        text, most = "".join(chance.choices(pieces, k=60)), chance.randint(30, 200)
        parts = split(text, within(most))
        assert all(part.strip() and len(part) <= most for part in parts)
        assert re.sub(r"[\s`~-]", "", "".join(parts)) == re.sub(r"[\s`~-]", "", text)


def test_a_long_text_is_never_measured_whole():
    measured = []
    split("word " * 100_000, lambda text: measured.append(len(text)) or len(text) <= 4096)
    assert max(measured) <= 8192


def test_it_gives_up_if_nothing_fits():
    with pytest.raises(ValueError, match="not even one character"):
        split("a", within(0))
