"""Other families' markup runs or is sent back, and is never the answer."""

import random

import pytest

from support.hermes import FAKE, LS, LS_BLOCK, LS_JSON, LS_QWEN, calls, kinds, parse, parse_chunks
from zino_agr.hermes import families
from zino_agr.hermes.events import Broken, Found, Thought, Visible
from zino_common.prompt.blocks import as_text, call_block
from zino_common.prompt.record import Call

ARGUMENTS = '{"command": "ls"}'


def wide(text):
    return text.replace("|", "\uff5c").replace("~", "\u2581")


RUN = {
    "gemma": '<|tool_call>call:bash{command:<|"|>ls<|"|>}<tool_call|>',
    "function-gemma": "<start_function_call>call:bash{command:<escape>ls<escape>}"
    "<end_function_call>",
    "mistral-nemo": f"[TOOL_CALLS] [{LS_JSON}]",
    "mistral": f"[TOOL_CALLS]bash[ARGS]{ARGUMENTS}",
    "mistral-id": f"[TOOL_CALLS]bash[CALL_ID]a1b2c3d4e[ARGS]{ARGUMENTS}",
    "llama": f'<|python_tag|>{{"name": "bash", "parameters": {ARGUMENTS}}}<|eom_id|>',
    "deepseek-3": wide(
        "<|tool~calls~begin|><|tool~call~begin|>function<|tool~sep|>bash\n"
        f"```json\n{ARGUMENTS}\n```<|tool~call~end|><|tool~calls~end|>"
    ),
    "deepseek-3.1": wide(f"<|tool~call~begin|>bash<|tool~sep|>{ARGUMENTS}<|tool~call~end|>"),
    "kimi": "<|tool_calls_section_begin|><|tool_call_begin|>functions.bash:0"
    f"<|tool_call_argument_begin|>{ARGUMENTS}<|tool_call_end|><|tool_calls_section_end|>",
    "gpt-oss": "<|start|>assistant<|channel|>commentary to=functions.bash <|constrain|>json"
    f"<|message|>{ARGUMENTS}<|call|>",
    "gpt-oss-role": "<|start|>assistant to=functions.bash<|channel|>commentary json"
    f"<|message|>{ARGUMENTS}",
    "granite": f"<|tool_call|>[{LS_JSON}]",
    "phi": f"<|tool_call|>{LS_JSON}<|/tool_call|>",
    "lfm": "<|tool_call_start|>[bash(command='ls')]<|tool_call_end|>",
    "command": '<|START_ACTION|>[{"tool_call_id": "0", "tool_name": "bash", '
    f'"parameters": {ARGUMENTS}}}]<|END_ACTION|>',
    "nemotron": f"<TOOLCALL>[{LS_JSON}]</TOOLCALL>",
    "seed": f"<seed:tool_call>\n{LS_QWEN}\n</seed:tool_call>",
}
SENT_BACK = [
    "<|python_tag|>import os\nprint(os.listdir())<|eom_id|>",
    wide('<|DSML|tool_calls>\n<|DSML|invoke name="bash">\n</|DSML|invoke>'),
    wide('<|DSML|invoke name="bash">\n</|DSML|invoke>'),
    '<minimax:tool_call>\n<invoke name="bash">\n</invoke>\n</minimax:tool_call>',
    f'<|tools_prefix|>[{{"bash": {ARGUMENTS}}}]<|tools_suffix|>',
    '<|tool_call>call:bash{command:<|"|>ls}<tool_call|>' + FAKE,
    '[TOOL_CALLS]bash[ARGS]{"command": "echo "}"; ls"}',
    "<|tool_call_start|>[bash('ls')]<|tool_call_end|>",
    RUN["mistral"] + "[TOOL_CALLS]bash[ARGS]{",
    "[TOOL_CALLS]",
]


