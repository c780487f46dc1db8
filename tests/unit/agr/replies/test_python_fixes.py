import pytest

from zino_agr.replies.python_fixes import fixed


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("x = 2\nx ** 8", "x = 2\nprint(x ** 8)"),
        ("print('a\nb')", "print('a\\nb')"),
        ("import re\nprint(re.findall(r'\bx', 'x'))", "import re\nprint(re.findall(r'\\bx', 'x'))"),
        ("print(Counter('aa'))", "from collections import Counter\nprint(Counter('aa'))"),
        ("math.pi", "import math\nprint(math.pi)"),
    ],
)
def test_a_slip_with_one_meaning_is_mended(written, meant):
    assert fixed(written) == meant


@pytest.mark.parametrize(
    "code",
    [
        "print(1)\n2",
        "open('a', 'w').write('b')",
        "json = {}\nprint(json)",
        "def f(re):\n    print(re)",
        "import os.path\nprint(os.sep)",
        "from fancy import *\nprint(Path)",
        "print((1",
        "\0",
        "(" * 5000,
    ],
)
def test_other_code_stays_as_it_is(code):
    assert fixed(code) == code
