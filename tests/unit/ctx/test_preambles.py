import asyncio

import pytest

from zino_common.prompt.parts import Shortcut
from zino_common.prompt.record import Turn
from zino_ctx import intent
from zino_ctx.preambles import Preambles


@pytest.mark.parametrize(
    ("message", "guessed"),
    [
        ("Call the tool get_test_code, and then tell me the code that it gives.", False),
        ("Run get_test_code.py and tell me what it prints.", True),
        ("Run the tests in my_tests and tell me the result.", True),
    ],
)
def test_no_guess_overrules_a_request_that_names_a_tool(message, guessed):
    asyncio.run(intent.prepare())
    preambles = Preambles([Shortcut("get_test_code", "", {}, "get_test_code")], lambda *_, **__: "")
    preambles.add(Turn("1", 0, message))
    assert (preambles.intent is not None) == guessed
