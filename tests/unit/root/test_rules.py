"""Root's files for zino-host, and the values that go into its actions."""

import dataclasses
import os
import pwd
import re
import subprocess

import pytest

from support import CHECKOUT
from zino_common.errors import ZinoError
from zino_host import rules
from zino_host_tools.query import Scope
from zino_host_tools.units import systemd
from zino_host_tools.units.case import Case
from zino_host_tools.units.findings import Finding
from zino_plans.actions import Action, Parameter

ROOT = pwd.getpwnam("root")
SOUND = """\
look:
  users: [root]
actions:
  greet:
    description: Greet.
    users: root
    parameters:
      who: {choices: [world, 7]}
    steps:
      - {do: run, command: "true"}
      - {do: run, command: "echo {{who}}"}
"""


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "host").mkdir(0o755)
    return folder


def load(folder, **texts):
    for name, text in texts.items():
        (path := folder / f"{name}.yaml").write_bytes(text.encode() if type(text) is str else text)
        path.chmod(0o644)
    return rules.load(folder, ROOT)


def filled(step, **values):
    parameters = {name: Parameter(pattern="(?s).*") for name in values}
    return Action("Do it.", [], [step], parameters=parameters).plan_for(values).steps[0]


def test_the_examples_and_the_manuals_files_are_sound(folder):
    examples = {each.stem: each.read_text() for each in CHECKOUT.glob("zino-host/examples/*")}
    manual = (CHECKOUT / "docs/root.md").read_text()
    blocks = re.findall(r"(?s)```yaml\n(.*?)```", manual)
    rights = load(folder, **examples, **{f"manual{n}": text for n, text in enumerate(blocks)})
    assert rights.problems == [] and rights.tools and rights.plan_paths
    assert set(rights.actions) == examples.keys() - {"look", "any-plan"}
    assert all(each.ask for each in rights.actions.values()) and not rights.approvers
    for kind in (rules.File, rules.Looking, rules.AnyPlan, Action, Parameter):
        assert [
            each.name
            for each in dataclasses.fields(kind)
            if f"`{each.name}`" not in manual and f"{each.name}:" not in manual
        ] == []


@pytest.mark.parametrize(
    ("right", "wrong", "line", "said"),
    [
        ("users: root", "users: root\n    aks: false", 7, "aks: unknown key"),
        ("[root]", "[root]\n  tools: [host_run]", 3, "'host_run' is not known"),
        ("[root]", "[root]\n  paths: [/etc/../home]", 3, "must be absolute"),
        ("[root]", "[root]\n  paths: [/etc/*]", 3, "must be absolute"),
        ("{choices: [world, 7]}", "{minimum: 1}", 8, "either choices"),
        ("{choices: [world, 7]}", "{minimum: 9, maximum: 1}", 8, "is above"),
        ("{choices: [world, 7]}", "{pattern: '('}", 8, "unterminated"),
        ("[world, 7]", "[world, two words]", 9, "not 'two words'"),
        ("{{who}}", "{{whom}}", 9, "not among the parameters"),
        ('command: "echo', 'comand: "true", undo: "echo', 11, "did you mean 'command'"),
        ('"echo {{who}}"', "{{who}}", 11, "not valid YAML"),
        ('run, command: "echo {{who}}"', 'edit, path: /a, old: "{{who}}", new: a', 9, "`old`"),
    ],
)
def test_a_file_with_a_mistake_allows_nothing_and_is_named(folder, right, wrong, line, said):
    rights = load(folder, bad=SOUND.replace(right, wrong), good="any_plan: {users: [root]}")
    (problem,) = rights.problems
    assert problem.startswith(f"{folder}/bad.yaml:{line}: ") and said in problem
    assert (rights.tools, rights.actions, rights.plan_paths) == ({}, {}, [])


def test_a_later_file_cannot_replace_an_action(folder):
    rights = load(folder, a=SOUND, b=SOUND.replace("Greet.", "Other."))
    assert rights.actions["greet"].description == "Greet."
    assert "b.yaml:4" in rights.problems[0]


