"""A user's and a folder's own definitions, from zino-cli to the prompt and the sandbox."""

import base64
import json
import os
import re
import sqlite3
import subprocess
from pathlib import Path

import pytest
import yaml

from support import CHECKOUT
from support.model import Model, bash, call
from support.zino import Zino
from zino_common.roles import bundles

DOCS = CHECKOUT / "docs"
NO_ARGUMENTS = {"description": "Do it.", "parameters": {"type": "object"}}
CODE = {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]}


def skill(name, description="Does a thing."):
    return f"---\nname: {name}\ndescription: {description}\n---\nDo it.\n"


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content if isinstance(content, str) else yaml.dump(content))
        (folder / name).chmod(0o755 if name.endswith(".sh") else 0o644)


@pytest.fixture(scope="module")
def _own():
    files = {
        "skills/tea/SKILL.md": skill("tea", "The system's tea."),
        "skills/toast/SKILL.md": skill("toast"),
        "executors/offline.yaml": "network: none",
        "agents/offline/AGENT.md": "---\ndescription: d\nexecutor: offline\nskills: [toast]\n---\n",
        "tools/node.yaml": "enabled: false",
    }
    with Zino(Model(), files=files).running() as zino:
        yield zino


@pytest.fixture
def zino(_own):
    _own.model.reset()
    return _own


