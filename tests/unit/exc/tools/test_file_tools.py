import pytest

from zino_common import diffs
from zino_exc.sandbox import packages


def test_a_diff_numbers_its_lines_from_the_start_of_the_file():
    before = "".join(f"{n}\n" for n in range(1, 21)).encode()
    diff = diffs.of_file("f", before, before.replace(b"10\n", b"x\n"))
    assert diff == "--- a/f\n+++ b/f\n@@ -7,7 +7,7 @@\n 7\n 8\n 9\n-10\n+x\n 11\n 12\n 13\n"


def test_a_diff_shows_a_change_of_encoding_alone():
    diff = diffs.of_file("f", "café\n".encode("cp1252"), "café\n".encode())
    assert diff.endswith("It was in windows-1252, and is now in utf-8.\n")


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
