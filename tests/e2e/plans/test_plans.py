"""host_plan and its undo. What needs root, systemd or apt is in tests/packaging."""

import json
import os
import signal
import stat
from pathlib import Path

import pytest

from support.model import call, text_of
from support.zino import eventually

QUESTION = "[y] once, [N] no: "
TALL = (200, 200)


@pytest.fixture
def site(tmp_path):
    """A folder with something of every kind."""
    (site := tmp_path / "site").mkdir()
    (site / "a.conf").write_text("lisen 80\nroot /srv\n")
    (site / "b.conf").write_bytes(b"caf\xe9\r\nretrun 200\r\n")
    (site / "b.conf").chmod(0o640)
    os.setxattr(site / "b.conf", "user.kept", b"yes")
    (site / "old/deep").mkdir(parents=True)
    (site / "old/deep/data").write_bytes(bytes(range(256)))
    (site / "old/link").symlink_to("nowhere")
    (site / "current").symlink_to("a.conf")
    (site / "run.sh").write_text("true\n")
    return site


def state(folder):
    def of(path):
        status = path.lstat()
        data = path.read_bytes() if stat.S_ISREG(status.st_mode) else None
        link = os.readlink(path) if path.is_symlink() else None
        attributes = os.listxattr(path, follow_symlinks=False)
        return status.st_mode, status.st_uid, status.st_gid, data, link, attributes

    return {path: of(path) for path in folder.rglob("*")}


def step(do, path=None, **more):
    return {"do": do, **({"path": str(path)} if path else {}), **more}


def every_kind(site):
    return [
        step("edit", site / "a.conf", old="lisen", new="listen"),
        step("edit", site / "b.conf", old="retrun", new="return"),
        step("edit", site / "current", old="/srv", new="/srv/www"),
        step("write", site / "x.service.d/deep/override.conf", content="[Service]\n", mode="640"),
        step("remove", site / "old"),
        step("mkdir", site / "old", mode="750"),
        step("chmod", site / "run.sh", mode="755"),
        step("link", site / "current", target="b.conf"),
        step("run", command=f"touch {site}/ran", undo=f"rm -f {site}/ran"),
    ]


@pytest.fixture
def plan(zino, cli):
    def plan(steps, *words, **more):
        zino.model.script(call("host_plan", goal="Mend the site", steps=steps, **more), "Done.")
        return cli(*words, "Do it.", size=TALL)

    return plan


def answered(screen, keys="y\n"):
    screen.until(QUESTION).type(keys)
    status = screen.status()
    assert screen.text.count(QUESTION) == 1 and "Traceback" not in screen.text, screen.text
    return status


def working_on(tmp_path):
    """The id of the process that carries out the plan."""
    (file,) = tmp_path.glob("XDG_STATE_HOME/zino/plans/*/record.json")
    return int(json.loads(file.read_text())["process"].split()[0])


def test_one_question_applies_every_kind_of_step_and_one_takes_them_back(zino, cli, plan, site):
    before = state(site)
    screen = plan(every_kind(site), check=f"grep -q listen {site}/a.conf")
    assert answered(screen) == 0 and zino.model.last_result.startswith("Applied.")
    for shown in ("+listen 80", "+return 200", "+[Service]", "mode 644 -> 755", "rm -f", "grep -q"):
        assert shown in screen.text.partition(QUESTION)[0]
    assert (site / "a.conf").read_text() == "listen 80\nroot /srv/www\n"
    assert (site / "current").read_bytes() == b"caf\xe9\r\nreturn 200\r\n"
    modes = [(site / p).stat().st_mode & 0o777 for p in ("x.service.d/deep/override.conf", "old")]
    assert modes == [0o640, 0o750] and not any((site / "old").iterdir())
    assert cli("diff").until("+listen 80").status() == 0
    assert answered(cli("undo", size=TALL)) == 0
    assert state(site) == before
    assert cli("undo").status() != 0


@pytest.mark.parametrize("failing", ["step", "check", "reload"])
def test_a_failure_takes_back_all_the_steps(zino, plan, site, failing):
    (site / "b.conf").chmod(0o644)
    before, fails = state(site), "echo no such luck; false"
    last = [step("run", command=fails, undo=f"touch {site}/harm")] * (failing == "step")
    more = {} if last else {failing: fails}
    assert answered(plan(every_kind(site) + last, **more)) == 0
    assert state(site) == before
    told = zino.model.last_result
    assert told.startswith("Not applied") and failing in told and "no such luck" in told


def test_a_no_changes_nothing(plan, site):
    before = state(site)
    assert answered(plan(every_kind(site)), "n\n") == 0 and state(site) == before


