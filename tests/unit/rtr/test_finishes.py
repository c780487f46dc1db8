from typing import get_args

import pytest
from anthropic.types import StopReason
from google.genai.types import FinishReason

from zino_rtr.failures import Failure
from zino_rtr.finishes import judge

GEMINI = [reason.value for reason in FinishReason]
COMPATIBLE = ["function_call_filter: MALFORMED_FUNCTION_CALL", "content_filter: PROHIBITED_CONTENT"]
WHOLE = {"STOP", "end_turn", "stop_sequence"}
CUT_SHORT = {"MAX_TOKENS", "max_tokens", "model_context_window_exceeded"}


def outcome(reason, said_anything):
    try:
        return judge(reason, said_anything=said_anything)
    except Failure as failure:
        return failure.kind


@pytest.mark.parametrize("reason", [*GEMINI, *get_args(StopReason), *COMPATIBLE, "odd", None])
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
