import pytest

from zino_host_tools.units import wishes


@pytest.mark.parametrize(
    ("problem", "ports"),
    [
        ("nothing answers on port 8080", [8080]),
        ("http://shop.test:8443/ and localhost:81 are refused", [8443, 81]),
        ("it has been slow since 10:30", []),
        ("it says error in /etc/nginx/nginx.conf:42", []),
    ],
)
def test_only_a_port_is_taken_for_one(problem, ports):
    assert wishes.ports(problem) == ports


def test_a_clause_counts_only_for_what_it_names():
    assert wishes.about("Stop Apache, but keep nginx", ["apache"]) == "stop apache"


def test_a_schedule_is_expected_only_if_it_is_spoken_of():
    assert wishes.expects_schedule("the report hasn't run") and wishes.expects_schedule("every day")
    assert not wishes.expects_schedule("everything is slow")
