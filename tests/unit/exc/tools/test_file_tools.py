import pytest

from zino_common import diffs
from zino_common.errors import ZinoError
from zino_exc.sandbox import packages
from zino_exc.tools.file_tools import edited


@pytest.mark.parametrize(
    ("mark", "encoding"),
    [("", "utf-8"), ("\ufeff", "utf-8"), ("\ufeff", "utf-16-be"), ("", "cp1252")],
)
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_an_edit_keeps_the_mark_the_encoding_and_the_line_ends(mark, encoding, end):
    def saved(text):
        return (mark + text.replace("\n", end)).encode(encoding)

    assert edited(saved("é\nb\nc"), "é\nb", "ü\nx\ny", False) == saved("ü\nx\ny\nc")


def test_an_edit_finds_accents_that_are_stored_apart_from_their_letters():
    saved = "Cafe\u0301 The\u0301".encode()
    assert edited(saved, "Caf\xe9", "Bar", False) == "Bar The\u0301".encode()


def test_an_edit_must_be_unambiguous():
    with pytest.raises(ZinoError, match="2 times"):
        edited(b"a a", "a", "b", False)
    assert edited(b"a a", "a", "b", True) == b"b b"


def test_a_diff_numbers_its_lines_from_the_start_of_the_file():
    before = "".join(f"{n}\n" for n in range(1, 21)).encode()
    diff = diffs.of_file("f", before, before.replace(b"10\n", b"x\n"))
    assert diff == "--- a/f\n+++ b/f\n@@ -7,7 +7,7 @@\n 7\n 8\n 9\n-10\n+x\n 11\n 12\n 13\n"


@pytest.mark.parametrize(
    ("code", "grants"),
    [
        ("cd x && pip3 -q install y", ["python-packages"]),
        ("python3 -m pip install y", ["python-packages"]),
        ('run([sys.executable, "-m", "pip", "install", "y"])', ["python-packages"]),
        ("os.system('pip install y')", ["python-packages"]),
        ("true\n  npm i left-pad", ["npm"]),
        ("echo use pip install; pip list; npm init", []),
    ],
)
def test_an_install_is_seen_in_the_code(code, grants):
    assert packages.installed_by(code) == grants
