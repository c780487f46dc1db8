import pytest

from zino_host_tools.units.causes import sites


@pytest.mark.parametrize(("page", "served"), [("index.htm", True), ("index.php", False)])
def test_a_script_that_nothing_runs_is_not_made_the_first_page(case_of, mends, etc, page, served):
    (etc / "www").mkdir()
    (etc / "www" / page).touch()
    case = case_of(role="web", files={"a": f"root {etc}/www;\nindex index.html;\n"})
    assert bool(mends(sites.find, case)) == served
