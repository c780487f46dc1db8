import pytest

from zino_common.errors import ZinoError
from zino_exc.tools import argv

TEMPLATE = ["git", "log", ["-n", "{count}"], ["--stat", "{stat}"], "{rev}", "--", "{paths}"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"stat": False, "paths": []}, ["--"]),
        ({"count": 0, "stat": True}, ["-n", "0", "--stat", "--"]),
        ({"rev": "a b; $(c) {count}", "count": None}, ["a b; $(c) {count}", "--"]),
        ({"paths": ["-x", "y"]}, ["--", "-x", "y"]),
    ],
)
def test_values_fill_whole_words(arguments, words):
    assert argv.fill(TEMPLATE, arguments) == ["git", "log", *words]


@pytest.mark.parametrize("value", ["--output=x", "--", -1, ["a", "-b"], "a\0", ["a"] * 50_000])
def test_a_value_never_becomes_an_option_or_breaks_the_vector(value):
    with pytest.raises(ZinoError):
        argv.fill(TEMPLATE, {"rev": value})
