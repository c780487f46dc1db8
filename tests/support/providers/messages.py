"""Anthropic's Messages API, with its bound thinking and its prompt cache."""

import functools
import itertools
import json
import re
import time

from support.model import Think, _Anthropic
from support.providers.server import (
    Call,
    Exchange,
    Invalid,
    digest,
    dump,
    fragments,
    new_id,
    parts,
    schema_error,
)
from support.providers.shapes import Shape

EFFORTS = ("low", "medium", "high", "xhigh", "max")
_THINKING = ("thinking", "redacted_thinking")
_BINDING_BETA = "thinking-binding-controls-2026-08-01"
_LOOK_BACK = 20


def error(message, kind="invalid_request_error"):
    body = {"type": kind, "message": message}
    return {"type": "error", "error": body, "request_id": new_id("req_011C", 20)}


def _bare(block):
    """As the model sees it: without marks, nulls, or the short form of a result's text."""
    bare = {k: v for k, v in sorted(block.items()) if k != "cache_control" and v is not None}
    if bare.get("type") == "tool_result":
        bare["content"] = [_bare(part) for part in parts(bare.get("content"))]
    return bare


def _inner(block):
    return parts(block.get("content")) if block.get("type") == "tool_result" else []


class Prompt:
    """A request as a run of blocks, to which the reply's are added as they are made."""

    def __init__(self, provider, body):
        self.p, self.body = provider, body
        tools, system = body.get("tools", []), parts(body.get("system"))
        self.blocks = [(f"tools.{n}", "tools", tool) for n, tool in enumerate(tools)]
        self.blocks += [(f"system.{n}", "system", block) for n, block in enumerate(system)]
        self.head = len(self.blocks)
        for n, message in enumerate(body["messages"]):
            for m, block in enumerate(parts(message["content"])):
                self.blocks.append((f"messages.{n}.content.{m}", message["role"], block))
        self.state = {
            "system": digest(*map(_bare, system)),
            "tools": digest(*map(_bare, tools)),
            "messages": "",
            "previous": None,
        }

    def add(self, role, block):
        self.state["messages"] = digest(self.state["messages"], role, _bare(block))

    def sign(self, text):
        signature = new_id("Eq", 86)
        self.p.issued[signature] = text, dict(self.state)
        self.state["previous"] = signature
        return signature

    def check(self):
        self._check_tools()
        self._check_marks()
        binding = self.body.get("thinking", {}).get("block_binding") or {}
        for entry in self.blocks[self.head :]:
            place, role, block = entry
            if block["type"] not in _THINKING:
                self.add(role, block)
                continue
            text, state = self.p.issued.get(block.get("signature"), (None, None))
            invalid = f"{place}: Invalid `signature` in `thinking` block"
            if state is None or text != block["thinking"]:
                raise Invalid(invalid)
            if not (self.p.binds and (difference := self._difference(state))):
                self.state["previous"] = block["signature"]
            elif binding.get("prefix_mismatch_behavior") == "drop_block":
                self.blocks.remove(entry)
            else:  # Worded as in public bug reports.
                raise Invalid(
                    f"{invalid}. The block is bound to a different conversation. Remove the block, "
                    'or set `thinking.block_binding.prefix_mismatch_behavior` to "drop_block". '
                    f"That setting requires the `{_BINDING_BETA}` value in the `anthropic-beta` "
                    f"header. {difference}"
                )

    def _difference(self, state):
        names = {"system": "`system` prompt", "tools": "`tools` list", "messages": "history"}
        for key, name in names.items():
            if state[key] != self.state[key]:
                return f"The {name} differs from the one this block was created with."
        previous = self.state["previous"]
        if state["previous"] != previous and (previous or self.p.whole_chain):
            return (
                "The `thinking` block that preceded this one when it was created is missing from "
                "this request."
            )
        return None

    def _check_tools(self):
        """The rules are from the documentation of tool use, the words from public bug reports."""
        tools = self.body.get("tools", [])
        if len({tool.get("name") for tool in tools}) < len(tools):
            raise Invalid("tools: Tool names must be unique.")
        for n, tool in enumerate(tools):
            if (schema := tool.get("input_schema")) is None:
                continue
            place, name, key = (
                f"tools.{n}.custom",
                "^[a-zA-Z0-9_-]{1,128}$",
                "^[a-zA-Z0-9_.-]{1,64}$",
            )
            if not re.fullmatch(name, tool["name"]):
                raise Invalid(f"{place}.name: String should match pattern '{name}'")
            place += ".input_schema"
            if schema.get("type") != "object":
                why = "Input should be 'object'" if "type" in schema else "Field required"
                raise Invalid(f"{place}.type: {why}")
            if schema.keys() & {"oneOf", "allOf", "anyOf"}:
                raise Invalid(
                    f"{place}: input_schema does not support oneOf, allOf, or anyOf at the top "
                    "level"
                )
            if schema_error(schema) or (self.p.refuses_schema and self.p.refuses_schema(schema)):
                raise Invalid(
                    f"{place}: JSON schema is invalid. It must match JSON Schema draft 2020-12 "
                    "(https://json-schema.org/draft/2020-12). Learn more about tool use at "
                    "https://docs.claude.com/en/docs/tool-use."
                )
            if not all(re.fullmatch(key, each) for each in schema.get("properties", {})):
                raise Invalid(f"{place}.properties: Property keys should match pattern '{key}'")

    def _check_marks(self):
        marks = []
        for place, _, outer in self.blocks:
            for block in (*_inner(outer), outer):
                if block.get("cache_control"):
                    marks.append((place, block["cache_control"].get("ttl", "5m")))
                    if block.get("text") == "":
                        why = "cache_control cannot be set for empty text blocks"
                        raise Invalid(f"{place}.text: {why}")
        if (count := len(marks) + bool(self.body.get("cache_control"))) > 4:
            raise Invalid(
                f"A maximum of 4 blocks with cache_control may be provided. Found {count}."
            )
        for (_, before), (place, ttl) in itertools.pairwise(marks):
            if (before, ttl) == ("5m", "1h"):
                raise Invalid(
                    f"{place}.cache_control.ttl: a ttl='1h' cache_control block must not come "
                    "after a ttl='5m' cache_control block."
                )

    def seen(self):
        return [_bare(block) for _, _, block in self.blocks]

    def cache(self):
        """Tokens read and written, by the rules in the documentation of prompt caching."""
        thinking = self.body.get("thinking", {})
        settings = [thinking.get("type"), thinking.get("budget_tokens")]
        settings += [self.body.get("output_config", {}).get("effort"), self.body.get("tool_choice")]
        key, size, prefixes, marks = "", 0, [], []
        for n, (_, role, block) in enumerate(self.blocks):
            data = dump(_bare(block))
            key = digest(key, role, data.decode(), n == self.head and settings)
            size += len(data)
            prefixes.append((key, size // 4))
            if any(each.get("cache_control") for each in (block, *_inner(block))):
                marks.append(n)
        if self.body.get("cache_control"):
            marks.append(len(prefixes) - 1)
        near = [each for n in marks for each in prefixes[max(0, n + 1 - _LOOK_BACK) : n + 1]]
        read = max((size for key, size in near if key in self.p.cached), default=0)
        entries = dict(prefixes[n] for n in marks if prefixes[n][1] >= self.p.least_cached)
        self.p.cached.update(entries)
        return read, max([read, *entries.values()]) - read


@functools.cache
def _shape(beta):
    from anthropic.types import message_create_params as stable
    from anthropic.types.beta import message_create_params as newer

    # The SDK has dropped the sampling parameters, which older models still take.
    more = {"stream": bool, "temperature": float, "top_p": float, "top_k": int}
    return Shape(
        (newer if beta else stable).MessageCreateParamsBase, {"MessageCreateParamsBase": more}
    )


class Messages(Exchange, _Anthropic):
    def __init__(self, *arguments):
        Exchange.__init__(self, *arguments)
        _Anthropic.__init__(self)
        self.betas, self.text = self.headers.get("anthropic-beta", ""), ""

    def shape(self=None):
        return _shape(bool(self and self.betas))

    def error(self, invalid):
        return error(invalid.message)

    def misshapen(self, mismatch):
        why = {
            "unknown": "Extra inputs are not permitted",
            "missing": "Field required",
            "value": f"Input should be {mismatch.expected}",
            "type": f"Input should be a valid {mismatch.expected}",
        }
        place = re.sub(r"^tools\.\d+(?=\.)", r"\g<0>.custom", mismatch.dotted)
        return Invalid(f"{place}: {why[mismatch.kind]}")

    def prompt(self):
        return self.run.seen()

    def cache(self):
        return self.run.cache()

    def check(self):
        body, p = self.body, self.p
        if "anthropic-version" not in self.headers:
            raise Invalid("anthropic-version: header is required")
        self.limit = body["max_tokens"]
        if self.limit > p.max_output:
            raise Invalid(
                f"max_tokens: {self.limit} > {p.max_output}, which is the maximum allowed number "
                f"of output tokens for {p.model}"
            )
        self.tools = {tool.get("name"): tool for tool in body.get("tools", [])}
        self.declared = () if body.get("tool_choice", {}).get("type") == "none" else self.tools
        self._check_thinking()
        self._check_messages()
        self.run = Prompt(p, body)
        self._check_content()
        self.run.check()
        if self.tokens > p.window:
            raise Invalid(f"prompt is too long: {self.tokens} tokens > {p.window} maximum")

    def _check_thinking(self):
        """From the documentation of thinking and effort, and the migration guide."""
        body, generation = self.body, self.p.thinking
        config = body.get("thinking", {})
        adaptive = generation == "adaptive"
        kind = config.get("type", "adaptive" if adaptive else "disabled")
        self.thinks = kind != "disabled"
        self.shown = (config.get("display") or ("omitted" if adaptive else "")) != "omitted"
        if "block_binding" in config and _BINDING_BETA not in self.betas:
            raise Invalid(f"thinking.{kind}.block_binding: Extra inputs are not permitted")
        if adaptive and kind == "enabled":
            raise Invalid(
                '"thinking.type.enabled" is not supported for this model. Use '
                '"thinking.type.adaptive" and "output_config.effort" to control thinking behavior.'
            )
        if self.thinks and not adaptive and kind != "enabled":
            raise Invalid("adaptive thinking is not supported on this model")
        if self.thinks and not generation:
            raise Invalid(f"'{self.p.model}' does not support thinking.")
        for name in ("temperature", "top_p", "top_k"):
            if adaptive and name in body and (name, body[name]) != ("temperature", 1):
                raise Invalid(f"`{name}` is deprecated for this model.")
        if kind == "enabled":
            if config["budget_tokens"] < 1024:
                why = "Input should be greater than or equal to 1024"
                raise Invalid(f"thinking.enabled.budget_tokens: {why}")
            if config["budget_tokens"] >= self.limit:
                raise Invalid("`max_tokens` must be greater than `thinking.budget_tokens`.")
            if body.get("temperature", 1) != 1:
                raise Invalid("`temperature` may only be set to 1 when thinking is enabled.")
            if body.get("tool_choice", {}).get("type") in ("any", "tool"):
                raise Invalid("Thinking may not be enabled when tool_choice forces tool use.")
        effort = body.get("output_config", {}).get("effort")
        if effort and effort not in (efforts := self.efforts(self.p)):
            what = f"effort level '{effort}'" if efforts else "the effort parameter"
            raise Invalid(f"This model does not support {what}.")

    @staticmethod
    def efforts(p):
        return EFFORTS * (p.thinking == "adaptive") if p.efforts is None else p.efforts

    def _check_messages(self):
        """Worded as in public bug reports. Neighbours with one role count as one message."""
        messages, turns, awaited, used = self.body["messages"], [], [], set()
        if not messages:
            raise Invalid("messages: at least one message is required")
        if messages[0]["role"] == "system":
            raise Invalid("messages.0: use the top-level 'system' parameter for the system prompt")
        for n, message in enumerate(messages):
            if not message["content"] and (n + 1, message["role"]) != (len(messages), "assistant"):
                raise Invalid(
                    f"messages.{n}: all messages must have non-empty content except for the "
                    "optional final assistant message"
                )
            if not n or message["role"] != messages[n - 1]["role"]:
                turns.append((n, []))
            turns[-1][1].extend(parts(message["content"]))
        for n, blocks in [*turns, (len(messages), [])]:
            leading = [block.get("tool_use_id") for block in blocks[: len(awaited)]]
            for m, block in enumerate(blocks):
                if block["type"] == "tool_result" and block["tool_use_id"] not in awaited:
                    raise Invalid(
                        f"messages.{n}.content.{m}: unexpected `tool_use_id` found in "
                        f"`tool_result` blocks: {block['tool_use_id']}. Each `tool_result` block "
                        "must have a corresponding `tool_use` block in the previous message."
                    )
            if missing := [each for each in awaited if each not in leading]:
                raise Invalid(
                    f"messages.{n - 1}: `tool_use` ids were found without `tool_result` blocks "
                    f"immediately after: {', '.join(missing)}. Each `tool_use` block must have a "
                    "corresponding `tool_result` block in the next message."
                )
            if sum(block["type"] == "tool_result" for block in blocks) > len(awaited):
                raise Invalid(f"messages.{n}: each tool_use must have a single result.")
            awaited = [block["id"] for block in blocks if block["type"] == "tool_use"]
            for each in awaited:
                if each in used:
                    raise Invalid(f"messages.{n}: `tool_use` ids must be unique")
                used.add(each)
        if messages[-1]["role"] == "assistant":
            if self.thinks or self.p.thinking == "adaptive":
                raise Invalid(
                    "This model does not support assistant message prefill. The conversation must "
                    "end with a user message."
                )
            if any(block.get("text", "")[-1:].isspace() for block in turns[-1][1][-1:]):
                raise Invalid(
                    "messages: final assistant content cannot end with trailing whitespace"
                )

    def _check_content(self):
        for place, role, outer in self.run.blocks:
            if outer.get("is_error") and not outer.get("content"):
                why = "content cannot be empty if `is_error` is true"
                raise Invalid(f"{place}.tool_result: {why}")
            if outer.get("is_error") and any(each["type"] != "text" for each in _inner(outer)):
                why = "all content must be type `text` if `is_error` is true"  # From bug reports.
                raise Invalid(f"{place}.tool_result: {why}")
            inner = _inner(outer) if isinstance(outer.get("content"), list) else []
            for block in (outer, *inner):
                kind = block.get("type")
                if kind == "text" and not block["text"].strip():
                    why = "contain non-whitespace text" if block["text"] else "be non-empty"
                    raise Invalid(f"{place.split('.')[0]}: text content blocks must {why}")
                if kind == "tool_use" and not re.fullmatch("[a-zA-Z0-9_-]+", block["id"]):
                    why = "String should match pattern '^[a-zA-Z0-9_-]+$'"
                    raise Invalid(f"{place}.tool_use.id: {why}")
                if kind == "image" and not self.p.vision:
                    raise Invalid(f"'{self.p.model}' does not support image input.")
                if kind == "image" and role == "assistant":
                    raise Invalid(
                        f"{place}: 'image' blocks are not permitted within assistant turns."
                    )

    def _usage(self, output):
        return {
            "input_tokens": self.tokens - self.cached - self.written,
            "cache_read_input_tokens": self.cached,
            "cache_creation_input_tokens": self.written,
            "output_tokens": output,
        }

    def begin(self, reply):
        message = {"id": new_id("msg_01", 22), "type": "message", "role": "assistant"}
        message |= {"model": self.p.model, "content": [], "stop_reason": None}
        yield self._event("message_start", message=message | {"usage": self._usage(1)})
        yield self._event("ping")

    def piece(self, piece):
        if self.text and not isinstance(piece, str):
            self.run.add("assistant", {"type": "text", "text": self.text})
            self.text = ""
        match piece:
            case Think(text):
                text = text if self.shown else ""
                yield from super().piece(Think(text, self.run.sign(text)))
            case Call():
                yield from self._call(piece)
            case _:
                self.text += piece if isinstance(piece, str) else ""
                yield from super().piece(piece)

    def _call(self, call):
        block = {"id": new_id("toolu_01", 22), "name": call.name}
        eager = self.tools[call.name].get("eager_input_streaming")
        eager = "fine-grained-tool-streaming" in self.betas if eager is None else eager
        yield from self._start("tool_use", **block, input={})
        held = []
        yield self._delta("input_json_delta", partial_json="")
        for fragment in fragments(call.arguments) if call.arguments != "{}" else ():
            time.sleep(self.p.pace)
            held.append(self._delta("input_json_delta", partial_json=fragment))
            if eager or self.p.pace:
                yield held.pop() if eager else self._event("ping")
        yield from held
        try:
            block |= {"type": "tool_use", "input": json.loads(call.arguments)}
        except ValueError:
            return
        self.run.add("assistant", block)

    def end(self, reply):
        words = {"stop": "tool_use" if self.called else "end_turn", "length": "max_tokens"}
        delta = {"stop_reason": words.get(reply.finish, reply.finish), "stop_sequence": None}
        yield from self._stop()
        yield self._event("message_delta", delta=delta, usage=self._usage(self.output))
        yield self._event("message_stop")