@pytest.mark.parametrize(
    ("wrong", "told"),
    [
        (lambda s: step("edit", s / "a.conf", old="lisen", new="x"), "old is not in the file"),
        (lambda s: step("edit", s / "a.conf", old="80 root", new="x"), "spaces or line ends"),
        (lambda s: step("edit", s / "none", old="a", new="b"), "there is no file"),
        (lambda s: step("remove", s / "none"), "to remove"),
        (lambda s: step("write", s / "old", content=""), "is a folder"),
        (lambda s: step("write", s / "a.conf/x", content=""), "Not a directory"),
        (lambda s: step("chmod", s / "a.conf", owner="nobody-at-all"), "no such user"),
        (lambda s: step("chmod", s / "a.conf", mode="rwx"), "octal"),
        (lambda s: step("link", s / "a.conf", target="b"), "remove it in a step before"),
        (lambda s: os.link(s / "run.sh", "twin") or step("remove", s / "run.sh"), "put it back"),
        (lambda s: step("remove", s.parent), "couldn't put it back"),
        (lambda s: step("write", "relative", content=""), "absolute"),
        (lambda s: step("install", packages=["-oAPT::x=1"]), "a package's name"),
        (lambda s: step("run", command="if then"), "has errors"),
        (lambda s: step("run", command="nft flush ruleset"), "needs `undo`"),
        (lambda s: step("run", command="sudo reboot"), "a reboot"),
    ],
)
def test_what_cannot_work_is_found_before_the_question(zino, plan, site, wrong, told):
    before = state(site)
    screen = plan([every_kind(site)[0], wrong(site)])
    assert screen.status() == 0 and QUESTION not in screen.text
    assert told in zino.model.last_result and state(site) == before


@pytest.mark.parametrize("name", ["b.conf", "x.service.d/deep/override.conf"])
def test_a_file_that_changed_since_the_question_stops_it_all(zino, plan, site, name):
    screen = plan(every_kind(site)).until(QUESTION)
    (site / name).parent.mkdir(parents=True, exist_ok=True)
    (site / name).write_text("retrun, theirs")
    before = state(site)
    screen.type("y\n")
    assert screen.status() == 0 and state(site) == before
    assert f"{name} has changed since the question" in zino.model.last_result


@pytest.mark.parametrize("how", ["Ctrl-C", "hang-up", "kill zino-cli", "kill its helper"])
def test_an_end_in_the_middle_takes_it_back(plan, site, tmp_path, how):
    before = state(site)
    screen = plan([*every_kind(site), step("run", command="touch begun; sleep 600", undo="true")])
    screen.until(QUESTION).type("y\n")
    eventually(lambda: os.path.exists("begun"))
    if how == "Ctrl-C":
        screen.type("\x03")
        assert screen.status() != 0
    elif how == "hang-up":
        screen.close()
    elif how == "kill zino-cli":
        screen.process.kill()
    else:
        os.kill(working_on(tmp_path), signal.SIGKILL)
        assert screen.status() == 0
    eventually(lambda: any(tmp_path.glob("XDG_STATE_HOME/zino/plans/*.reverted")))
    assert state(site) == before


def cut_short(plan, site, tmp_path):
    """As by a power cut: nothing is left to take it back."""
    screen = plan([*every_kind(site), step("run", command="touch begun; sleep 600", undo="true")])
    screen.until(QUESTION).type("y\n")
    eventually(lambda: os.path.exists("begun"))
    screen.process.send_signal(signal.SIGSTOP)
    os.kill(working_on(tmp_path), signal.SIGKILL)
    screen.process.kill()
    screen.close()


@pytest.mark.parametrize("words", [["status"], ["doctor"], ["plans", "recover"], ["undo"]])
def test_a_half_done_plan_is_found_and_taken_back(zino, cli, plan, site, tmp_path, words):
    before = state(site)
    cut_short(plan, site, tmp_path)
    assert "half done" in zino.cli("status").stderr
    checks = json.loads(zino.cli("--json", "doctor").stdout)["checks"]
    assert [each["ok"] for each in checks if each["name"] == "plans"] == [False]
    (site / "a.conf").write_text("mended by hand\n")
    screen = cli(*words, size=TALL)
    answered(screen)
    assert state(site) == before and "half done" not in zino.cli("status").stderr
    (aside,) = tmp_path.glob("XDG_STATE_HOME/zino/plans/set-aside/*/*")
    assert aside.read_text() == "mended by hand\n" and str(aside) in screen.text


def test_a_half_done_plan_can_be_given_up(zino, cli, plan, site, tmp_path):
    cut_short(plan, site, tmp_path)
    (listed,) = json.loads(zino.cli("--json", "plans").stdout)["plans"][-1:]
    assert listed["state"] == "half done"
    assert answered(cli("plans", "drop", listed["plan_id"])) == 0
    assert not zino.cli("status").stderr and "listen" in (site / "a.conf").read_text()


def test_what_stays_is_said_by_the_question_and_by_undo(zino, cli, plan, site, channel):
    screen = plan([every_kind(site)[0], step("run", command="touch for-good")], "-c", channel)
    assert answered(screen) == 0 and "Step 2 stays" in screen.text
    screen = cli("undo", channel)
    assert answered(screen) == 0 and os.path.exists("for-good")
    assert all("`touch for-good` did stays" in part for part in screen.text.split(QUESTION))


