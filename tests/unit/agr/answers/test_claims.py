import pytest

from zino_agr.answers import claims


@pytest.mark.parametrize(
    "answer",
    [
        "I have fixed it, so it should work.",
        "nginx is now running.",
        "It is back up.",
        "The site works again.",
        "nginx has been restarted.",
    ],
)
def test_a_repair_is_claimed_only_where_one_was_asked_for(answer):
    assert [claim.effect.kind for claim in claims.effects_in(answer, {"repair"})] == ["repair"]
    assert claims.may_claim(answer) and not claims.effects_in(answer, set())


@pytest.mark.parametrize(
    "answer",
    ["It is configured to use port 80.", "It was started at 2.", "It is resolved by dnsmasq."],
)
def test_a_report_of_how_things_are_claims_no_repair(answer):
    assert not claims.effects_in(answer, {"repair"})


@pytest.mark.parametrize(
    ("answer", "unasked"),
    [
        ("I have erased 4711.", False),
        ("I have forgotten your PIN.", True),
        ("I have erased Ann from my memory.", True),
    ],
)
def test_forgetting_is_claimed_where_it_was_asked_for_or_memory_is_named(answer, unasked):
    assert [claim.effect.kind for claim in claims.effects_in(answer, {"forget"})] == ["forget"]
    assert bool(claims.effects_in(answer, set())) == unasked
