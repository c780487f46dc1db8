"""zino_sdk's Agent and Client against a real daemon."""

import asyncio
import signal
import subprocess
import sys
import threading
from dataclasses import dataclass

import pytest

from support.model import Model, Refuse, Say, Think, call, text_of
from support.zino import PATIENCE, Zino, eventually
from zino_sdk import (
    Agent,
    BadRequest,
    Client,
    Decision,
    ModelError,
    SchemaError,
    Stopped,
    TimedOut,
    Unavailable,
    tool,
)


@pytest.fixture(scope="module")
def _asking():
    zino = Zino(Model(), policy={"rules": [{"action": "ask", "tool": "launch"}]})
    with zino.running():
        yield zino


@pytest.fixture
def zino(_asking, monkeypatch):
    _asking.model.reset()
    monkeypatch.setenv("ZINO_SOCKET", str(_asking.socket))
    return _asking


@pytest.fixture
def stuck(zino):
    """The model's next reply never ends."""
    release = threading.Event()
    zino.model.script(Say(["Once upon ", release, "a time."]))
    yield
    release.set()


def running(zino):
    return zino.op("turn.list")["turns"]


@tool(description="Add two numbers.")
def add(a: int, b: int = 1) -> int:
    return a + b


@tool
def launch() -> str:
    return "launched"


def test_a_full_result_and_hooks_of_both_kinds_tell_the_turn_in_order(zino):
    seen = []

    async def later(*what):
        await asyncio.sleep(0)
        seen.append(what)

    def now(*what):
        seen.append(what)

    zino.model.script(Say([Think("Hm."), "I'll add.\n", call("add", a="2", b=3)]), "Five.")
    agent = Agent(tools=[add], on_thought=later, on_action=now, on_observation=later, on_final=now)
    result = agent.run_full("2+3?")
    assert seen == [("Hm.",), ("I'll add.",), ("add", {"a": 2, "b": 3}), ("add", "5"), ("Five.",)]
    assert (result.answer, result.stop_reason, result.iterations) == ("Five.", "answer", 2)
    assert result.thoughts == ["Hm.", "I'll add."] and result.usage.output_tokens > 0
    assert [(use.name, use.output, use.ok) for use in result.tool_calls] == [("add", "5", True)]
    assert "Add two numbers." in text_of(zino.model.messages[0])


def test_bad_arguments_exceptions_and_huge_results_all_reach_the_model(zino):
    async def fail():
        raise KeyError("nuts")

    def flood():
        return "head" + "x" * 20_000_000 + "tail"

    zino.model.script(call("add", a="two"), call("fail"), call("flood"), "Oh.")
    bad, failed, huge = Agent(tools=[add, fail, flood]).run_full("Go.").tool_calls
    assert not bad.ok and "a: must be a whole number" in bad.output
    assert (failed.ok, failed.output) == (False, "KeyError: 'nuts'")
    assert zino.model.last_result.startswith("head") and huge.output.endswith("tail")


def test_tools_that_only_read_run_side_by_side(zino):
    both = threading.Barrier(2, timeout=PATIENCE)

    @tool(read_only=True)
    def meet(who: str):
        return both.wait()

    zino.model.script(call("meet", who="a") + call("meet", who="b"), "Met.")
    assert {use.output for use in Agent(tools=[meet]).run_full("Go.").tool_calls} == {"0", "1"}


def test_the_settings_reach_the_model_and_history_makes_a_channel(zino):
    agent = Agent(system_prompt="Be a pirate.", history="buffer", builtin_tools=[], temperature=0)
    agent.run("I am Ann.")
    assert agent.run_full("Who am I?").stored
    system, *rest = map(text_of, zino.model.messages)
    assert "Be a pirate." in system and '"bash"' not in system and "I am Ann." in rest[0]
    assert zino.model.requests[-1]["temperature"] == 0


def test_lent_tools_stay_when_zinos_own_are_left_out(zino):
    zino.model.script(call("add", a=1), "Two.")
    assert Agent(tools=[add], builtin_tools=[]).run_full("Go.").tool_calls[0].output == "2"


def test_blocking_calls_work_in_a_running_loop_and_in_a_tool(zino):
    async def consult():
        return Agent().run("Inner.")

    async def main():
        return Agent(tools=[consult]).run_full("Outer.")

    zino.model.script(call("consult"), "Inner answer.", "Outer answer.")
    result = asyncio.run(main())
    assert (result.tool_calls[0].output, result.answer) == ("Inner answer.", "Outer answer.")


def test_a_request_id_runs_once(zino, channel):
    zino.model.script("[1]", "[2]")
    assert [Agent().run("Go.", schema=list[int], request_id=channel) for _ in "ab"] == [[1], [1]]


def test_an_answer_fits_its_schema_or_fails(zino):
    @dataclass
    class Count:
        n: int

    zino.model.script('{"n": "many"}', '{"n": 3}', "[]")
    assert Agent().run("Count.", schema=Count) == Count(3)
    assert Agent().run("Count.", schema={"type": "array"}) == []
    with pytest.raises(SchemaError):
        Agent().run("Count.", schema=Count)


