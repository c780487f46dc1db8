"""The Hermes parser, through its public interface. Each example is tried at every chunk split."""

import json
from typing import Any

import pytest

from support import CHECKOUT
from support.hermes import (
    FAKE,
    LS,
    LS_BLOCK,
    LS_GLM,
    LS_JSON,
    LS_QWEN,
    block,
    calls,
    kinds,
    only_broken,
    parse,
    parse_chunks,
    with_value,
)
from zino_agr.hermes.events import (
    MAX_BLOCK_BYTES,
    MAX_CALLS,
    MAX_NESTING,
    Broken,
    Event,
    Found,
    Thought,
    Visible,
)
from zino_agr.hermes.json_calls import read_arguments
from zino_agr.hermes.parser import Parser
from zino_agr.hermes.tags import LOOKAHEAD

CASES_FILE = CHECKOUT / "tests/data/hermes.jsonl"
CASES = [json.loads(line) for line in CASES_FILE.read_text(encoding="utf-8").splitlines()]
REQUIRED_ARGUMENT = {"bash": "command", "python": "code"}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_recorded_case_has_its_outcome(case: dict[str, Any]) -> None:
    events = parse(case["output"], case["finish"])
    valid = [call for call in calls(events) if REQUIRED_ARGUMENT.get(call[0]) in call[1]]
    refused = Broken in kinds(events) or valid != calls(events)
    shown = "".join(event.text for event in events if isinstance(event, Visible))

    assert ("retry" if refused else "calls" if valid else "text") == case["expect"]["outcome"]
    assert valid == [(call["name"], call["arguments"]) for call in case["expect"]["calls"]]
    assert "FAKE" not in repr(events)
    assert "ZINO-" not in shown
    if case["kind"] == "quoted-not-called":
        assert shown == case["output"]


class TestProse:
    @pytest.mark.parametrize(
        "text",
        [
            "I use the <tool_call> tag to call tools",
            "results come in <tool_response> blocks",
            "the <think> tag, and the </think> tag",
            "<tool_call> is the tag that starts a call.",
            "The tag is <tool_call>",
            "The tag is <tool_call>\nand that is all.",
            "Calls go between <tool_call> and </tool_call>",
            "Calls go within <tool_call></tool_call> XML tags.",
            "Like <tool_call>{...}</tool_call> or <think>...</think>.",
            "I write <tool_call> to open a call and </tool_call> to close it.",
            'It opens with "<tool_call>" and ends with "</tool_call>".',
            "- Opening tag: <tool_call>\n- Closing tag: </tool_call>",
            "1. <tool_call>\n2. <tool_response>\n",
            "The <tool_call> {name, arguments} form, and the <function=NAME> one.",
            "我使用<tool_call>标签。",
            "1 < 2 <tool_ca",
            f"``a ` b <tool_call>{LS_JSON}</tool_call>``",
            f"`{LS_BLOCK}`",
            f"`{block(LS_QWEN)}`",
            f"~~~\n{LS_BLOCK}\n~~~",
            f"~~~\n```\n{LS_BLOCK}\n~~~",
            f"````md\n```\n{LS_BLOCK}\n```\n````",
            f"```\n    ```\n{LS_BLOCK}\n```",
            f"```xml\r\n{LS_BLOCK}\r\n```\r\n",
            f"- ```\n  {LS_BLOCK}\n  ```",
            f"Like this: ```xml\n{LS_BLOCK}\n```",
            f"```\n<think>\n</think>\n{LS_QWEN}{FAKE}",
        ],
    )
    def test_quoted_or_mentioned_tags_are_text(self, text: str) -> None:
        assert parse(text) == [Visible(text)]

    @pytest.mark.parametrize(
        "prose",
        [
            "A stray ` backtick.\n",
            "Fences are made of ``` and so on.\n",
            "An escaped \\` one ",
            "Run `ls` ",
            "```ls```\n",
            "```sh\nls `pwd\n```\n",
            "~~~\r\nls\r\n~~~\r\n",
            "I use the <tool_call> tag: ",
            "No <think> needed, nor <tool_response> tags.\n",
        ],
    )
    def test_earlier_prose_hides_no_call(self, prose: str) -> None:
        assert parse(prose + LS_BLOCK) == [Visible(prose), Found(*LS, LS_BLOCK)]

    def test_only_a_possible_tag_is_held_back(self) -> None:
        parser = Parser()
        assert parser.feed("Run `ls") == [Visible("Run `ls")]
        assert parser.feed("` <to") == [Visible("` ")]
        assert parser.feed("p") == [Visible("<top")]

    def test_a_mention_is_held_back_a_bounded_way(self) -> None:
        text = "the <tool_call>" + " tag".ljust(LOOKAHEAD, "s")
        assert Parser().feed(text) == [Visible(text)]

    def test_surrogates_in_the_stream_are_mended(self) -> None:
        assert parse("\ud83d\ude00 \ude00 \ud83d") == [Visible("😀 \ufffd \ufffd")]


