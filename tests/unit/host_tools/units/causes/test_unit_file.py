import pytest

from zino_host_tools.units.causes import unit_file


@pytest.mark.parametrize(("limit", "lifted"), [(16, True), (65536, False)])
def test_a_limit_is_lifted_only_if_the_default_is_higher(case_of, limit, lifted):
    case = case_of(unit=f"[Service]\nLimitNOFILE={limit}\n")
    case.complaints = ["Too many open files"]
    assert bool(list(unit_file.find(case))) == lifted


@pytest.mark.parametrize(("kind", "removed"), [("simple", True), ("oneshot", False)])
def test_a_job_that_is_to_run_once_keeps_its_flag(case_of, mends, etc, kind, removed):
    (etc / "done").touch()
    case = case_of(unit=f"ConditionPathExists=!{etc}/done\n", Type=kind, ActiveState="inactive")
    assert bool(mends(unit_file.find, case)) == removed


def test_a_quoted_program_may_have_a_space(case_of, etc):
    (etc / "my shop").touch(0o755)
    assert not list(unit_file.find(case_of(unit=f'ExecStart="{etc}/my shop" --fast\n')))
