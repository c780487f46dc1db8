"""What a full disk's diagnosis takes for files that can be spared."""

import pytest

from zino_host_tools.units.causes import room

SPARE = ["app.log.3.gz", "syslog-20261130", "app.log-2026-11-30"]
NEEDED = ["aria_log.00000001", "binlog.000012", "blog-2024.sql", "catalog.2"]


@pytest.mark.parametrize("name", SPARE + NEEDED)
def test_a_databases_own_log_is_no_old_log(name):
    assert bool(room._SPARE_FILE.fullmatch(f"/var/lib/shop/{name}")) == (name in SPARE)


def test_what_lies_in_a_temporary_folder_or_is_named_like_one_may_be_work():
    assert not room._SPARE_FILE.fullmatch("/srv/shop/tmp/export.sql")
    assert not room._CLUTTER.fullmatch("/srv/studio/photo-sessions")


def test_a_folder_with_a_file_in_use_is_not_emptied(case_of, etc):
    case, cache = case_of(files={"cache/a": ""}), str(etc / "cache")
    with open(f"{cache}/a"):
        assert not room._emptied(case, cache)
    assert room._emptied(case, cache)


def test_no_file_in_a_home_is_named(case_of):
    assert room._shown(case_of(), "/home/bob/letters/doctor.pdf") == "/home/bob"
