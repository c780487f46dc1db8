import pytest

from zino_common.schedule import checks


@pytest.mark.parametrize(
    "check",
    ["df -h /", "a=$(systemctl --failed)", "tail /var/log/syslog", "du -sh /", "os.statvfs('/')"],
)
def test_a_check_that_is_meant_for_the_host_is_warned_of(check):
    assert "sees the sandbox" in checks.warning(check)


@pytest.mark.parametrize(
    "check", [None, "cat status.txt 2>/dev/null", "curl https://a.test/var/ps", "ls a.pdf; du -s ."]
)
def test_others_are_not(check):
    assert checks.warning(check) is None
