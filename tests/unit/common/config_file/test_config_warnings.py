import re

import pytest

from zino_common import files
from zino_common.config_file import config_warnings

RULE = "policy: {rules: [%s]}"
DENY = RULE % "{action: deny, tool: bash}"


@pytest.fixture
def warnings(tmp_path):
    def find(main="", served=None, **others):
        for name, text in {"zino.yaml": main, **others}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        found = config_warnings.find(tmp_path / "zino.yaml", served)
        return [str(doubt).replace(f"{tmp_path}/", "") for doubt in found]

    return find


def test_a_sound_configuration_has_none(warnings):
    main = """
    policy:
      bypass: [root, "@root"]
      rules:
      - {action: deny, user: "Root, svc-*", group: "@root", agent: [plan, mine], tool: WebFetch}
      - {action: deny, tool: ["Bash, python", host_*, job, note, deploy, report, forge__x, forge*]}
      - {action: allow, host: ["*.debian.org", 10.0.0.0/8, "[::1]:80", "https://a.example/"]}
      - {action: allow, host: ["fd00::/8", "[fd00::/8]:80", "10.0.0.0/8:80", localhost, "*:443"]}
      - {action: deny, host: [10.1.0.0/16, "*"]}
      - {action: ask, tool: bash, path: [/srv/data, "/srv/a b"]}
      - {action: deny, path: ["**/*.env", ./prod/], tool: write}
      - {action: deny, secret: [KEY, "*"]}
      - {action: allow, mail: "*@example.org"}
    tools: {secrets: {KEY: {value: x, hosts: a.example}}, search: ["https://a.example"]}
    """
    beside = "tools/deploy.yaml tools/deploy.sh mcp/forge.yaml agents/mine/AGENT.md jobs/a.yml"
    beside += " conf.d/README conf.d/a.yaml.dpkg-old conf.d/b.yaml~ conf.d/c.yaml.disabled"
    others = dict.fromkeys(beside.split(), "") | {"other.yaml": f"models: {{}}\n{DENY}"}
    others["conf.d/z.yaml"] = "tools: {search: []}\npolicy: {bypass: ['@root', root], rules: }"
    assert warnings(main, **others) == []
    assert config_warnings.find(files.shipped() / "zino.yaml") == []


@pytest.mark.parametrize(
    ("selector", "said"),
    [
        ("tool: pyton", "'pyton' is no known tool.*did you mean 'python'"),
        ("tool: 'bash, nod'", "'nod' is no known tool.*did you mean 'node'"),
        ("tool: 'Bash(rm:*)'", "did you mean 'bash'"),
        ("tool: 'bash python'", "no known tool"),
        ("tool: forge__merge", "no known tool"),
        ("tool: ''", "no known tool"),
        ("user: []", "user: is empty, which matches every one"),
        ("user: ", "user: is empty, which matches every one"),
        ("tool: host_run, path: /etc", "doesn't bind host_run"),
        ("user: no-such-user", "no user of this machine"),
        ("user: '@root'", "write `group: root`"),
        ("group: no-such-group", "no group of this machine"),
        ("agent: sysadmn", "did you mean 'sysadmin'"),
        ("secret: KEY", "no known secret"),
        ("path: ~/.ssh", "unlikely to match"),
        ("path: $HOME/.ssh", "unlikely to match"),
        ("path: '*.{key,pem}'", "unlikely to match"),
        ("path: prod, tool: bash", "doesn't bind bash"),
        ("host: 'a.example:99999'", "is no host"),
        ("host: '0x7f.1'", "is no host"),
        ("host: 'https://a.example/private'", "binds its whole host"),
    ],
)
def test_a_rule_that_binds_otherwise_than_it_seems_is_named(warnings, selector, said):
    (warning,) = warnings(RULE % f"{{action: deny, {selector}}}")
    assert re.match(rf"zino.yaml:1: policy.rules\[0\].*{said}", warning)


def test_an_mcp_tool_is_checked_once_its_server_has_been_asked(warnings):
    main, server = RULE % "{action: deny, tool: forge__merg}", {"mcp/forge.yaml": ""}
    assert warnings(main, **server) == []
    assert "did you mean 'forge__merge'" in warnings(main, {"forge": ["forge__merge"]})[0]


@pytest.mark.parametrize(
    ("first", "second", "shadowed"),
    [
        ("", "tool: bash", True),
        ("host: '*.example'", "host: a.example, user: root", True),
        ("path: /srv", "path: /srv/keys", True),
        ("user: root", "tool: bash", False),
        ("", "host: a.example", False),
        ("host: 'a.example:443'", "host: a.example", False),
    ],
)
def test_a_denial_that_an_earlier_rule_always_beats_is_named(warnings, first, second, shadowed):
    found = warnings(RULE % f"{{action: allow, {first}}}, {{action: deny, {second}}}")
    assert ["never decides" in each for each in found] == [True] * shadowed


@pytest.mark.parametrize(
    ("name", "folder"),
    [
        *[(f"conf.d/{n}", "conf.d") for n in ("p.yml", "p.conf", "p", "p.YAML", "sub/p.yaml")],
        *[(f"{n}/p.yaml", "conf.d") for n in ("conf", "config.d", "Conf.d", "zino.d", "policy.d")],
        ("p.yaml", "conf.d"),
        ("tools/p.yml", "tools"),
        ("tool/p.yaml", "tools"),
        ("mcp/p.yaml.txt", "mcp"),
    ],
)
def test_a_file_that_is_not_read_is_named_with_its_proper_place(warnings, name, folder):
    expected = f"{name}: is not read; move it to {folder}/p.yaml, or remove it"
    assert warnings(**{name: DENY}) == [expected]


@pytest.mark.parametrize(
    "text",
    [
        RULE % "{action: deny, tool: [%s]}",
        "policy: {bypass: [%s]}",
        "tools: {grants: {forge: [%s]}}",
        "tools: {secrets: {KEY: {value: x, hosts: [%s]}}}",
    ],
)
def test_a_list_of_the_policy_that_a_later_file_replaces_is_named(warnings, text):
    found = warnings(text % "bash", **{"conf.d/a.yaml": "", "conf.d/b.yaml": text % "node"})
    assert found[0].startswith("conf.d/b.yaml:1: ")
    assert "replaces the list at zino.yaml:1, and so drops 1 of its 1" in found[0]


def test_other_lists_and_the_rules_of_a_jobs_file_are_checked_too(warnings):
    main = "policy: {bypass: [no-such-user]}\ntools: {grants: {forge: ['https://a.example/']}}"
    found = warnings(main, **{"jobs/a.yaml": "rules: [{action: deny, mail: 'not one'}]"})
    places = ["tools.grants.forge", "policy.bypass", "rules[0].mail"]
    assert [each.split(": ")[1] for each in found] == places