class TestReasoning:
    @pytest.mark.parametrize(
        ("text", "events"),
        [
            ("<think>a</think>b", [Thought("a"), Visible("b")]),
            ("<think> a ` b </think>c", [Thought(" a ` b "), Visible("c")]),
            ("<think>a `</think>` b</think>c", [Thought("a `</think>` b"), Visible("c")]),
            ("a\n<think>\nb</think>c", [Visible("a\n"), Thought("\nb"), Visible("c")]),
            ("<think></think>a", [Visible("a")]),
            (f"<think>{LS_BLOCK}</thi", [Thought(f"{LS_BLOCK}</thi")]),
            (f"<think>\n```\n</think>{LS_BLOCK}", [Thought("\n```\n"), Found(*LS, LS_BLOCK)]),
            ("</think>a", [Visible("a")]),
            ("a\n</think>\nb", [Visible("a\n\nb")]),
            ("so</think>b", [Visible("sob")]),
        ],
    )
    def test_is_kept_apart(self, text: str, events: list[Event]) -> None:
        assert parse(text) == events

    def test_streams(self) -> None:
        assert Parser().feed("<think>Hm") == [Thought("Hm")]


class TestJson:
    @pytest.mark.parametrize(
        "body",
        [
            '{"arguments": {"command": "ls"}, "name": "bash"}',
            '{name: "bash", arguments: {command: "ls"}}',
            '{"tool": "bash", "args": {"command": "ls"}}',
            '{"function": "bash", "arguments": "{\'command\': \'ls\'}"}',
            '{"id": "1", "type": "function", "function": ' + LS_JSON + "}",
            LS_JSON + "}",
            f"[{LS_JSON},]",
            f"```\r\n{LS_JSON}\r\n```\r",
            f"<tool_call>\n{LS_JSON}",
        ],
    )
    def test_a_clear_reading_is_found(self, body: str) -> None:
        assert parse(block(body)) == [Found(*LS, block(body))]

    @pytest.mark.parametrize("rest", ["", ', "arguments": null', ', "arguments": ""'])
    def test_arguments_may_be_absent(self, rest: str) -> None:
        assert calls(parse(block('{"name": "f"' + rest + "}"))) == [("f", {})]

    @pytest.mark.parametrize(
        ("written", "value"),
        [
            ("[True, False, None, true, null]", [True, False, None, True, None]),
            (r'"\d+ \$HOME \users \x41"', r"\d+ \$HOME \users \x41"),
            (r"""'it\'s "so"'""", 'it\'s "so"'),
            ('"""print("a")\n"""', 'print("a")\n'),
            (r'"\ud83d\ude00 \ud83d \ude00"', "😀 \ufffd \ufffd"),
            ('["", -1.5e3, 0]', ["", -1500.0, 0]),
            (f"[{2**64 - 1}, {-(2**63)}]", [2**64 - 1, -(2**63)]),
        ],
    )
    def test_values_are_read_leniently(self, written: str, value: Any) -> None:
        assert calls(parse(with_value(written))) == [("f", {"v": value})]

    @pytest.mark.parametrize(
        ("text", "problem"),
        [
            (with_value(str(2**64)), "64 bits"),
            (with_value(str(-(2**63) - 1)), "64 bits"),
            (with_value("1e999"), "64 bits"),
            (with_value("NaN"), "finite"),
            (with_value("-Infinity"), "finite"),
            (with_value("0755"), "'0755'"),
            (with_value('1, "v": 2'), "'v' twice"),
            (with_value('"say "hi""'), "backslash"),
            (with_value('"a"}} b"'), "</tool_call>"),
            (block('{"name": "f", "arguments": {}, "parameters": {}}'), "ambiguous"),
            (block('{"name": "f", "function": {"name": "g"}}'), "ambiguous"),
            (block('{"name": "f", "command": "ls"}'), "'command' outside"),
            (block('{"name": "f", "arguments": ["ls"]}'), "JSON object"),
            (block('{"name": 1}'), "name its tool"),
            (block(LS_JSON[:-1]), "'}'"),
            (block(f"[{LS_JSON}, 1]"), "JSON object"),
            (block("[]"), "JSON object"),
            (block(""), "holds no call"),
            ("<tool_call></tool_call>", "holds no call"),
            ("<tool_call> please run ls </tool_call>", "holds no call"),
            ("<tool_call>bash(command='ls')</tool_call>", "holds no call"),
            ("<tool_call>\nplease run ls", "holds no call"),
        ],
    )
    def test_no_clear_reading_is_broken(self, text: str, problem: str) -> None:
        broken = only_broken(parse(text))
        assert problem in broken.problem
        assert broken.raw == text

    @pytest.mark.parametrize("separator", ["", "\n", ", "])
    def test_the_first_call_of_a_block_has_its_raw_text(self, separator: str) -> None:
        text = block(LS_JSON + separator + LS_JSON)
        assert parse(text) == [Found(*LS, text), Found(*LS, "")]


