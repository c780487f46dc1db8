import codecs
import io
import subprocess
import sys

import pytest

from zino_common.text import (
    Unreadable,
    decode_text,
    encoding_of,
    glimpse,
    is_binary,
    opened,
    with_plain_ends,
)

RUSSIAN = "Температура в серверной выше нормы, проверьте кондиционер.\n"
JAPANESE = "サーバー室の温度が高すぎます。空調の設定を確認してください。①\n"


@pytest.mark.parametrize(
    ("text", "name"),
    [
        *(("un café", name) for name in ("utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252")),
        ("\ufeffun café", "utf-16-be"),
        ("\ufeffun café", "utf-32-be"),
        ("", "utf-8-sig"),
        ("\ub0c5\ub0c5\ub0c5", "utf-16"),  # Its bytes after the mark are UTF-8 too.
        ("é", "cp1252"),
        ("Müller", "cp1252"),
        ("3 €", "cp1252"),
        ("Er sagte: „Das ist groß“ und ging zur Tür.\n", "cp1252"),
        ("Le café est «\xa0fermé\xa0» à Noël.\n", "cp1252"),
        ("groß“\n" + "plain\n" * 50_000 + "schön\n", "cp1252"),
        ("plain\n" * 50_000 + "café", "cp1252"),
        ("plain\n" * 50_000 + RUSSIAN, "cp1251"),
        (RUSSIAN, "koi8-r"),
        (JAPANESE * 500, "cp932"),
        ('<meta charset="iso-8859-2">Łódź', "iso-8859-2"),
        ("Café costs 3 €.\n\nThé costs less.\n", "utf-16-le"),
    ],
    ids=lambda value: value[:12],
)
def test_text_is_read_however_it_was_saved(text, name):
    assert decode_text(text.encode(name)) == text.removeprefix("\ufeff")


def test_western_text_is_not_taken_for_turkish():
    text = "Er sagte: „Das ist groß“ und ging zur Tür.\r\nLe café est «\xa0fermé\xa0».\r\n"
    assert encoding_of(text.encode("cp1252")).name == "windows-1252"


def test_stray_nuls_and_holes_do_not_make_utf_16():
    for data in (b"one\ntwo\n\0three\n", b"a.txt\0b.txt\0c.txt\0", b"a\n" + bytes(9) + b"b\n"):
        assert encoding_of(data).name == "utf-8"


def test_only_a_guess_has_a_note():
    assert "read as windows-1251" in encoding_of(RUSSIAN.encode("cp1251")).note
    for data in (RUSSIAN.encode(), RUSSIAN.encode("utf-16"), b"<meta charset=koi8-r>\xf0"):
        assert encoding_of(data).note == ""


@pytest.mark.parametrize("text", [RUSSIAN * 200, "温度" * 3000], ids=["spaces", "none"])
def test_utf_8_that_is_cut_inside_a_character_is_utf_8(text):
    for shift in range(3):
        data = b"x" * shift + text.encode()
        for size in (200, 201, 202, len(data)):
            assert decode_text(data[:size]) == data[:size].decode(errors="replace")


def test_damage_costs_one_character_after_a_mark_or_past_the_sample():
    assert decode_text(codecs.BOM_UTF8 + "é".encode() + b"\xff.") == "é\ufffd."
    assert decode_text(RUSSIAN.encode() * 99 + b"\xff.") == RUSSIAN * 99 + "\ufffd."


@pytest.mark.parametrize("damage", [b"\xff", "é".encode()[:1], "€".encode()[:2]])
def test_a_log_with_a_cut_character_keeps_its_other_accents(damage):
    data = "Grüße aus Köln\ncaf".encode() + damage + b"\nplain\n"
    assert decode_text(data) == "Grüße aus Köln\ncaf\ufffd\nplain\n"
    assert encoding_of(data).damaged


@pytest.mark.parametrize("usual", ["cafe", "café"])
def test_one_line_of_junk_does_not_cost_a_log_its_other_lines(usual):
    lines = (f"{usual} opened\n" + "all is well\n" * 2000) * 2
    data = lines.encode() + b"bad request " + bytes(range(128, 256)) * 3 + b"\nend\n"
    assert decode_text(data).startswith(lines) and encoding_of(data).damaged


def test_a_text_that_no_encoding_fits_is_read_if_little_is_lost():
    data = RUSSIAN.encode() + b"\xff" + RUSSIAN.encode()
    assert decode_text(data) == f"{RUSSIAN}\ufffd{RUSSIAN}"
    assert "not all of it is UTF-8" in encoding_of(data).note


@pytest.mark.parametrize("name", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
def test_a_file_is_streamed_as_it_would_be_decoded(name):
    text = "un café\r\n" * 9000
    assert opened(io.BytesIO(text.encode(name)))[0].read() == text


def test_a_lone_cr_ends_a_line_only_where_nothing_else_does():
    for saved, plain in [("a\rb\r", "a\nb\n"), ("1%\r2%\n", "1%\r2%\n")]:
        assert with_plain_ends(saved) == opened(io.BytesIO(saved.encode()))[0].read() == plain


def test_what_the_library_cannot_read_is_refused_by_name(capsys):
    data = "設定、\n".encode("cp932")
    with pytest.raises(Unreadable, match=r"cannot read a\.txt: it is not text in UTF-8"):
        decode_text(data, "a.txt")
    assert "\ufffd" in glimpse(data)
    assert capsys.readouterr().err == ""


def test_a_file_is_judged_from_where_it_stands_and_stays_there():
    file = io.BytesIO(b"\xff" + RUSSIAN.encode())
    file.seek(1)
    assert (encoding_of(file).name, file.tell()) == ("utf-8", 1)


def test_utf_8_loads_no_library():
    code = "import sys, zino_common.text as t; t.decode_text('é'.encode()); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"bs4", "chardet"} & set(loaded)


def test_a_hole_or_a_wide_character_does_not_make_a_file_binary():
    for text in (bytes(99) + b"a\n", b"a\n" + bytes(99) + b"b\n", "a".encode("utf-16")):
        assert not is_binary(text)
    for data in (bytes(99), b"\x7fELF\2\1\1" + bytes(9) + b"\3\0>\0", b"a\0b"):
        assert is_binary(data)
