import pytest

from zino_host_tools.units import lookup
from zino_host_tools.units.systemd import Listed

UNITS = [
    Listed("apache2.service", file_state="disabled"),
    Listed("nginx.service", "failed"),
    Listed("postgresql.service", "active"),
    Listed("postgresql@15-main.service", "active"),
    Listed("dpkg-db-backup.service"),
    Listed("save.service", description="Nightly backup"),
    Listed("order-api.service", "active"),
]


@pytest.mark.parametrize(
    ("name", "meant"),
    [("apache", "apache2"), ("postgresql", "postgresql@15-main"), ("ngnix", "nginx")],
)
def test_a_name_leads_to_the_real_unit(name, meant):
    assert lookup.by_name(name, UNITS) == [f"{meant}.service"]


@pytest.mark.parametrize(
    ("problem", "meant"),
    [
        ("The site is down", ["nginx"]),
        ("Apache won't serve the site", ["apache2"]),
        ("our backups haven't run", ["save"]),
        ("the orders API can't reach postgres", ["postgresql@15-main", "order-api"]),
        ("it is all broken", []),
    ],
)
def test_a_users_words_lead_to_the_units_in_use(problem, meant):
    local = {"save.service": "Nightly backup", "order-api.service": ""}
    found = lookup.by_words(problem, UNITS, local, lambda name: "apache" not in name)
    assert found == [f"{name}.service" for name in meant]


def test_a_daemon_that_was_turned_off_for_another_is_not_meant():
    units = [Listed("apache2.service", file_state="masked"), Listed("nginx.service", "active")]
    assert lookup.by_words("the site is slow", units, {}, lambda _: True) == ["nginx.service"]
