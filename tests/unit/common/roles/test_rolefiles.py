import pytest

from zino_common import files
from zino_common.errors import ZinoError
from zino_common.roles import rolefiles
from zino_common.roles.role import RoleLimits

GOOD = "---\nname: tea\ndescription: Brews tea.\n---\nBoil.\n\n---\n\nPour."


def read(head, kind="skill"):
    text = f"---\n{head}\n---\nBoil.".encode()
    return rolefiles.read(kind, "tea", {rolefiles.MAIN_FILE[kind]: text}, "user")


def with_line(line):
    return GOOD.replace("name: tea", f"name: tea\n{line}").encode()


@pytest.mark.parametrize(
    ("data", "problem"),
    [
        (GOOD.encode("utf-8-sig"), "byte-order mark"),
        (GOOD.encode("utf-16"), "not UTF-8"),
        (GOOD.replace("\n", "\r\n").encode(), "CRLF"),
        (GOOD.replace("---\n", "---  \n", 2).encode(), "around `---`"),
        (GOOD.replace("name: tea\n", "").encode(), "name: is missing"),
        (GOOD.replace("name: tea", "name: Tea Time").encode(), "name: is 'Tea Time'"),
        (GOOD.replace("Brews tea.", "[Brews tea.]").encode(), "description: is a list"),
        (with_line("version: 1.0"), "unknown key 'version'"),
        (with_line("license: MIT: see the file"), "unquoted colon"),
        (with_line("metadata:\n  a:\n    b: [c]"), "metadata.a: is nested"),
        (with_line("metadata:\n\ta: b"), "tabs"),
        (with_line("allowed-tools:\n- Read"), "allowed-tools: is a list"),
        (with_line("allowed-tools: Bash(git:*)"), "not enforced"),
        (with_line("name: tea"), "set twice"),
    ],
)
def test_a_deviation_loads_and_is_linted(data, problem):
    role = rolefiles.read("skill", "tea", {"SKILL.md": data}, "user")
    assert (role.name, role.description) == ("tea", "Brews tea.")
    assert role.body == "Boil.\n\n---\n\nPour."
    (found,) = rolefiles.lint("skill", "tea", {"SKILL.md": data})
    assert problem in found


def test_a_lower_case_file_without_frontmatter_loads():
    folder = {"skill.md": b"# Tea\n\nBrews tea.\n"}
    assert rolefiles.read("skill", "tea", folder, "user").description == "Brews tea."
    assert "rename it to SKILL.md" in rolefiles.lint("skill", "tea", folder)[0]


@pytest.mark.parametrize(
    "value",
    [
        'Use when: it\'s "late"',
        '"Use when: it\'s \\"late\\"" # why',
        "'Use when: it''s\n  \"late\"'",
        '>-\n  Use when:\n\n  it\'s "late"\n# why',
        '\n  Use when: it\'s\n  "late"',
    ],
)
def test_a_description_reads_the_same_in_every_style(value):
    assert read(f"description: {value}").description == 'Use when: it\'s "late"'


@pytest.mark.parametrize(
    "value",
    [
        "Bash(git add:*) Bash(git:*) WebFetch mcp__Git__log mcp__time",
        "Bash(a, b),WebFetch, mcp__Git__log, mcp__time__*",
        '["Bash(echo $(date))", WebFetch,\n  mcp__Git__log, mcp__time]',
        "\n  - Bash(git: *) # why\n  - 'WebFetch'\n  - Git__log\n  - mcp__time",
    ],
)
def test_allowed_tools_become_zinos_patterns(value):
    assert read(f"allowed-tools: {value}").tools == ["bash", "fetch", "Git__log", "time__*"]


def test_no_list_means_all_and_an_empty_one_none():
    assert read("name: tea").tools is None
    assert read("allowed-tools: []").tools == []
    assert read('allowed-tools: ""').tools is None


def test_an_agent_has_its_keys():
    head = "model: big\nusers: [@adm, bo]\nexecutor: perl\nskills: a*\nlimits: {turn_cost: 0.5}"
    role = read(head, "agent")
    assert (role.model, role.executor, role.skills) == ("big", "perl", ["a*"])
    assert (role.users, role.limits) == (["@adm", "bo"], RoleLimits(turn_cost=0.5))


@pytest.mark.parametrize(
    "head",
    [
        "user: bo",
        "disallowedTools: Bash",
        "limits: {turn_cost: lots}",
        "limits: {turns: 1}",
        "description: Brews.\n  users: bo",
        "description: Brews.\nusers = bo",
    ],
)
def test_an_agents_restriction_is_never_passed_over(head):
    with pytest.raises(ZinoError, match=r"agents/tea/AGENT\.md: "):
        read(head, "agent")


@pytest.mark.parametrize("data", [b"", b"# Tea\n---\ntools: read\n---\n"])
def test_an_agent_that_lost_its_frontmatter_does_not_get_all_tools(data):
    with pytest.raises(ZinoError, match=r"is empty|read as text"):
        rolefiles.read("agent", "tea", {"AGENT.md": data}, "system")


def test_a_list_of_users_with_no_usable_name_leaves_only_root():
    assert read("users: a/b", "agent").users == ["root"]


def test_a_skill_can_ask_to_be_inline():
    assert read('metadata: {inline: "true"}').inline
    assert not read("metadata:\n  inline: false").inline


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (b"", "is empty"),
        (b"\0\1", "not text"),
        (b"---\nname: tea\nBoil.", "never ends"),
        (b"x" * 300_000, "over 256 KiB"),
    ],
    ids=["empty", "binary", "open", "large"],
)
def test_what_cant_be_read_says_why(data, reason):
    with pytest.raises(ZinoError, match=reason):
        rolefiles.read("skill", "tea", {"SKILL.md": data}, "user")


@pytest.mark.parametrize("piece", ["[", '["a', "(", "{a: ", "\n - -", "\\", "&a *a "])
def test_deep_or_unbalanced_values_are_just_text(piece):
    assert read(f"description: Brews.\nmetadata: [{piece * 8000}]").description == "Brews."


def test_all_that_is_shipped_passes_the_linter():
    for kind, name in rolefiles.MAIN_FILE.items():
        paths = list(files.shipped().glob(f"{kind}s/*/{name}"))
        assert len(paths) >= 4
        for path in paths:
            assert rolefiles.lint(kind, path.parent.name, {name: path.read_bytes()}) == []
