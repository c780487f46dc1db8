"""Reading workflow files, and what their steps are asked."""

import pytest

from zino_common import api, files
from zino_common.errors import ZinoError
from zino_common.prompt.record import Usage
from zino_sdk.workflow import definition, reading


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "flow.yaml").write_bytes(text.encode(encoding))
        return reading.read(tmp_path / "flow.yaml")

    return read


def run(workflow, answers, message="", tool_users=()):
    asked = {}

    async def ask(question):
        asked[question.step] = question
        value, calls = answers.get(question.step, question.step), int(question.step in tool_users)
        return api.Answer(str(value), "answer", 1, calls, Usage(), "t", False, value=value)

    result = definition.graph("flow", workflow, ask).run(definition.start(message, outside=False))
    return definition.output(workflow, result), asked


@pytest.mark.parametrize(
    ("second", "problem"),
    [
        ("b: {message: x, next: c}", "3: steps.b.next: no step is named 'c'"),
        ("b: {message: x, next: a}", "1: steps: 'flow' has a cycle: a -> b -> a"),
        ("b: {message: x, retrys: 1}", "did you mean 'retries'"),
        ("b: {message: '{{inptu}}'}", "3: steps.b.message: .* did you mean 'input'"),
        ("b: {message: '{{b}}'}", "doesn't come before"),
        ("b: {message: '{{a.knd}}'}", "did you mean 'kind'"),
        ("b: {message: '{{input.x}}'}", "has no fields"),
        ("b: {message: x, switch: {value: b, cases: {A: [], a: []}}}", "differ by more"),
        ("b: {message: x, schema: {const: 2024-01-01}}", "put it in quotes"),
        ("b: {message: x}\n  input: {message: x}", "'input' can't name a step"),
        ("b: {message: x}\n  no: {message: x}", "can't name a step"),
        ("b: {message: x}\nversion: 2", "4: version"),
    ],
)
def test_a_mistake_is_reported_with_its_line(read, second, problem):
    first = "a: {message: x, next: b, schema: {properties: {kind: {}}}}"
    with pytest.raises(ZinoError, match=problem):
        read(f"steps:\n  {first}\n  {second}")


def test_the_shipped_workflow_is_read_alike_however_it_was_saved(read):
    path = files.shipped() / "workflows/health.yaml"
    for encoding in ("utf-8-sig", "utf-16"):
        assert read(path.read_text().replace("\n", "\r\n"), encoding) == reading.read(path)


@pytest.mark.parametrize(
    ("answer", "output"), [("**Yes.**", "b"), (True, "b"), ("no", "no"), (7, "c"), ("Hm", "c\n\nd")]
)
def test_a_switch_reads_answers_as_models_and_yaml_spell_them(read, answer, output):
    workflow = read("""steps:
      a: {message: x, switch: {value: a, cases: {yes: b, no: [], 7: c}, default: [d, c]}}
      b: {message: x}
      c: {message: x}
      d: {message: x}""")
    assert run(workflow, {"a": answer})[0] == output


def test_values_stay_text_and_what_a_tool_brought_stays_marked(read):
    workflow = read("""steps:
      a: {message: '{{input}}', schema: {type: object}, next: [b, d]}
      b: {message: '{{a.list.1}} {{a.list}} [{{a.absent}}] {{input}}', next: c}
      c: {message: '{{b}}'}
      d: {message: '{{input}}'}""")
    _, asked = run(workflow, {"a": {"list": [1, "{{input}}"]}}, "{{a}}", tool_users=["a"])
    assert asked["b"].message == '{{input}} [1, "{{input}}"] [] {{a}}'
    assert {step for step in asked if asked[step].outside} == {"b", "c"}
