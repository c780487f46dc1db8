import pytest

from zino_agr.answers import claims
from zino_agr.requests.host_work import kind_of


@pytest.mark.parametrize(
    ("request_", "kind"),
    [
        ("nginx won't start, fix it", "repair"),
        ("The backup hasn't run for days.", "repair"),
        ("apt is broken", "repair"),
        ("Nobody can reach wiki.office.lan any more. The key hasn't changed.", "repair"),
        ("Why is the site down?", "explain"),
        ("The database keeps crashing. Don't change anything yet.", "explain"),
        ("Run /opt/a/b as a service, as the user www-data.", "service"),
        ("Have /usr/local/bin/sweep run every night at 2.", "timer"),
        ("Please set up dnsmasq for the office.", "install"),
        ("Which services have failed?", None),
        ("How do I fix a 502 in nginx?", None),
        ("My car won't start, fix it.", None),
        ("Fix the error in server.py.", None),
        ("One of the unit tests broke. Fix the code.", None),
        ("Each night, see whether any service has failed.", None),
        ("Remind me to fix the server tomorrow.", None),
    ],
)
def test_work_on_the_host_is_told_from_other_requests(request_, kind):
    assert kind_of(request_, None) == kind


@pytest.mark.parametrize("answer", ["I have fixed it.", "nginx is now running.", "It is back up."])
def test_a_repair_is_claimed_only_where_one_was_asked_for(answer):
    assert [claim.effect.kind for claim in claims.effects_in(answer, {"repair"})] == ["repair"]
    assert claims.may_claim(answer) and not claims.effects_in(answer, set())