def test_undo_of_commands_alone_says_that_they_stay(cli, plan):
    assert answered(plan([step("run", command="touch for-good")])) == 0
    assert cli("undo").until("`touch for-good` did stays").status() != 0


def test_the_model_learns_of_an_undo_once_and_from_any_client(zino, cli, plan, site, channel):
    assert answered(plan(every_kind(site), "-c", channel)) == 0
    zino.op("channel.rename", channel_id=channel, to=f"{channel}-2")
    assert answered(cli("undo", f"{channel}-2", size=TALL)) == 0
    zino.op("turn.run", message="And now?", channel_id=f"{channel}-2")
    zino.cli("-c", f"{channel}-2", "And then?")
    for messages in (request["messages"] for request in zino.model.requests[-2:]):
        assert "".join(map(text_of, messages)).count("'Mend the site' has been taken back") == 1


def test_all_plans_of_a_turn_are_undone_with_one_question(zino, cli, site):
    before, path = state(site), str(site / "a.conf")
    first = call("host_edit", path=path, old="lisen", new="listen")
    zino.model.script(first, call("host_edit", path=path, old="80", new="81"), "Done.")
    screen = cli("Do it.")
    for _ in range(2):
        screen.until(QUESTION).type("y\n")
    assert screen.status() == 0
    assert answered(cli("undo", size=TALL)) == 0 and state(site) == before


def test_undo_loses_nothing_that_came_later(cli, plan, site, tmp_path):
    assert answered(plan(every_kind(site))) == 0
    (site / "old/data").write_text("the service's")
    (site / "x.service.d/theirs.conf").write_text("someone's")
    screen = cli("undo", size=TALL)
    assert answered(screen) == 0 and f"{site}/x.service.d stays" in screen.text
    assert os.listdir(site / "x.service.d") == ["theirs.conf"]
    (aside,) = tmp_path.glob("XDG_STATE_HOME/zino/plans/set-aside/*/*/data")
    assert aside.read_text() == "the service's" and (site / "old/deep/data").exists()


def test_an_undo_that_fails_says_so_and_can_be_tried_again(cli, plan, site):
    steps = [every_kind(site)[0], step("run", command="true", undo="rm needed")]
    assert answered(plan(steps)) == 0
    screen = cli("undo")
    assert answered(screen) == 1 and "undid" not in screen.text and "NOT" in screen.text
    assert "lisen" in (site / "a.conf").read_text()
    Path("needed").touch()
    assert answered(cli("plans", "recover")) == 0 and not os.path.exists("needed")


def test_an_edit_by_someone_else_meanwhile_is_set_aside(zino, plan, site, tmp_path):
    assert answered(plan(every_kind(site)[:1], check=f"echo theirs >>{site}/a.conf; false")) == 0
    (aside,) = tmp_path.glob("XDG_STATE_HOME/zino/plans/set-aside/*/*")
    assert "theirs" in aside.read_text() and str(aside) in zino.model.last_result


def test_an_undo_never_runs_in_another_folder(cli, plan, site, tmp_path):
    os.chdir(site)
    assert answered(plan([step("run", command="mkdir out", undo="rm -r out")])) == 0
    os.chdir(tmp_path)
    site.rename("moved")
    os.mkdir("out")
    assert answered(cli("undo")) == 1 and os.path.isdir("out")


def test_an_undo_can_ask_at_the_terminal(cli, plan):
    assert answered(plan([step("run", command="true", undo="read -p $((6 * 7))? a")])) == 0
    screen = cli("undo")
    screen.until(QUESTION).type("y\n")
    screen.until("42?").type("yes\n")
    assert screen.status() == 0


def test_steps_may_build_on_a_command_or_change_nothing(zino, plan, site):
    site.chmod(0o2775)
    steps = [step("run", command=f"echo old >>{site}/a.conf", undo="true")]
    steps += [step("edit", site / "a.conf", old="old", new="new")]
    steps += [step("write", site / "run.sh", content="true\n"), step("mkdir", site / "a/b")]
    assert answered(plan(steps)) == 0 and (site / "a.conf").read_text().endswith("new\n")
    assert (site / "a/b").stat().st_mode & stat.S_ISGID


def test_a_new_secret_file_is_its_owners_alone(plan, site):
    assert answered(plan([step("write", site / "app.env", content="PORT=1\n")])) == 0
    assert (site / "app.env").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    "rule",
    ["tool: host_run", "tool: host_edit", "tool: host_plan", "path: {site}/old/deep/data"],
)
def test_a_rule_against_a_part_denies_the_plan(zino, plan, site, tmp_path, rule):
    (policy := tmp_path / "XDG_CONFIG_HOME/zino/policy.yaml").parent.mkdir(parents=True)
    policy.write_text(f"rules: [{{action: deny, {rule.format(site=site)}}}]")
    screen = plan(every_kind(site))
    assert screen.status() == 0 and QUESTION not in screen.text
    assert "Denied" in zino.model.last_result
