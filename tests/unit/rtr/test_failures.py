import json
from typing import get_args

import pytest
from anthropic.types import StopReason
from google.genai.types import FinishReason

from zino_rtr import failures
from zino_rtr.failures import Failure, judge_finish

GEMINI = "The input token count (9999) exceeds the maximum number of tokens allowed (4096)."

GEMINI_REASONS = [reason.value for reason in FinishReason]
COMPATIBLE = ["function_call_filter: MALFORMED_FUNCTION_CALL", "content_filter: PROHIBITED_CONTENT"]
WHOLE = {"STOP", "end_turn", "stop_sequence"}
CUT_SHORT = {"MAX_TOKENS", "max_tokens", "model_context_window_exceeded"}


@pytest.mark.parametrize(
    ("error", "window"),
    [
        ({"message": "Too long.", "code": "context_length_exceeded"}, None),
        ({"message": "prompt is too long: 9999 tokens > 4096 maximum"}, 4096),
        ({"message": "This model's maximum context length is 4096 tokens."}, 4096),
        ({"message": "Too long.", "type": "exceed_context_size_error", "n_ctx": 4096}, 4096),
        ({"message": GEMINI}, 4096),
    ],
    ids=["openai", "anthropic", "vllm", "llama.cpp", "gemini"],
)
def test_overflow_is_recognised_with_the_window_that_it_tells(error, window):
    failure = failures.from_response(400, {}, json.dumps({"error": error}))
    assert (failure.kind, failure.window) == ("overflow", window)


@pytest.mark.parametrize(
    ("status", "body", "kind"),
    [
        (429, "input token count per minute exceeded", "busy"),
        (529, "Overloaded", "busy"),
        (407, "Proxy Authentication Required", "denied"),
        (400, "You have reached your specified API usage limits.", "denied"),
        (422, "No.", "refused"),
    ],
)
def test_only_what_may_pass_counts_as_busy(status, body, kind):
    assert failures.from_response(status, {}, body).kind == kind


@pytest.mark.parametrize(
    ("headers", "delay"),
    [
        ({"retry-after-ms": "1500", "retry-after": "2"}, 1.5),
        ({"retry-after": "2"}, 2),
        ({"retry-after": "Thu, 01 Jan 1970 00:01:40 GMT"}, 60),
        ({"retry-after": "inf"}, 86_400),
        ({"retry-after": "soon"}, None),
    ],
)
def test_the_servers_delay_is_read(monkeypatch, headers, delay):
    monkeypatch.setattr(failures.time, "time", lambda: 40)
    assert failures.from_response(429, headers, "").delay == delay


def test_geminis_delay_and_words_are_found_in_its_list():
    body = json.dumps([{"error": {"message": "Quota.", "details": [{"retryDelay": "7.5s"}]}}])
    failure = failures.from_response(429, {}, body)
    assert (failure.message, failure.delay) == ("answered HTTP 429: Quota.", 7.5)


def outcome(reason, said_anything):
    try:
        return judge_finish(reason, said_anything=said_anything)
    except Failure as failure:
        return failure.kind


@pytest.mark.parametrize(
    "reason", [*GEMINI_REASONS, *get_args(StopReason), *COMPATIBLE, "odd", None]
)
def test_an_empty_reply_is_an_answer_only_if_the_provider_says_that_it_is_whole(reason):
    expected = (
        ["stop"]
        if reason in WHOLE
        else ["length"]
        if reason in CUT_SHORT
        else ["broken", "refused"]
    )
    assert outcome(reason, False) in expected


@pytest.mark.parametrize(
    ("reason", "expected"),
    [
        (COMPATIBLE[0], "broken"),
        (COMPATIBLE[1], "refused"),
        ("content_filter: OTHER", "refused"),
        ("UNEXPECTED_TOOL_CALL", "broken"),
        ("RECITATION", "refused"),
        ("pause_turn", "broken"),
        ("tool_calls", "stop"),
        ("eos_token", "stop"),
        ("model_length", "length"),
    ],
)
def test_a_reply_with_text_fails_for_a_reason_that_tells_of_a_fault(reason, expected):
    assert outcome(reason, True) == expected
