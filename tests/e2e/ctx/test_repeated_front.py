"""A server reads again all that follows the first change to a request."""

import pytest

from support import conversation

LOCAL = {"provider": "llama.cpp", "tool_mode": "inline"}


@pytest.mark.parametrize(
    ("window", "turns", "length", "least"), [(8192, 90, 1, 0.85), (32768, 100, 3, 0.9)]
)
def test_most_of_a_request_repeats_the_one_before(make_zino, window, turns, length, least):
    zino = make_zino(model_settings=LOCAL | {"context_tokens": window}).start()
    requests = conversation.hold(zino, turns, length=length)
    assert sum("[Recalled" in str(body["messages"][-1]) for body in requests) > turns / 8
    repeated = conversation.repeated(requests)
    assert min(repeated.mean, repeated.by_bytes) >= least, repeated