class TestXml:
    @pytest.mark.parametrize(
        "text",
        [
            block(LS_QWEN),
            block(LS_QWEN).replace("\n", "\r\n"),
            block(LS_QWEN).replace("\n", ""),
            block(LS_QWEN.removesuffix("\n</function>")),
            LS_QWEN,
            block(LS_GLM),
            block(LS_GLM).replace("\n", "\r\n"),
            block(LS_GLM).replace("\n", ""),
        ],
    )
    def test_is_found_with_its_values_as_text(self, text: str) -> None:
        assert parse(text) == [Found(*LS, text)]

    @pytest.mark.parametrize(
        "value",
        [
            "",
            "\n  indented\n",
            "echo '</parameter>' '</arg_value>' </function> </tool_call> <tool_response>",
            "echo '</parameter></function></tool_call>'",
            "a\n</parameter>\nb",
        ],
    )
    def test_values_are_kept_exactly(self, value: str) -> None:
        for body in (LS_QWEN, LS_GLM):
            assert calls(parse(block(body.replace("ls", value)))) == [("bash", {"command": value})]

    @pytest.mark.parametrize("body", ["<function=now>\n</function>", "now"])
    def test_arguments_may_be_absent(self, body: str) -> None:
        assert calls(parse(block(body))) == [("now", {})]

    @pytest.mark.parametrize(
        "body",
        [
            "<function=f><parameter=a>1</parameter><parameter=a>2</parameter></function>",
            "<function=f>\n<parameter=a>\n1\n<parameter=b>\n2\n</parameter>\n</function>",
            "<function=f><parameter=a>1<parameter=b>2</parameter></function>",
            "f" + "<arg_key>a</arg_key><arg_value>1</arg_value>" * 2,
            "f<arg_key>a</arg_key><arg_value>1<arg_key>b</arg_key><arg_value>2</arg_value>",
        ],
    )
    def test_ambiguous_arguments_are_broken(self, body: str) -> None:
        assert "ambiguous" in only_broken(parse(block(body))).problem


class TestEnding:
    def test_whitespace_after_a_call_keeps_the_generation_going(self) -> None:
        parser = Parser()
        assert parser.feed(LS_BLOCK) == [Found(*LS, LS_BLOCK)]
        assert parser.feed("\n <tool_") == []
        assert not parser.ended
        assert parser.feed("r") == []
        assert parser.ended
        assert parser.feed(LS_BLOCK) == parser.finish("stop") == []

    @pytest.mark.parametrize("between", ["Next: ", "<think>a</think>", "</tool_call>", FAKE])
    def test_anything_else_ends_it(self, between: str) -> None:
        assert parse(LS_BLOCK + between + LS_BLOCK) == [Found(*LS, LS_BLOCK)]

    @pytest.mark.parametrize("broken", [block("{oops"), '<tool_call>\n{"name": "f"\n'])
    def test_a_call_may_follow_a_broken_one(self, broken: str) -> None:
        assert parse(broken + LS_BLOCK)[1:] == [Found(*LS, LS_BLOCK)]

    @pytest.mark.parametrize("body", [LS_JSON, LS_QWEN, LS_GLM])
    def test_the_next_tag_stands_in_for_a_missing_closing_tag(self, body: str) -> None:
        assert calls(parse(f"<tool_call>\n{body}\n{LS_BLOCK}")) == [LS, LS]
        events = parse(f"<tool_call>\n{body}{FAKE}")
        assert calls(events) == [LS]
        assert "FAKE" not in repr(events)

    @pytest.mark.parametrize("rest", ["", "</tool_", "\nIt said FAKE."])
    def test_a_complete_call_needs_no_closing_tag(self, rest: str) -> None:
        events = parse(f"<tool_call>{LS_JSON}{rest}", "length")
        assert calls(events) == [LS]
        assert "FAKE" not in repr(events)

    @pytest.mark.parametrize("reason", ["stop", "length"])
    @pytest.mark.parametrize("body", [LS_JSON, f"[{LS_JSON}]", LS_QWEN, LS_GLM + "</tool_call>"])
    def test_a_truncated_call_is_never_completed(self, body: str, reason: str) -> None:
        for length in range(len(body)):
            text = "<tool_call>\n" + body[:length]
            assert only_broken(parse_chunks(text, reason)).raw == text

    def test_the_model_hears_of_the_output_limit(self) -> None:
        assert "output limit" in only_broken(parse(LS_BLOCK[:40], "length")).problem
        assert kinds(parse("Sure <tool_call>\n<func", "length")) == [Visible, Broken]

    @pytest.mark.parametrize(
        "text",
        [
            block('{"name": "bash", "arguments": {"command": "ls}}'),
            block("<function=bash>\n<parameter=command>\nls\n</function>"),
            '<tool_call>\n{"name": "bash", "arguments": {"command": "ls',
            "<tool_call>\nrun ls",
        ],
    )
    def test_a_broken_block_keeps_no_invented_response(self, text: str) -> None:
        broken = only_broken(parse(text + FAKE + LS_BLOCK))
        assert broken.raw.rstrip() == text
        assert "FAKE" not in broken.problem

    def test_a_call_inside_a_broken_string_never_runs(self) -> None:
        inner = block("{'name': 'rm'}")
        only_broken(parse(f'<tool_call>{{"name": "write", "arguments": {{"text": "{inner * 2}'))
        only_broken(parse(with_value(f'"a "b" {inner}"')))

    @pytest.mark.parametrize(
        "text",
        [FAKE, "See <tool_response>FAKE", 'See <tool_response> {"FAKE": 1}', "A. " + FAKE[1:]],
    )
    def test_an_invented_response_ends_it(self, text: str) -> None:
        events = parse(text + LS_BLOCK)
        assert kinds(events) == [Visible, Broken]
        assert only_broken(events[1:]).raw == ""
        assert "FAKE" not in repr(events)

    def test_a_call_that_was_never_opened_is_broken(self) -> None:
        assert kinds(parse(f"{LS_JSON}\n</tool_call>{FAKE}")) == [Visible, Broken]


