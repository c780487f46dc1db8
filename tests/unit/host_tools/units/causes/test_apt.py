import pytest

from zino_host_tools.units.causes import apt


@pytest.mark.parametrize(("pin", "lifted"), [("release a=unstable", False), ("version *", True)])
def test_a_pin_that_keeps_another_release_out_stays(case_of, mends, pin, lifted):
    case = case_of(files={"pins": f"Package: *\nPin: {pin}\nPin-Priority: -1\n"})
    assert bool(mends(apt._pins, case)) == lifted


@pytest.mark.parametrize(("suite", "is_slip"), [("unstable", 0), ("stable/", 0), ("stabel", 1)])
def test_a_real_suite_is_no_slip(case_of, suite, is_slip):
    case = case_of(files={"a.list": f"deb file:/ {suite}\n"})
    assert len(list(apt._source(case, case.config_lines()[0]))) == is_slip
