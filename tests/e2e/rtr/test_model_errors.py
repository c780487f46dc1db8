"""A model that fails gives a message that helps, and that holds no secret."""

import pytest

from support.model import Refuse, Say, bash
from support.network import dead_url


def test_an_unreachable_model_is_named_by_its_url_without_its_password(routes):
    with dead_url() as url:
        routes.add(base_url=url.replace("//", "//me:hunter2@"))
        error = routes.ask()
    assert error["code"] == "model_unreachable"
    assert url in error["message"]
    assert "hunter2" not in error["message"] + routes.zino.log


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        (Refuse(404, {"error": {"message": "no such model"}}), "HTTP 404: no such model"),
        (Say([bash("true").removesuffix("</tool_call>")], None), "before the reply was complete"),
        (Say(["Hi", b'data: {"error": "overloaded"}\n\n']), "overloaded"),
        (Say([b'data: {"choices": {"a": 1}}\n\n']), "unreadable event"),
    ],
)
def test_a_failed_reply_is_an_error_and_runs_nothing(routes, reply, said):
    routes.add().script(reply)
    events = routes.events()
    assert events[-1]["code"] == "model_error"
    assert said in events[-1]["message"]
    assert "tool_start" not in [event["type"] for event in events]


def test_a_stream_with_no_finish_reason_is_incomplete_even_if_it_says_done(routes):
    routes.add().script(Say(["Hi.", b"data: [DONE]\n\n"], None))
    assert routes.ask()["code"] == "model_error"


@pytest.mark.parametrize(("key", "code"), [("sk-hush", "model_error"), ("sk-hush\nx", "config")])
def test_the_key_is_never_shown(make_zino, key, code):
    zino = make_zino(model_settings={"api_key": "${KEY}"}, env={"KEY": key}, services=["rtr"])
    zino.model.default = lambda _: Refuse(401, zino.model.headers[-1]["Authorization"])
    error = zino.start().ask("Hello.")
    assert error["code"] == code
    assert ("Bearer [key]" if code == "model_error" else "api_key") in error["message"]
    assert "hush" not in error["message"] + zino.log