@pytest.mark.parametrize("text", RUN.values(), ids=RUN)
def test_a_call_runs_and_what_is_invented_after_it_is_dropped(text):
    events = parse(f"I will look: {text}\nIt said FAKE.")
    assert (kinds(events), calls(events)) == ([Visible, Found], [LS])
    assert (events[0].text, events[1].raw) == ("I will look: ", LS_BLOCK)
    assert calls(parse(text + text)) == [LS, LS]


@pytest.mark.parametrize("text", RUN.values(), ids=RUN)
def test_a_call_that_is_cut_off_is_not_shown(text):
    start = len(max((each for each in families.OPENERS if text.startswith(each)), key=len))
    for end in range(start, len(text)):
        events = parse_chunks([text[:end]], "length")
        assert kinds(events) == [Broken] or calls(events) == [LS], text[:end]


@pytest.mark.parametrize(
    "text",
    [
        f" functools[{LS_JSON}]",
        f"call:bash{ARGUMENTS}",
        f"<function=bash>{ARGUMENTS}</function>",
    ],
)
def test_a_call_without_a_token_runs(text):
    assert calls(parse(text)) == [LS]


def test_gemmas_strings_are_taken_as_they_are():
    code = 'print("a\\n", {1: 2})\n# <tool_call|>'
    text = f'<|tool_call>call:python{{code:<|"|>{code}<|"|>,seconds:5}}<tool_call|>'
    assert calls(parse(text)) == [("python", {"code": code, "seconds": 5})]


@pytest.mark.parametrize("text", SENT_BACK)
def test_what_has_no_clear_reading_is_sent_back(text):
    (broken,) = parse(text)
    assert isinstance(broken, Broken)
    assert "FAKE" not in broken.raw
    assert call_block(Call("", "", raw=broken.raw)) == broken.raw


@pytest.mark.parametrize("text", RUN.values(), ids=RUN)
def test_markup_that_is_quoted_or_in_a_tools_output_is_text(text):
    inline = text.replace("\n", "").replace("`", "")
    for quoted in (f"Like `{inline}`.", f"````\n{text}\n````", as_text(text)):
        assert parse(quoted) == [Visible(quoted)]


@pytest.mark.parametrize(
    "text",
    [
        "Mistral writes [TOOL_CALLS] first, and Llama <|python_tag|>.",
        "[TOOL_CALLS] is a token (Mistral's). See [the docs](https://a.test).",
        "- Gemma: <|tool_call>\n- Granite: <|tool_call|>\n- Mistral: [TOOL_CALLS]",
        "call: me at nine",
        "functools[0] is no list, and [THINK] no thought",
    ],
)
def test_a_token_that_is_only_mentioned_is_text(text):
    assert parse(text) == [Visible(text)]


@pytest.mark.parametrize(("start", "end"), families.THOUGHTS.items())
def test_a_call_that_is_only_thought_of_does_not_run(start, end):
    thought = f"Perhaps {RUN['gemma']}"
    text = f"{start}{thought}{end}<|start|>assistant<|channel|>final<|message|>No."
    assert parse(text) == [Thought(thought), Visible("No.")]
    assert calls(parse(f"{start}Look.{end}{RUN['gpt-oss']}")) == [LS]


def test_any_mixture_gives_the_same_events_however_it_is_cut():
    rng = random.Random(0)
    tokens = [*RUN.values(), *SENT_BACK, *families.OPENERS, *families.FIRST_WORDS, LS_BLOCK]
    tokens += [*families.THOUGHTS, *families.THOUGHTS.values(), *families.ANSWER_HEADS]
    tokens += [*"`\n [{(<" * 4, "word " * 20, "Done. "]
    for _ in range(1000):
        pieces = rng.choices(tokens, k=rng.randrange(5))
        text = "".join(each[: rng.choice([None, rng.randrange(80)])] for each in pieces)
        reason = rng.choice(["stop", "length"])
        assert parse_chunks(text, reason) == parse_chunks([text], reason), text