@pytest.mark.parametrize(
    "spoil",
    [
        lambda file: file.chmod(0o664),
        lambda file: os.chown(file, 65534, 0),
        lambda file: file.parent.chmod(0o1777),
        lambda file: file.parent.parent.chmod(0o777),
        lambda file: file.symlink_to(file.rename(file.with_suffix(".txt"))),
        lambda file: file.rename(file.with_suffix(".yml")),
    ],
    ids=["mode", "owner", "folder", "folder above", "link", "yml"],
)
def test_a_file_that_root_may_not_have_meant_allows_nothing(folder, spoil):
    assert load(folder, a=SOUND).actions
    spoil(folder / "a.yaml")
    rights = load(folder)
    assert len(rights.problems) == 1 and not (rights.actions or rights.tools)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_from_another_editor_means_the_same(folder, encoding):
    assert load(folder, a=SOUND) == load(folder, a=SOUND.replace("\n", "\r\n").encode(encoding))


@pytest.mark.parametrize(
    ("step", "values"),
    [
        (
            {"do": "run", "command": "echo '{{x}}'"},
            ["a b", "a;b", "$(a)", "`a`", "a'b", 'a"b', "-rf", "*", "a\nb", "", "a/b", "a..b", "~"],
        ),
        ({"do": "remove", "path": "/a/.{{x}}"}, ["..", ".", "b/c", "b\0", ""]),
        ({"do": "unit", "name": "{{x}}", "action": "stop"}, ["a b", "*", "-H", "a\\x2fb"]),
        ({"do": "install", "packages": "{{x}}"}, ["a1 b1", "ssh-", "a1=2", "?x", "./a.deb"]),
        ({"do": "write", "path": "/a", "content": "{{x}}"}, ["a\nb", "a\r", "a\u2028", "a\\"]),
        ({"do": "mkdir", "path": "/a", "owner": "{{x}}"}, ["me:shadow"]),
        ({"do": "write", "path": "/a", "content": "{{x}}"}, ["a" * 201, True, None, ["a"], 1.5]),
    ],
    ids=["command", "path", "unit", "package", "content", "owner", "type"],
)
def test_a_value_that_would_not_stay_one_is_refused(step, values):
    assert filled(step, x="fine")
    for value in values:
        with pytest.raises(ZinoError):
            filled(step, x=value)


def test_a_value_is_the_same_in_whatever_quotes():
    command = """printf '<%s>' {{x}} "{{x}}" '{{x}}' $'{{x}}'; sh -c 'echo "{{ x }}"'"""
    step = filled({"do": "run", "command": command}, x="a@b.c:1+2-3")
    said = subprocess.check_output(["bash", "-c", step.command], text=True)
    assert said == "<a@b.c:1+2-3>" * 4 + "a@b.c:1+2-3\n"


def test_nothing_is_expanded_twice():
    step = {"do": "write", "path": "/a", "content": "{{x}} {{y}}"}
    assert filled(step, x="{{y}}", y="{{x}} $HOME").content == "{{y}} {{x}} $HOME"


@pytest.mark.parametrize(
    "given",
    [{"n": 0}, {"n": 10}, {"n": True}, {"n": 2.5}, {"c": "b"}, {"p": "ab\n"}, {"more": 1}],
)
def test_a_value_must_be_of_its_parameters_kind(given):
    kinds = {
        "n": Parameter(minimum=1, maximum=9),
        "c": Parameter(["/a"]),
        "p": Parameter(pattern="a|ab"),
    }
    step = {"do": "run", "command": "echo {{n}} {{c}} {{p}}"}
    action, sound = Action("Do it.", [], [step], parameters=kinds), {"n": "3", "c": "/a", "p": "ab"}
    assert action.plan_for(sound).commands == ["echo 3 /a ab"]
    with pytest.raises(ZinoError):
        action.plan_for(sound | given)


def test_a_diagnosis_names_no_file_that_it_found_outside_the_listed_paths(tmp_path):
    (found := tmp_path / "found").touch()
    case = Case(systemd.absent("app"), None, "", Scope(listed=["/etc"]))
    step = {"do": "edit", "path": "/etc/app", "old": "/opt/app", "new": f"ExecStart={found}"}
    case.accept(Finding(f"/etc/app names what is now {found}.", [step]))
    assert case.findings == [
        Finding("/etc/app names what is now [a path that root has not listed]")
    ]
