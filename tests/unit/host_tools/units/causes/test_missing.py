import pytest

from zino_host_tools.units.causes import missing


@pytest.mark.parametrize(("ending", "copied"), [("bak", 1), ("example", 0), ("disabled", 0)])
def test_only_a_real_copy_is_put_back(case_of, etc, ending, copied):
    case = case_of(files={"main": f"include {etc}/keys.inc\n", f"keys.inc.{ending}": ""})
    found = missing.absent(case, f"{etc}/keys.inc", "file", case.config_lines()[0])
    assert len(found.steps) == copied and not found.line


def test_a_program_of_the_same_name_is_not_the_one_that_moved():
    assert missing._elsewhere("/opt/no-such-shop/bin/sync", "program") is None
    assert missing._elsewhere("/usr/local/bin/sync", "program") == "/usr/bin/sync"
