"""What an export for fine-tuning holds back, and what it leaves alone."""

import json
import time

import pytest

from zino_common.prompt.blocks import call_block
from zino_common.prompt.record import Call
from zino_rtr.training.calls import as_written
from zino_rtr.training.masks import masked

TAIL = "Ab3dEf6hIj9kLm2nOp5qRs8tUv1wXy4z"
BEGIN, END = (f"-----{edge} RSA PRIVATE KEY-----" for edge in ("BEGIN", "END"))


@pytest.mark.parametrize(
    "text",
    [
        *(f"Use {start}{TAIL}, please." for start in ("sk-", "sk-ant-api03-", "ghp_", "hf_")),
        "The id is AKIA" + "IOSFODNN7EXAMPLE.",
        f"zino_{'0f' * 32}",
        f"eyJ{TAIL}.eyJ{TAIL}.{TAIL}",
        f"{BEGIN}\n{TAIL}\n{TAIL}\n{END}",
        f"{BEGIN}\n{TAIL}\n{TAIL}\n[cut]",
        f"[cut]\n{TAIL}\n{TAIL}\n{END}",
        f"postgres://me:{TAIL}@db/shop",
        f"export DB_PASSWORD={TAIL}",
        f"My password is {TAIL}.",
        f"mysql -u root -p{TAIL} shop",
        f"alice:$6$salt${TAIL}:19000",
    ],
)
def test_a_secret_is_masked_once(text):
    safe = masked(text)
    assert safe.count("[held back]") == safe.count("back]") == 1
    assert not any(secret in safe for secret in (TAIL, "EXAMPLE", "0f0f"))


@pytest.mark.parametrize(
    "text",
    [
        "The task-list-for-2026-and-beyond is in sk-learn-notes-and-recipes.",
        "The password is wrong, and max_tokens: 5.",
        "curl  -s https://example.org:8080/a?b=c | head",
        '{"name":"login","parameters":{"properties":{"password":{"type":"string"}}}}',
        "[Attached: a.txt]\n\n  indented\r\n",
    ],
)
def test_other_text_is_left_as_it_is(text):
    assert masked(text) == text


def test_a_header_keeps_its_quotes_and_json_stays_json():
    assert masked('curl -H "Authorization: Bearer abc" x') == (
        'curl -H "Authorization: Bearer [held back]" x'
    )
    result = json.dumps({"token": 1234, "inner": json.dumps({"password": "a b"}), "n": 1})
    assert json.loads(masked(result)) == {
        "token": "[held back]",
        "inner": '{"password": "[held back]"}',
        "n": 1,
    }


def test_a_secret_in_any_call_of_a_block_has_all_of_it_written_anew():
    both = [{"name": "a", "arguments": {}}, {"name": "b", "arguments": {"pass": "hunter2"}}]
    first = Call("1", "a", {}, f"<tool_call>{json.dumps(both)}</tool_call>")
    broken = Call("3", "", raw='<tool_call>{"c": "{\\"token\\": \\"hunter2\\"', problem="Cut.")
    steps = as_written([first, Call("2", "b", {"pass": "hunter2"}, ""), broken], [])
    blocks = list(map(call_block, steps))
    assert "hunter2" not in "".join(blocks)
    assert [json.loads(block.splitlines()[1])["name"] for block in blocks[:2]] == ["a", "b"]


@pytest.mark.parametrize("piece", ["A", "sk-", "eyJ-", "QUJD\n", f"{BEGIN}\n", "[", "token is "])
def test_no_text_takes_long(piece):
    began = time.process_time()
    masked(piece * (100_000 // len(piece)))
    assert time.process_time() - began < 5
