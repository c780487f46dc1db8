import random

import msgpack
import pytest

from zino_common.errors import ZinoError
from zino_common.wire.framing import MAX_DEPTH, MAX_FRAME, MAX_VALUES, Decoder, Framing, encode

every_framing = pytest.mark.parametrize("framing", Framing)


def any_value(rng, depth=0):
    text = "".join(rng.choices('a{}[]",\\\n\r\0é😀\u2028', k=rng.randrange(12)))
    if depth > 3 or rng.random() < 0.5:
        return rng.choice([text, rng.randrange(-(2**62), 2**62), rng.random(), True, None])
    items = [any_value(rng, depth + 1) for _ in range(rng.randrange(4))]
    return rng.choice([items, {f"{text}{n}": item for n, item in enumerate(items)}])


def decoded(data, rng=None):
    """Messages and error texts, from the whole input or from random pieces of it."""
    decoder, found, start = Decoder(), [], 0
    try:
        while start < len(data):
            end = start + rng.choice([1, 2, 3, 5, 90]) if rng else len(data)
            for item in decoder.feed(data[start:end]):
                found.append(item)
            start = end
        found.extend(decoder.finish())
    except ZinoError as error:
        found.append(error)
    return [item.message if isinstance(item, ZinoError) else item for item in found]


@every_framing
def test_messages_survive_any_chunking(framing):
    for rng in map(random.Random, range(200)):
        messages = [{"value": any_value(rng)} for _ in range(4)]
        assert decoded(b"".join(encode(m, framing) for m in messages), rng) == messages


@every_framing
def test_damaged_input_reads_the_same_at_any_chunking(framing):
    for rng in map(random.Random, range(500)):
        data = bytearray(b"".join(encode({"value": any_value(rng)}, framing) for _ in range(3)))
        for _ in range(3):
            data[rng.randrange(len(data))] = rng.randrange(256)
        assert repr(decoded(data, rng)) == repr(decoded(data))


@every_framing
def test_depth_is_limited_and_the_next_frame_is_still_read(framing):
    deepest = {}
    for _ in range(MAX_DEPTH - 1):
        deepest = {"a": deepest}
    error, message = decoded(encode({"a": deepest}, framing) + encode(deepest, framing))
    assert "nested" in error
    assert message == deepest


@every_framing
def test_values_are_counted_but_commas_in_text_are_not(framing):
    assert "values" in decoded(encode({"a": [[0] * 1000] * 251}, framing))[0]
    text = {"a": "," * (MAX_VALUES + 1)}
    assert decoded(encode(text, framing)) == [text]


def test_an_oversized_frame_is_refused_by_its_header_alone():
    assert list(Decoder().feed((MAX_FRAME - 1).to_bytes(4, "big"))) == []
    with pytest.raises(ZinoError, match="16 MiB"):
        list(Decoder().feed(MAX_FRAME.to_bytes(4, "big")))


def test_lines_may_be_blank_end_in_crlf_or_lack_the_last_newline():
    assert decoded(b'{"a": 1}\r\n\r\n{"a": 2}') == [{"a": 1}, {"a": 2}]


def test_text_that_is_not_unicode_is_replaced():
    assert decoded(b'{"a": "\xff\\ud800"}') == [{"a": "\ufffd\ufffd"}]


def test_broken_msgpack_is_given_a_reason():
    assert decoded(b"\0\0\0\1\xc1")[0].endswith("starts no value")


@pytest.mark.parametrize("number", [2**64, -(2**63) - 1, 10**400])
def test_a_number_that_msgpack_could_not_carry_on_is_refused(number):
    fitting = {"a": [2**64 - 1, -(2**63), 1e308]}
    error, message = decoded(b"".join(encode(m, Framing.LINES) for m in ({"a": [number]}, fitting)))
    assert "64 bits" in error and message == fitting


@pytest.mark.parametrize("value", [b"", {b"key": 1}, msgpack.ExtType(1, b""), msgpack.Timestamp(1)])
def test_a_value_that_json_could_not_carry_on_is_refused(value):
    (error,) = decoded(encode({"a": [value]}, Framing.MSGPACK))
    assert "bin or ext" in error
