"""What a full disk's diagnosis takes for files that can be spared."""

import pytest

from zino_host_tools.units.causes import room

SPARE = ["app.log.3.gz", "syslog-20261130", "app.log-2026-11-30"]
NEEDED = ["aria_log.00000001", "binlog.000012", "blog-2024.sql", "catalog.2"]


@pytest.mark.parametrize("name", SPARE + NEEDED)
def test_a_databases_own_log_is_no_old_log(name):
    assert bool(room._SPARE_FILE.fullmatch(f"/var/lib/shop/{name}")) == (name in SPARE)
