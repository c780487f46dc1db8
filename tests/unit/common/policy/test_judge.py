import pytest

from zino_common.api import Grant
from zino_common.config.settings import Policy, Rule, Settings
from zino_common.errors import ZinoError
from zino_common.escaping import escaped
from zino_common.ops import Need
from zino_common.policy import hosts, paths
from zino_common.policy.callers import Caller
from zino_common.policy.judge import GrantState, Judge
from zino_common.policy.own_rules import OwnRules
from zino_common.typed import Source, decode

ANN = Caller(1000, "ann", frozenset({"ann", "staff"}))
CALL = Need("1", "call", "f" * 32)
NOTE = Need("1", "last", "keep a note")
PACKAGES = {"packages": ["index.example", "files.example"]}


def judge(*rules, tool="bash", own=(), policy=None, **others):
    policy = decode(Policy, {"rules": list(rules), **(policy or {})}, Source.FILE)
    narrowing = [decode(Rule, rule, Source.FILE) for rule in own]
    return Judge(
        policy, ANN, "default", tool, "c", narrowing=narrowing, named_hosts=PACKAGES, **others
    )


def host(target):
    return Need("1", "host", target)


def touching(*touched):
    return Need("1", "call", "f" * 32, paths=list(touched), edits=True)


def granted(kind, subject, **standing):
    return GrantState([Grant(7, kind, subject, "", None, None)], **standing)


def test_work_in_the_sandbox_is_allowed_and_leaving_it_asks():
    assert judge().rule_on(CALL).action == "allow"
    ruling = judge().rule_on(host("a.example:443"))
    assert (ruling.action, ruling.remedy) == ("ask", "zino-cli grants add host a.example:443")


@pytest.mark.parametrize(
    ("selector", "action"),
    [
        ({"user": "ann"}, "deny"),
        ({"user": "bob"}, "allow"),
        ({"group": "st*"}, "deny"),
        ({"group": "adm"}, "allow"),
        ({"agent": "default"}, "deny"),
        ({"agent": "plan"}, "allow"),
        ({"tool": ["python", "bash"]}, "deny"),
        ({"user": "ann", "tool": "python"}, "allow"),
        ({"host": "*"}, "allow"),
        ({"path": "*"}, "allow"),
    ],
)
def test_a_rule_applies_only_if_all_its_selectors_match(selector, action):
    assert judge({"action": "deny", **selector}).rule_on(CALL).action == action


def test_the_first_rule_that_applies_decides():
    rules = judge({"action": "allow", "host": "*.good.example"}, {"action": "deny", "host": "*"})
    assert rules.rule_on(host("a.good.example:443")).action == "allow"
    refused = rules.rule_on(host("good.example.evil.example:443"))
    assert (refused.action, refused.reason) == ("deny", "policy.rules[1] says deny")


def test_allowing_a_tool_allows_no_host():
    assert judge({"action": "allow"}).rule_on(host("a.example:443")).action == "ask"


def test_the_strictest_of_a_calls_paths_decides():
    rules = judge({"action": "deny", "path": "prod"}, tool="edit")
    assert rules.rule_on(touching("/workspace/product")).action == "allow"
    assert rules.rule_on(touching("/workspace/a", "/workspace/prod/b")).action == "deny"


def test_a_users_rules_narrow_and_never_widen():
    allowed, denied = {"action": "allow", "host": "*"}, {"action": "deny", "host": "*"}
    asked = [{"action": "ask", "host": "*"}]
    assert judge(allowed, own=asked).rule_on(host("a.example:1")).action == "ask"
    assert judge(denied, own=asked).rule_on(host("a.example:1")).action == "deny"
    with pytest.raises(ZinoError, match="only ask or deny"):
        OwnRules(Settings(), []).check(ANN, None, [Rule("allow")])


def test_neither_a_grant_nor_a_mode_overrides_a_denial():
    standing, denied = granted("host", "a.example"), {"action": "deny", "host": "a.example"}
    rules = judge(denied, standing=standing, mode="bypass", policy={"bypass": "@staff"})
    assert rules.rule_on(host("a.example:443")).action == "deny"
    assert rules.rule_on(host("b.example:443")).action == "allow"


def test_bypass_needs_the_administrators_leave():
    assert judge(mode="bypass").rule_on(host("a.example:443")).action == "ask"
    with pytest.raises(ZinoError, match=r"policy\.bypass"):
        OwnRules(Settings(), []).check(ANN, "bypass", [])


def test_modes_never_and_edits():
    assert judge(mode="never").rule_on(host("a.example:443")).action == "deny"
    asking = judge({"action": "ask"}, mode="edits")
    assert asking.rule_on(touching("/workspace/a")).action == "allow"
    assert asking.rule_on(CALL).action == "ask"


def test_a_grant_for_a_call_covers_those_arguments_only():
    rules = judge({"action": "ask"}, standing=granted("call", "f" * 32))
    assert rules.rule_on(CALL).action == "allow"
    assert rules.rule_on(Need("1", "call", "e" * 32)).action == "ask"


def test_a_named_grant_covers_all_its_hosts_and_no_other():
    assert judge().rule_on(host("files.example:443")).grant == ("named", "packages")
    rules = judge(standing=granted("named", "packages"))
    assert rules.rule_on(host("files.example:443")).action == "allow"
    assert rules.rule_on(host("a.example:443")).action == "ask"