def test_errors_have_a_class_and_the_daemons_code(zino, tmp_path):
    zino.model.script(Refuse(401, {"error": {"message": "bad key"}}))
    for kind, code, attempt in [
        (ModelError, "model_error", lambda: Agent().run("Hi.")),
        (BadRequest, "bad_request", lambda: Agent().run(" ")),
        (BadRequest, "bad_request", lambda: Agent().run({"a set"})),
        (BadRequest, "too_large", lambda: Agent().run("x" * 17_000_000)),
        (BadRequest, "bad_request", lambda: Agent().run("Hi.", schema={"enum": [0] * 300_000})),
        (Unavailable, "daemon_unreachable", lambda: Agent(socket=tmp_path / "no").run("Hi.")),
    ]:
        with pytest.raises(kind) as caught:
            attempt()
        assert caught.value.code == code
    with pytest.raises(TypeError, match="takes no 'chanel'"):
        Agent().run("Hi.", chanel="a")


def test_a_limit_raises_from_run_with_the_result(zino):
    zino.model.default = call("add", a=1)
    with pytest.raises(Stopped) as caught:
        Agent(tools=[add], max_iterations=1).run("Go.")
    assert (caught.value.code, caught.value.result.iterations) == ("max_iterations", 1)


async def allow_later(approval):
    return Decision(approval.tool == "launch")


@pytest.mark.parametrize(
    ("approver", "allowed"),
    [(None, False), (lambda _: False, False), (lambda _: True, True), (allow_later, True)],
)
def test_the_callback_decides_what_the_policy_asks(zino, approver, allowed):
    zino.model.script(call("launch"), "Done.")
    result = Agent(tools=[launch], on_approval=approver).run_full("Go.")
    assert (zino.model.last_result == "launched") is allowed
    assert bool(result.denied) is not allowed


def test_text_is_no_approval(zino):
    zino.model.script(call("launch"))
    with pytest.raises(TypeError, match="not 'no'"):
        Agent(tools=[launch], on_approval=lambda _: "no").run("Go.")
    assert len(zino.model.requests) == 1 and not running(zino)


def test_a_hook_that_fails_cancels_the_turn(zino, channel):
    async def forever():
        await asyncio.Event().wait()

    zino.model.script(call("forever"))
    with pytest.raises(ZeroDivisionError):
        Agent(tools=[forever], channel=channel, on_action=lambda *_: 1 / 0).run("Go.")
    assert not running(zino)


def test_cancel_from_a_tool_ends_the_turn_though_the_tool_hangs(zino):
    release = threading.Event()

    def hang():
        agent.cancel()
        release.wait()

    zino.model.script(call("hang"))
    agent = Agent(tools=[hang])
    assert agent.run_full("Go.").stop_reason == "cancelled"
    release.set()


def test_cancelling_the_task_cancels_the_turn_and_its_async_tool(zino, channel):
    async def main():
        began, ended = asyncio.Event(), asyncio.Event()

        async def forever():
            began.set()
            try:
                await asyncio.Event().wait()
            finally:
                ended.set()

        task = asyncio.create_task(Agent(tools=[forever], channel=channel).arun("Go."))
        await began.wait()
        task.cancel()
        await asyncio.wait([task])
        assert task.cancelled() and ended.is_set() and len(asyncio.all_tasks()) == 1

    zino.model.script(call("forever"))
    asyncio.run(main())
    assert not running(zino)


def test_a_stream_is_live_and_leaving_it_cancels_the_turn(zino, stuck, channel):
    for event in Agent(channel=channel).stream("Go."):
        if event.type == "chunk":
            assert running(zino)
            break
    assert not running(zino)


def test_a_timeout_cancels_the_turn(zino, stuck, channel):
    with pytest.raises(TimedOut):
        Agent(channel=channel).run("Go.", timeout=0.2)
    eventually(lambda: not running(zino))


def test_ctrl_c_cancels_the_turn(zino, stuck, channel):
    code = f"import zino_sdk; zino_sdk.Agent(channel={channel!r}).run('Go.')"
    with subprocess.Popen([sys.executable, "-c", code], stderr=subprocess.PIPE) as program:
        eventually(lambda: zino.model.requests)
        program.send_signal(signal.SIGINT)
        assert program.stderr.read().endswith(b"KeyboardInterrupt\n")
    eventually(lambda: not running(zino))


def test_a_program_can_end_with_a_stream_open(zino, stuck):
    code = "import zino_sdk; events = zino_sdk.Agent().stream('Go.'); next(events)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, timeout=PATIENCE)
    assert (done.returncode, done.stderr) == (0, b"")
    eventually(lambda: not running(zino))


def test_a_client_carries_many_requests_and_a_large_file(zino, channel):
    async def main():
        async with Client() as client:
            with client.open("file.put", channel_id=channel, path="big") as request:
                await request.upload(bytes(3_000_000))
                status, put = await asyncio.gather(client.call("status"), request.result())
            assert (status["pid"], put["size"]) == (zino.process.pid, 3_000_000)
            with pytest.raises(BadRequest, match="did you mean 'status'"):
                await client.call("statsu")
        with pytest.raises(Unavailable, match="closed"):
            await client.call("status")

    asyncio.run(main())


@pytest.mark.parametrize("timeout", [-1, 0, "3", float("nan")])
def test_a_timeout_that_is_no_time_is_refused(zino, timeout):
    with pytest.raises(BadRequest, match="timeout: must be a number of seconds"):
        Agent(socket=zino.socket).run("Hi.", timeout=timeout)
    assert zino.model.requests == []


@pytest.mark.parametrize(
    ("name", "value"), [("on_final", "print"), ("on_approval", True), ("tools", print)]
)
def test_an_argument_of_the_wrong_kind_is_named_before_any_turn(name, value):
    with pytest.raises(TypeError, match=f"{name} takes a"):
        Agent(**{name: value})
