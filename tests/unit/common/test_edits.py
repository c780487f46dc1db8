import random

import pytest

from zino_common.edits import OldTextMissing, edited, form, rewritten
from zino_common.errors import ZinoError
from zino_plans import paths
from zino_plans.plan import Step

# For each encoding: its mark, and words as they are stored. cp932 has two spellings of ∵ and 髙.
FORMS = [
    ("utf-8", b"", [b"x", "é".encode(), "😀".encode(), b"\x0c", "\u2028".encode()]),
    ("utf-8", b"\xef\xbb\xbf", [b"x", "é".encode()]),
    ("windows-1252", b"", [b"x", b"\xe9", b"\x93", b"\x85"]),
    ("cp932", b"", [b"x", b"\x87\x9a", b"\xfa\x5b", b"\xfb\xfc", b"\x95\x5c"]),
    ("utf-16be", b"\xfe\xff", [b"\0x", b"\x0d\x0a", "😀".encode("utf-16be")]),
    ("utf-32le", b"\xff\xfe\0\0", [each.encode("utf-32le") for each in "xé"]),
]


@pytest.mark.parametrize("seed", range(4))
def test_no_byte_outside_a_change_changes(seed):
    rng = random.Random(seed)
    for _ in range(250):
        name, mark, words = rng.choice(FORMS)
        kinds = rng.choice([["\n"], ["\r\n"], ["\r"], ["\n", "\r\n"], ["\n", "\r\n", "\r\r\n"]])
        count = rng.randint(2, 9)
        ends = [*rng.choices(kinds, k=count - 1), rng.choice([*kinds, ""])]
        bodies = [
            f"<{n}>".encode(name) + b"".join(rng.choices(words, k=rng.randint(0, 3)))
            for n in range(count)
        ]
        stored = [body + end.encode(name) for body, end in zip(bodies, ends, strict=True)]
        seen = [b.decode(name) + "\n" * bool(end) for b, end in zip(bodies, ends, strict=True)]
        data, wanted, asked = mark + b"".join(stored), list(stored), list(seen)
        first = rng.randrange(count)
        last = rng.randint(first + 1, count)
        # No two are neighbours, so each has one right result.
        for n in range(first, last, 2):
            match rng.choice(["keep", "change", "remove", "add"]):
                case "change":
                    asked[n] = seen[n].replace(">", "> new")
                    wanted[n] = stored[n].replace(">".encode(name), "> new".encode(name), 1)
                case "remove":
                    asked[n], wanted[n] = "", b""
                case "add" if ends[n]:
                    asked[n] += "added\n"
                    wanted[n] += f"added{ends[n]}".encode(name)
        old, new = "".join(seen[first:last]), "".join(asked[first:last])
        assert edited(data, name, old, new) == mark + b"".join(wanted), (data, old, new)
        assert rewritten(data, name, "".join(asked)) == mark + b"".join(wanted), (data, asked)


@pytest.mark.parametrize(
    ("data", "old", "new", "result"),
    [
        (b"a\r\nb\nc", "a", "a\nx", b"a\r\nx\r\nb\nc"),
        (b"a\r\nb", "b", "b\nc", b"a\r\nb\r\nc"),
        (b"a\r\nb\r\n", "\nb", "", b"a\r\n"),
        (b"a\r\nb\r\n", "a\r\nb", "x\r\ny", b"x\r\ny\r\n"),
        (b"a\nb\n", "a\r\nb", "x", b"x\n"),
        (b"a\r\nb\r\n", "\r", "", b"a\nb\n"),
        (b"a\r\na\na", "a", "x\ny", b"x\r\ny\r\nx\ny\nx\ny"),
        (b"\xc3\xa9 \xff 1", "1", "2", b"\xc3\xa9 \xff 2"),
        ("e\u0301 1 e\u0301".encode(), "\xe9 1", "\xe9 2", "e\u0301 2 e\u0301".encode()),
    ],
)
def test_an_edit_takes_what_it_does_not_say_from_the_file(data, old, new, result):
    assert edited(data, "utf-8", old, new, everywhere=True) == result


def test_a_write_keeps_lines_that_were_shown_without_some_bytes():
    data = bytes(20) + b"a\n\xff b\nc\n"
    assert rewritten(data, "utf-8", "a\n\ufffd b\nd\n") == data.replace(b"c", b"d")
    assert rewritten(b"a\n", "utf-8", "a\r\n") == b"a\r\n"


@pytest.mark.parametrize(
    ("data", "name", "new", "reason"),
    [
        (b"a a", "utf-8", "b", "2 times"),
        (b"a \xe9", "windows-1252", "上限", "can't hold '上'"),
        (b"a \xff", "utf-8", "é", "only ASCII"),
        (b"\xff\xfea\0\0\xd8", "utf-16le", "b", "damaged at byte 4"),
        (b"a", "cp932", "¢", "can't hold"),
    ],
)
def test_an_edit_that_would_harm_is_refused(data, name, new, reason):
    with pytest.raises(ZinoError, match=reason):
        edited(data, name, "a", new)


def test_an_old_text_that_fits_in_two_overlapping_places_is_not_there_once():
    with pytest.raises(ZinoError, match="2 times"):
        edited(b"x\r\n}\r\n}\r\n}\r\n", "utf-8", "}\n}\n", "}\ny\n}\n")


def test_only_what_is_still_there_is_said_to_be_kept():
    assert form(b"a\r\n", b"b\r\n", "utf-8") == "CRLF line ends"
    assert form(b"a\r\n", b"a\n", "utf-8") == form(b"a\n", b"a\r\n", "utf-8") == ""


@pytest.mark.parametrize("name", ["windows-1252", "utf-16le"])
def test_a_plan_changes_a_file_as_utf_8_once_an_earlier_step_has_converted_it(name):
    steps = (Step("edit", old="1", new="ö"), Step("write", content="é ö\n"))
    for step in steps:
        step.encoding = name
        assert paths.changed("é 1\n".encode(), step) == "é ö\n".encode()


def test_limits_are_refused_by_name():
    with pytest.raises(OldTextMissing):
        edited(b"a", "utf-8", "", "b")
    with pytest.raises(ZinoError, match="100,000 places"):
        edited(b"a" * 100_001, "utf-8", "a", "b", everywhere=True)
    with pytest.raises(ZinoError, match="mixed line ends"):
        rewritten(b"a\r\nb\n" * 1500, "utf-8", "c\n" * 3000)
    assert rewritten(b"a\r\n" * 3000, "utf-8", "c\n" * 3000) == b"c\r\n" * 3000