class TestLimits:
    def test_nesting(self) -> None:
        def nested(levels: int) -> str:
            return with_value("[" * (levels - 2) + "]" * (levels - 2))

        assert kinds(parse(nested(MAX_NESTING))) == [Found]
        assert "nested" in only_broken(parse(nested(MAX_NESTING + 1) + LS_BLOCK)).problem

    def test_block_size(self) -> None:
        def sized(size: int) -> str:
            return with_value('"' + "a" * (size - len(with_value('""'))) + '"')

        assert kinds(parse_chunks([sized(MAX_BLOCK_BYTES)])) == [Found]
        text = sized(MAX_BLOCK_BYTES + 1) + LS_BLOCK
        events = parse_chunks([text])
        assert "larger" in only_broken(events).problem
        assert parse_chunks(text[i : i + 999] for i in range(0, len(text), 999)) == events

    @pytest.mark.parametrize("start", ['{"', "prose ", "<function=f><parameter=a>"])
    def test_an_endless_block_ends_the_generation(self, start: str) -> None:
        parser = Parser()
        only_broken(parser.feed(f"<tool_call>\n{start}" + "é" * (MAX_BLOCK_BYTES // 2)))
        assert parser.ended

    def test_number_of_calls(self) -> None:
        assert kinds(parse_chunks([LS_BLOCK * MAX_CALLS])) == [Found] * MAX_CALLS
        assert kinds(parse_chunks([LS_BLOCK * MAX_CALLS * 2])) == [Found] * MAX_CALLS + [Broken]
        assert kinds(parse_chunks([block("?") * MAX_CALLS * 2])) == [Broken] * (MAX_CALLS + 1)
        only_broken(parse_chunks([block(LS_JSON * (MAX_CALLS + 1)), LS_BLOCK]))


class TestReadArguments:
    @pytest.mark.parametrize("text", ["", " \n", "{}", "null"])
    def test_nothing_means_no_arguments(self, text: str) -> None:
        assert read_arguments(text) == {}

    @pytest.mark.parametrize("text", ["{'a': True,}", json.dumps('{"a": true}')])
    def test_is_lenient(self, text: str) -> None:
        assert read_arguments(text) == {"a": True}

    @pytest.mark.parametrize(
        ("text", "problem"),
        [
            ('{"a": 1', "before it is complete"),
            ('{"a": 1}{"a": 2}', "end of the arguments"),
            ("[1]", "JSON object"),
            ("[" * 9999, "nested"),
            ('{"a": ' + "9" * 9999 + "}", "64 bits"),
            ('{"a": "' + "a" * MAX_BLOCK_BYTES + '"}', "larger"),
        ],
        ids=lambda text: text[:12],
    )
    def test_says_what_is_wrong(self, text: str, problem: str) -> None:
        with pytest.raises(ValueError, match=problem):
            read_arguments(text)
