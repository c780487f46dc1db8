"""A turn outlives a failing provider."""

import json
import threading
import time

import pytest

from support.conversation import is_utility
from support.model import HangUp, Say, Think, bash, text_of
from support.network import dead_url
from support.routes import native_bash, refusal, shown
from support.zino import eventually


@pytest.fixture
def silence():
    """Holds a stream up until the test is over."""
    over = threading.Event()
    yield over
    over.set()


def test_a_busy_server_is_tried_again_as_often_as_configured(routes):
    model = routes.add(retries=1)
    model.script(refusal("Busy.", 503), "Now.", refusal("Busy.", 429), refusal("Still.", 529))
    assert routes.answer() == "Now."
    assert "HTTP 529: Still." in routes.ask()["message"]
    assert len(model.requests) == 4


def test_a_long_delay_is_spent_on_the_fallback(routes):
    routes.add("backup").default = "Backup."
    model = routes.add(fallback=["backup"], retries=5)
    model.script(refusal("Slow down.", 429, retry_after=3600))
    assert routes.answer() == routes.answer() == "Backup."
    assert len(model.requests) == 1
    status = routes.status()
    assert (status["health"], round(status["skipped_for_seconds"] / 3600)) == ("failing", 1)


def test_a_route_is_used_again_once_it_has_rested(routes):
    routes.add("backup").default = "Backup."
    routes.add(fallback=["backup"]).script(refusal("Slow down.", 429, retry_after_ms=50))
    assert routes.answer() == "Backup."
    eventually(lambda: routes.status()["skipped_for_seconds"] == 0)
    eventually(lambda: routes.answer() == "OK.")
    assert (routes.status()["health"], routes.status()["problem"]) == ("ok", None)


def test_a_resting_route_is_still_tried_when_there_is_no_other(routes):
    routes.add().script(refusal("Down.", 500))
    assert routes.ask()["code"] == "model_error"
    assert routes.answer() == "OK."


def test_a_chain_that_fails_names_each_failure(routes):
    routes.add("third").script(refusal("Third is down.", 500))
    routes.add("second", fallback=["third", "default"]).script(refusal("Second is down.", 500))
    with dead_url() as url:
        routes.add(base_url=url, fallback=["second"])
        error = routes.ask()
    assert error["code"] == "model_unreachable"
    assert all(said in error["message"] for said in (url, "Second is down", "Third is down"))


@pytest.mark.parametrize(
    ("first", "second"),
    [("openai", "anthropic"), ("anthropic", "openai"), ("anthropic", "gemini")],
)
def test_a_fallback_takes_over_in_mid_turn_in_its_own_format(routes, first, second):
    backup = routes.add("backup", provider=second)
    model = routes.add(provider=first, fallback=["backup"])
    call = (bash if first == "openai" else native_bash)("expr 4000 + 321")
    model.script(Say([Think("Hmm.", "sealed"), call]), refusal("Overloaded", 529))
    done = routes.ask()
    assert (done["full_text"], done["tool_calls"]) == ("OK.", 1)
    [request] = backup.requests
    assert "4321" in text_of(request["messages"][-1])
    assert ("tools" in request) == (second != "openai")
    assert '"sealed"' not in json.dumps(request)


@pytest.mark.parametrize(
    "no",
    [
        refusal("Incorrect API key provided: sk-hu****hush", 401),
        refusal("API key not valid: sk-hush-hush", 400),
        refusal("insufficient_quota for sk-hush-hush", 429),
        refusal("Your credit balance is too low, sk-hush-hush", 400),
    ],
)
def test_a_bad_key_or_account_is_neither_retried_nor_shown(routes, no):
    routes.add("backup")
    model = routes.add(api_key="sk-hush-hush", retries=3, fallback=["backup"])
    model.default = no
    assert routes.answer() == "OK."
    assert len(model.requests) == 1
    assert "[key]" in routes.status()["problem"]
    assert "hush" not in json.dumps(routes.status()) + routes.zino.log


def test_a_connection_that_closed_while_idle_costs_no_retry(routes):
    routes.add(retries=0).script("One.", HangUp(), "Two.")
    assert [routes.answer(), routes.answer()] == ["One.", "Two."]


def test_connecting_has_a_timeout(routes):
    with dead_url(silent=True) as url:
        routes.add(base_url=url, timeouts={"connect": 0.05})
        assert "no connection in time" in routes.ask()["message"]


def test_the_first_token_has_a_timeout_that_keep_alives_do_not_meet(routes, silence):
    model = routes.add(timeouts={"first_token": 0.2, "stall": 0.01})
    model.script(Say([{"role": "assistant", "content": ""}, b": wait\n\n", silence]))
    assert "no token in 0.2 seconds" in routes.ask()["message"]


@pytest.mark.parametrize("beginning", ["Well", native_bash("true")])
def test_a_stream_that_stalls_has_a_timeout(routes, silence, beginning):
    routes.add(timeouts={"stall": 0.1}).script(Say([beginning, silence]))
    assert "stalled for 0.1 seconds" in routes.ask()["message"]


def test_empty_chunks_do_not_hide_a_stall(routes):
    def pieces():
        yield "Well"
        for _ in range(1000):
            time.sleep(0.01)
            yield {"content": ""}

    routes.add(timeouts={"stall": 0.2}).script(Say(pieces()))
    assert "stalled" in routes.ask()["message"]


def test_a_retry_that_says_the_same_shows_it_once(routes):
    routes.add(retries=1).script(Say(["One, two, th"], None), "One, two, three.")
    events = routes.zino.events("Count.")
    assert shown(events) == events[-1]["full_text"] == "One, two, three."


@pytest.mark.parametrize("again", ["One.\nThree.", "On", "Other."])
def test_a_fallback_that_says_something_else_retracts_what_was_shown(routes, again):
    routes.add("backup").default = again
    routes.add(fallback=["backup"]).script(Say(["One.\nTwo"], None))
    events = routes.events()
    assert shown(events) == events[-1]["full_text"] == again
    assert events[-1]["usage"]["estimated"]  # The broken reply is billed too.


def test_on_overflow_the_history_shrinks(routes, channel):
    model = routes.add()
    for number in range(4):
        routes.answer(f"Message {number}. " + "word " * 600, channel_id=channel)
    model.script(refusal("This model's maximum context length is 4096 tokens."))
    assert routes.answer("The newest.", channel_id=channel) == "OK."
    *_, refused, accepted = (json.dumps(b) for b in model.requests if not is_utility(b))
    assert "Message 0" in refused
    assert "Message 0. word" not in accepted
    assert "The newest." in accepted
    assert (routes.status()["context_tokens"], routes.status()["health"]) == (4096, "ok")


def test_on_overflow_in_mid_turn_the_output_shrinks_and_no_tool_runs_again(routes):
    model = routes.add()
    model.script(bash("seq 4000"), refusal("context_length_exceeded"), "Done.")
    done = routes.ask()
    assert (done["full_text"], done["tool_calls"]) == ("Done.", 1)
    refused, accepted = (text_of(body["messages"][-1]) for body in model.requests[1:])
    assert len(accepted) < len(refused)


def test_a_message_that_can_never_fit_is_an_error(routes):
    routes.add().default = refusal("context_length_exceeded")
    assert routes.ask()["code"] == "context_overflow"
