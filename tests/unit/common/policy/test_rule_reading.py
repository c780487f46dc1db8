"""A rule binds as its author plainly meant, and an `allow` never further."""

import pytest

from zino_common.api import Grant
from zino_common.config.settings import Policy, Rule
from zino_common.ops import Need
from zino_common.policy.callers import Caller
from zino_common.policy.judge import GrantState, Judge
from zino_exc.sandbox import packages

ANN = Caller(1000, "ann", frozenset({"staff"}))
CALL = Need("1", "call", "f" * 32, paths=["/workspace/prod/db"])
HOST = Need("1", "host", "a.example:443")
MAIL = Need("1", "mail", "bob@a.example")
SECRET = Need("1", "secret", "FORGE_KEY")


def judge(*rules, own=(), tool="bash", **others):
    return Judge(Policy(list(rules)), ANN, "default", tool, "c", narrowing=list(own), **others)


def rule(action, **selectors):
    return Rule(action, **{key: [pattern] for key, pattern in selectors.items()})


@pytest.mark.parametrize(
    ("key", "pattern", "need"),
    [
        ("tool", "Bash", CALL),
        ("tool", "python, bash", CALL),
        ("tool", "bash ", CALL),
        ("user", "bob,Ann", CALL),
        ("group", "@staff", CALL),
        ("agent", " Default", CALL),
        ("secret", "forge_key", SECRET),
        ("path", "prod ", CALL),
        ("path", "stage, prod", CALL),
        ("path", "//workspace/x/../prod", CALL),
        ("host", "A.Example.", HOST),
        ("host", "http://a.example", HOST),
        ("host", "https://me@a.example:443/private?x=1", HOST),
        ("host", "a.example/*", HOST),
        ("host", "b.example, a.example", HOST),
        ("host", ".a.example", HOST),
        ("host", ".example", HOST),
        ("host", "bücher.example", Need("1", "host", "xn--bcher-kva.example:443")),
        ("host", "[::ffff:8.8.8.8]", Need("1", "host", "8.8.8.8:443")),
        ("mail", "@a.example", MAIL),
        ("mail", "a.example", MAIL),
        ("mail", "Bob <Bob@a.example>", MAIL),
        ("mail", "eve@a.example, mailto:bob@a.example", MAIL),
    ],
)
def test_a_denial_binds_however_it_is_spelled_and_whoever_wrote_it(key, pattern, need):
    denial = rule("deny", **{key: pattern})
    assert judge().rule_on(need).action != "deny"
    assert judge(denial).rule_on(need).action == "deny"
    assert judge(own=[denial]).rule_on(need).action == "deny"


@pytest.mark.parametrize(
    ("name", "tool"), [("WebFetch", "fetch"), ("mcp__forge", "forge__Merge"), ("LS", "glob")]
)
def test_another_agents_name_for_a_tool_denies_it_but_does_not_allow_it(name, tool):
    assert judge(rule("deny", tool=name), tool=tool).rule_on(CALL).action == "deny"
    assert judge(rule("allow", tool=name), Rule("deny"), tool=tool).rule_on(CALL).action == "deny"


@pytest.mark.parametrize(
    ("key", "pattern"), [("tool", ""), ("tool", " , "), ("user", ","), ("path", " ")]
)
@pytest.mark.parametrize("action", ["allow", "deny"])
def test_a_pattern_that_names_nothing_does_not_stand_for_everything(action, key, pattern):
    ruling = judge(rule(action, **{key: pattern}), Rule("ask")).rule_on(CALL)
    assert ruling.action == "ask"


@pytest.mark.parametrize(
    ("key", "pattern", "need"),
    [
        ("tool", "Bash", CALL),
        ("tool", "python, bash", CALL),
        ("host", "https://a.example/", HOST),
        ("mail", "@a.example", MAIL),
    ],
)
def test_a_plain_allow_binds_too(key, pattern, need):
    rest = Rule("deny") if need is CALL else rule("deny", **{key: "*"})
    assert judge(rule("allow", **{key: pattern}), rest).rule_on(need).action == "allow"


@pytest.mark.parametrize("action", ["allow", "ask"])
@pytest.mark.parametrize(
    ("key", "pattern", "need"),
    [
        ("host", "https://a.example/public", HOST),
        ("host", "https://a.example/?q=1", HOST),
        ("host", "https://b.example/?,a.example", HOST),
        ("host", "https://a.example@b.example", HOST),
        ("host", "http://a.example", HOST),
        ("host", ".example", HOST),
        ("mail", "a.example", MAIL),
        ("tool", "*, !bash", CALL),
        ("tool", "* except bash", CALL),
        ("user", "Ann", CALL),
        ("path", "stage, prod", CALL),
    ],
)
def test_a_rule_that_lets_something_through_gets_no_benefit_of_the_doubt(
    action, key, pattern, need
):
    rest = Rule("deny") if need is CALL else rule("deny", **{key: "*"})
    assert judge(rule(action, **{key: pattern}), rest).rule_on(need).action == "deny"


def test_an_own_rule_about_a_host_and_a_path_binds_both():
    both = judge(own=[rule("deny", host="a.example", path="prod")])
    assert [both.rule_on(need).action for need in (CALL, HOST)] == ["deny", "deny"]


def holding(name, grant_id=7, job=None, marked="a page"):
    standing = GrantState([Grant(grant_id, "named", name, "", None, None, job)], marked)
    return judge(standing=standing, named_hosts={name: ["a.example"]})


@pytest.mark.parametrize("name", packages.FOLDERS)
def test_in_a_marked_channel_only_a_yes_for_this_call_or_job_installs_packages(name):
    need = Need("1", "named", name)
    asked = holding(name).rule_on(need)
    assert (asked.action, asked.remedy) == ("ask", "zino-cli channels unmark c")
    assert holding(name).rule_on(HOST).action == "allow"
    for allowing in (holding(name, marked=None), holding(name, 0), holding(name, job="nightly")):
        assert allowing.rule_on(need).action == "allow"


def test_a_grant_that_installs_nothing_holds_in_a_marked_channel():
    assert holding("git-write").rule_on(Need("1", "named", "git-write")).action == "allow"
