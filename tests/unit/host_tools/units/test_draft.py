import pytest

from zino_host_tools.query import Scope
from zino_host_tools.units.draft import Draft
from zino_plans import paths
from zino_plans.plan import Step


@pytest.fixture
def edited(etc):
    """What a file holds once one word of a line is replaced, or None if no edit is offered."""

    def edited(text, number, old, new, scope=None):
        (etc / "a.conf").write_text(text)
        draft = Draft(scope or Scope())
        line = draft.line(str(etc / "a.conf"), number)
        if not (steps := line and draft.replace(line, old, new)):
            return None
        assert text.count(steps[0]["old"]) == 1 and "plum" not in str(steps)
        return text.replace(steps[0]["old"], steps[0]["new"])

    return edited


def test_a_line_that_repeats_is_told_apart_by_its_neighbours(edited):
    assert edited("a {\n x 1;\n}\nb {\n x 1;\n}\n", 5, "1", "2") == "a {\n x 1;\n}\nb {\n x 2;\n}\n"


def test_an_edit_leaves_a_secret_out_and_in_place(edited):
    text = "conect password=ripe-plum\n"
    assert edited(text, 1, "conect", "connect") == text.replace("conect", "connect")


def test_nothing_is_read_that_host_read_would_not_show(edited, etc):
    assert edited("a 1\n", 1, "1", "2") == "a 2\n"
    assert edited("a 1\n", 1, "1", "2", Scope([str(etc)])) is None
    assert edited("a 1\n", 1, "1", "2", Scope(withheld=["host_read"])) is None
    assert edited("a 1\nPrivateKey = x\n", 1, "1", "2") is None


def test_an_edit_fits_a_file_that_is_not_utf_8(etc):
    data = "lisen 80; # für alle\r\n".encode("latin-1")
    (etc / "a.conf").write_bytes(data)
    draft = Draft(Scope())
    (step,) = draft.replace(draft.line(str(etc / "a.conf"), 1), "lisen", "listen")
    assert paths.changed(data, Step(**step)) == data.replace(b"lisen", b"listen")