def test_in_a_marked_channel_a_wildcard_does_not_cover_a_new_host():
    marked = {"marked": "a page", "reached": {"old.example:443"}}
    by_rule = judge(
        {"action": "allow", "host": ["named.example", "*"]}, standing=GrantState(**marked)
    )
    by_grant = judge(standing=granted("host", "*.example", **marked))
    for rules in (by_rule, by_grant):
        assert rules.rule_on(host("new.example:443")).action == "ask"
        assert rules.rule_on(host("old.example:443")).action == "allow"
    assert by_rule.rule_on(host("named.example:443")).action == "allow"


def test_only_in_a_marked_channel_does_something_lasting_ask():
    assert judge().rule_on(NOTE).action == "allow"
    ruling = judge(standing=GrantState(marked="a page")).rule_on(NOTE)
    assert (ruling.action, ruling.remedy) == ("ask", "zino-cli channels unmark c")


@pytest.mark.parametrize("target", ["127.0.0.1:80", "localhost:80", "[::1]:80", "10.1.2.3:80"])
def test_a_private_address_needs_a_rule_that_names_it(target):
    loose = judge({"action": "allow", "host": "*"}, standing=granted("host", target))
    assert loose.rule_on(host(target)).action == "deny"
    assert loose.private_networks(target) == []
    assert judge({"action": "allow", "host": target}).rule_on(host(target)).action == "allow"


def test_named_networks_lose_what_an_earlier_rule_denies_and_keep_to_their_port():
    rules = judge(
        {"action": "deny", "host": "10.128.0.0/9"},
        {"action": "allow", "host": ["10.0.0.0/8", "192.168.0.1:81"]},
    )
    assert rules.private_networks("wiki.example:80") == ["10.0.0.0/9"]


def test_a_path_is_mounted_only_while_a_rule_names_it():
    standing = granted("path", "/srv/data/a")
    assert judge(standing=standing).mounts() == []
    assert judge({"action": "allow", "path": "*"}, standing=standing).mounts() == []
    assert judge({"action": "ask", "path": "/srv/data"}, standing=standing).mounts() == [
        "/srv/data/a"
    ]


@pytest.mark.parametrize(
    ("denied", "mounted"),
    [
        ("/srv/data/keys", False),
        ("/srv/*/keys", False),
        ("/srv/data/*.key", False),
        ("/srv/database", True),
        ("/srv/other/*", True),
        ("*.key", True),
    ],
)
def test_a_folder_is_not_mounted_if_something_in_it_is_denied(denied, mounted):
    deny, ask = {"action": "deny", "path": denied}, {"action": "ask", "path": "/srv/data"}
    standing = granted("path", "/srv/data")
    assert bool(judge(deny, ask, standing=standing).mounts()) == mounted
    assert bool(judge(ask, own=[deny], standing=standing).mounts()) == mounted


@pytest.mark.parametrize(("marked", "action"), [(None, "allow"), ("a page", "ask")])
def test_a_named_grants_wildcard_opens_no_new_host_to_a_marked_channel(marked, action):
    rules = judge(standing=granted("named", "cloud", marked=marked))
    rules.named_hosts = {"cloud": ["*.cloud.example"]}
    ruling = rules.rule_on(host("new.cloud.example:443"))
    assert ruling.action == action
    assert ruling.remedy in (None, "zino-cli grants add host new.cloud.example:443")


@pytest.mark.parametrize(
    ("host", "normal"),
    [
        ("A.Example.", "a.example:80"),
        ("::ffff:127.0.0.1", "127.0.0.1:80"),
        ("bücher.example", "xn--bcher-kva.example:80"),
    ],
)
def test_a_host_has_one_spelling(host, normal):
    assert hosts.normal(host, 80) == normal


@pytest.mark.parametrize("host", ["2130706433", "0x7f.1", "127.1", "a b", "a/b", "", "a\n.example"])
def test_other_spellings_are_refused(host):
    with pytest.raises(ZinoError):
        hosts.normal(host, 80)


@pytest.mark.parametrize("pattern", ["https://a.example", "10.*", "10.0.0.1/8", "a.example/x"])
def test_a_pattern_that_could_never_match_is_refused(pattern):
    with pytest.raises(ZinoError, match="is no host"):
        hosts.check_pattern(pattern)


@pytest.mark.parametrize("pattern", ["*.env", "**/*.env", "/workspace/a.env", "a.env/"])
def test_path_patterns(pattern):
    assert paths.matches(pattern, "/workspace/a.env")
    assert not paths.matches(pattern, "/workspace/a.environment")


def test_what_could_hide_part_of_a_command_is_made_visible():
    assert escaped("rm\r\x1b[2Kls\u202e\u200b é\n") == "rm\\r\\x1b[2Kls\\u202e\\u200b é\n"


def test_a_need_to_confirm_is_asked_whatever_allows_it_and_grants_nothing():
    need = Need("1", "call", "f" * 32, edits=True, confirm="it changes a hook")
    asking = {"action": "ask", "tool": "bash"}
    for allowing in (
        judge(),
        judge(asking, standing=granted("call", "f" * 32)),
        judge(asking, mode="edits"),
        judge(asking, mode="bypass", policy={"bypass": ["ann"]}),
    ):
        ruling = allowing.rule_on(need)
        assert (ruling.action, ruling.reason, ruling.grant) == ("ask", "it changes a hook", None)
    assert judge({"action": "deny", "tool": "bash"}).rule_on(need).action == "deny"
    assert judge(mode="never").rule_on(need).action == "deny"
