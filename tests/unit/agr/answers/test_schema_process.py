import pytest

from zino_agr.answers.schema_process import verdict


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ('{"a": 1}', {"a": 1}),
        ('Sure: {"a": [1]}. Anything else?', {"a": [1]}),
        ('Not {this}, but:\n```json\n{"a": 1}\n```\n', {"a": 1}),
        ('"a {b}"', "a {b}"),
        ("null", None),
    ],
)
def test_json_is_found_however_the_model_wrapped_it(text, value):
    assert verdict({}, text) == {"value": value}


@pytest.mark.parametrize(
    "text", ["", "NaN", "1e999", str(2**63), '"\\ud800"', "[" * 60 + "]" * 60, "[" * 100_000]
)
def test_what_a_socket_could_not_carry_is_no_answer(text):
    assert verdict({}, text)["problem"].startswith("it is not JSON")