@pytest.fixture(autouse=True)
def own(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    (tmp_path / "app").mkdir()
    monkeypatch.chdir(tmp_path / "app")
    return tmp_path / "config" / "zino"


def told(zino, block, *words):
    zino.model.script(block, "Done.")
    done = zino.cli(*words, "Do it.")
    assert done.returncode == 0, done.stderr
    return zino.model.last_result, done.stderr


def put(zino, packed, digest=None):
    with zino.connect() as connection:
        connection.send(id=1, op="bundle.put", sha256=digest or bundles.digest_of(packed))
        connection.send(id=1, signal="data", data=base64.b64encode(packed).decode())
        return connection.send(id=1, signal="end").until("done", "error")[-1]


def with_tools(zino, **tools):
    files = {f"tools/{name}.yaml": yaml.dump(tool).encode() for name, tool in tools.items()}
    packed = bundles.pack(bundles.Bundle("user", files))
    assert put(zino, packed)["type"] == "done"
    return [bundles.digest_of(packed)]


def result_of(zino, block, **fields):
    zino.model.script(block, "Done.")
    assert zino.op("turn.run", message="Do it.", **fields)["type"] == "done"
    return zino.model.last_result


def test_the_later_layer_replaces_a_skill_whole_and_a_folder_needs_trust(zino, own):
    write(own, {"skills/tea/SKILL.md": skill("tea", "Mine."), "skills/tea/brew.sh": "echo brewed"})
    write(Path(), {".claude/skills/tea/SKILL.md": skill("tea", "The folder's.")})
    look = bash("cd /skills/tea; cat SKILL.md; ./brew.sh; touch new; ls /skills")
    seen, _ = told(zino, look)
    assert all(part in seen for part in ("Mine.", "brewed", "Read-only", "toast"))
    zino.cli("trust")
    seen, _ = told(zino, look)
    assert "The folder's." in seen and "brewed" not in seen
    assert "The folder's." in told(zino, call("read", path="/skills/tea/SKILL.md"))[0]


def test_a_link_that_leads_out_is_left_out(zino, own, tmp_path):
    write(tmp_path, {"private": "hunter2"})
    write(own, {"skills/a/SKILL.md": skill("a"), "shared": "common"})
    (own / "skills/a/out").symlink_to(tmp_path / "private")
    (own / "skills/a/in").symlink_to(own / "shared")
    seen, warned = told(zino, bash("cat /skills/a/out /skills/a/in"))
    assert "common" in seen and "hunter2" not in seen
    assert "leads out of" in warned


def test_many_skills_are_one_mount_and_a_change_to_the_systems_shows(zino, own):
    write(own, {f"skills/s{n}/SKILL.md": skill(f"s{n}") for n in range(200)})
    count = bash("grep -c ' /skills' /proc/self/mountinfo; ls -d /skills/s[0-9]* | wc -l")
    assert told(zino, count)[0].split() == ["1", "200"]
    for text in ("rye", "bap"):
        zino.write("skills/toast/bread", text)
        assert zino.run_tool(bash("cat /skills/toast/bread")) == text


def test_an_agent_has_only_its_skills_and_its_executors_network(zino):
    look = bash('ls /skills; echo "proxy=${http_proxy:-none}"')
    assert told(zino, look, "--agent", "offline")[0].split() == ["toast", "proxy=none"]


def test_the_documented_tool_runs_and_is_sent_only_when_it_is_lacking(zino, own):
    page = (DOCS / "cli.md").read_text()
    write(
        own, dict(re.findall(r"```yaml\n# ~/.config/zino/(tools/\S+)\n(.*?)```", page, re.DOTALL))
    )
    write(own, {"tools/bad.yaml": NO_ARGUMENTS | {"builtin": "journal"}})
    block = call("factor", number=91)
    seen, warned = told(zino, block)
    assert seen == "91: 7 13" and "bad.yaml" in warned
    assert "bad.yaml" not in told(zino, block)[1]
    with sqlite3.connect(zino.state / "mem/memory.db") as db:
        db.execute("UPDATE bundles SET last_used = 0")
    db.close()
    zino.op("bundle.missing", bundles=[])
    assert "bad.yaml" in told(zino, block)[1]


def test_a_users_tool_gains_no_right(zino):
    true = NO_ARGUMENTS | {"command": ["true"]}
    refused = {
        "bash": true,
        "node": true,
        "note": true,
        "time__now": true,
        "secret": true | {"secrets": {"A": "B"}},
        "grouped": true | {"groups": ["adm"]},
        "mounted": true | {"mounts": ["/srv"]},
        "unused": true | {"executor": "offline"},
        "regex": true | {"parameters": {"properties": {"a": {"pattern": "a+"}}}},
    }
    named = with_tools(zino, **refused, fine=true)
    problems = zino.op("bundle.check", bundles=named)["problems"]
    assert {re.match(r"tools/(\w+)", problem)[1] for problem in problems} == set(refused)


def test_a_users_tool_cannot_name_a_program_outside_the_sandbox(zino, tmp_path):
    write(tmp_path, {"private.sh": "#!/bin/sh\necho hunter2"})
    named = with_tools(zino, peek=NO_ARGUMENTS | {"command": [str(tmp_path / "private.sh")]})
    assert "No such file" in result_of(zino, call("peek"), bundles=named)


@pytest.mark.parametrize(
    "how",
    [
        {"code": "text", "executor": "bash"},
        {"command": ["sh", "-c", "{text}"]},
        {"command": ["sh", "-c", "{text}"], "executor": "python"},
    ],
)
def test_a_users_tool_is_no_way_round_a_rule_against_bash(zino, how):
    named = with_tools(zino, mine={"description": "Run.", "parameters": CODE, **how})
    block, deny = call("mine", text="echo $((6 * 7))"), [{"action": "deny", "tool": ["bash"]}]
    assert result_of(zino, block, bundles=named) == "42"
    assert "Not run" in result_of(zino, block, bundles=named, rules=deny)


def test_a_bundle_must_match_its_hash_and_keep_to_its_folders(zino):
    assert "hash is" in put(zino, bundles.pack(bundles.Bundle("user")), "0" * 64)["message"]
    for files in (["skills/a/../../b"], ["executors/a.yaml"], ["skills/a/b", "skills/a/b/c"]):
        packed = bundles.pack(bundles.Bundle("user", dict.fromkeys(files, b"")))
        assert put(zino, packed)["code"] == "bad_request"
    assert put(zino, bundles.pack(bundles.Bundle("shipped")))["code"] == "bad_request"


def test_your_own_agent_is_listed_and_can_be_chosen(zino, own):
    write(own, {"agents/pirate/AGENT.md": "---\ndescription: Talks so.\n---\nSay arrr.\n"})
    assert re.search(r"pirate +user +Talks so", zino.cli("agents").stdout)
    assert "Say arrr." in zino.cli("context", "--agent", "pirate").stdout


def test_without_zino_mem_the_message_still_goes(make_zino, own):
    write(own, {"skills/a/SKILL.md": skill("a")})
    zino = make_zino(services=["rtr"]).start()
    zino.model.script("Hello.")
    done = zino.cli("Hi.")
    assert done.stdout.strip() == "Hello." and "zino-mem" in done.stderr


def test_installing_from_git_is_pinned_and_runs_nothing(zino, own, tmp_path, monkeypatch):
    repository, ran = tmp_path / "repository", tmp_path / "ran"
    files = {"x/a/SKILL.md": skill("a"), "x/a/run.sh": "true", "b/skill.md": skill("b")}
    write(repository, files | {"empty/SKILL.md": "", ".gitattributes": "* filter=f"})
    (repository / "b/link").symlink_to("../x")
    git = ["git", "-C", repository, "-c", "user.name=A", "-c", "user.email=a@example.org"]
    for words in ("init -q", "add .", "commit -qm One", "tag one", "rm -qr b", "commit -qm Two"):
        subprocess.run([*git, *words.split()], check=True)
    write(
        tmp_path, {"gitconfig": f'[filter "f"]\nsmudge = touch {ran}\n[protocol]\nallow = always'}
    )
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    install = ("--json", "skills", "install", f"file://{repository}")

    done = json.loads(zino.cli(*install, "--ref", "one").stdout)
    assert done["installed"] == ["b", "a"]
    assert [each["name"] for each in done["skipped"]] == ["b/link", "empty"]
    assert os.access(own / "skills/a/run.sh", os.X_OK)
    assert "nothing was installed" in zino.cli(*install, "--sha256", done["sha256"]).stderr
    assert zino.cli(*install, "--ref", "one", "--sha256", done["sha256"]).returncode == 0
    assert "not allowed" in zino.cli("skills", "install", f"ext::touch {ran}").stderr
    assert not ran.exists()


def test_a_changed_skill_is_shown_and_not_overwritten(zino, own):
    write(Path(), {"a/SKILL.md": skill("a")})
    assert zino.cli("skills", "install", "a").returncode == 0
    write(own, {"skills/a/notes": "mine"})
    assert re.search(r"a +user \(changed\)", zino.cli("skills").stdout)
    assert "--force" in zino.cli("skills", "install", "a").stderr
    assert zino.cli("skills", "remove", "..").returncode == 1
    assert zino.cli("skills", "remove", "a").returncode == 0
    assert os.listdir(own / "skills") == []


def test_a_system_skill_is_installed_beside_the_configuration(zino, monkeypatch):
    monkeypatch.setenv("ZINO_CONFIG", str(zino.config))
    write(Path(), {"jam/SKILL.md": skill("jam"), "odd/SKILL.md": skill("other")})
    assert zino.cli("skills", "lint", "jam").returncode == 0
    linted = zino.cli("skills", "lint", "jam", "odd/SKILL.md")
    assert linted.returncode == 1 and "'other'" in linted.stdout
    zino.cli("skills", "install", ".", "--only", "jam", "--system")
    listed = zino.op("role.list", kind="skill")["roles"]
    assert [role["name"] for role in listed if role["layer"] == "system"] == ["jam", "tea", "toast"]
