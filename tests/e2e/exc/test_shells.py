"""Named shells."""

import uuid

from e2e.exc.test_sandbox import running
from support.model import call
from support.zino import eventually


def shell(action, **arguments):
    return call("shell", action=action, **arguments)


def test_a_shell_lasts_between_turns_and_belongs_to_its_channel(zino, channel):
    def run(action, **arguments):
        return zino.run_tool(shell(action, name="s", **arguments), channel_id=channel)

    script = 'test -t 0 && read -r name && echo "hello $name"; exit 3'
    assert run("start", command=script, seconds=0) == "[s: running]"
    assert "still running" in run("start")
    assert run("list").startswith("s: running")
    assert "no shell named" in zino.run_tool(shell("poll", name="s"), channel_id=channel + "2")
    assert run("type", text="you", seconds=30) == "you\nhello you\n[s: exit status 3]"
    assert run("list") == "[no shells]"


def test_a_command_without_an_action_is_started_as_a_small_model_expects(zino, channel):
    told = zino.run_tool(call("shell", command="echo hi", seconds=30), channel_id=channel)
    assert told == "hi\n[main: exit status 0]"


def test_control_c_interrupts_and_stop_ends_all(zino, channel):
    def run(action, **arguments):
        return zino.run_tool(shell(action, **arguments), channel_id=channel)

    name = uuid.uuid4().hex
    run("start", seconds=0)
    run("type", text=f"(exec -a bg{name} sleep 99) & (exec -a {name} sleep 99)", seconds=0)
    eventually(lambda: running(name) and running(f"bg{name}"))
    run("type", text="^C", seconds=0)
    eventually(lambda: not running(name))
    assert run("stop").endswith("[main: stopped]")
    assert not running(f"bg{name}")


def test_a_shells_command_is_validated(zino):
    assert zino.run_tool(shell("start", command="if true; then")).startswith("Not run")


def test_a_shell_ends_with_a_sessionless_turn(zino):
    name = uuid.uuid4().hex
    told = zino.run_tool(shell("start", command=f"echo up; exec -a {name} sleep 99"))
    assert told.endswith("[main: running]")
    eventually(lambda: not running(name))


def test_a_shell_ends_with_the_cancelled_call_that_started_it(zino, channel):
    name = uuid.uuid4().hex
    zino.model.script(shell("start", command=f"exec -a {name} sleep 99", seconds=99))
    with zino.connect() as client:
        client.send(message="Go.", channel_id=channel)
        eventually(lambda: running(name))
        zino.op("turn.cancel", channel_id=channel)
    eventually(lambda: not running(name))


def test_a_channel_has_only_so_many_shells(zino):
    starts = "".join(shell("start", name=f"s{n}", seconds=0) for n in range(9))
    assert "at most 8 shells" in zino.run_tool(starts)
