"""Other providers' Chat Completions. Refusals are worded as in public bug reports.

A provider without a Python SDK of its own gets OpenAI's types, and the fields that it documents.
"""

import functools
import json
import re
from typing import Any

from support.providers import messages
from support.providers.chat import Chat, error, event, openai_shape
from support.providers.server import Invalid, fragments, new_id, parts, schema_error
from support.providers.shapes import Shape

ASSISTANT = "ChatCompletionAssistantMessageParam"
_EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")


def shape_of(**fields):
    return staticmethod(functools.cache(functools.partial(openai_shape, **fields)))


class Dialect(Chat):
    """Without the rules on schemas that are only OpenAI's."""

    reasoning_key = "reasoning"
    efforts = ("low", "medium", "high")

    def schema_fault(self, schema, strict):
        return schema_error(schema)

    def last(self, finish):
        yield self.chunk({}, finish, usage=self.usage())


class MistralChat(Dialect):
    efforts = ("none", "high")
    most_tools, longest_name = None, 256
    whole_calls = tool_images = True

    @staticmethod
    @functools.cache
    def shape():
        from mistralai.client.models import ChatCompletionStreamRequest

        return Shape(ChatCompletionStreamRequest)

    def error(self, invalid):
        body = {"object": "error", "message": invalid.message, "type": "invalid_request_error"}
        return body | {"param": None, "code": None} | invalid.fields

    def misshapen(self, mismatch):
        kind, why = {
            "unknown": ("extra_forbidden", "Extra inputs are not permitted"),
            "missing": ("missing", "Field required"),
            "value": ("enum", f"Input should be {mismatch.expected}"),
            "type": (f"{mismatch.expected}_type", f"Input should be a valid {mismatch.expected}"),
        }[mismatch.kind]
        detail = {"type": kind, "loc": ["body", *mismatch.path], "msg": why}
        invalid = Invalid(f"{mismatch.dotted}: {why}", 422)
        invalid.fields["message"] = {"detail": [detail | {"input": mismatch.value}]}
        return invalid

    def bad_schema(self, n, suffix, name, why):
        return Invalid(f"Invalid tool schema: {why}", type="invalid_tool_schema")

    def too_long(self):
        return Invalid(
            f"Prompt contains {self.tokens} tokens and 0 draft tokens, too large for model with "
            f"{self.p.window} maximum context length",
            type="invalid_request_invalid_args",
            code="3051",
        )

    def _disorder(self, message):
        return Invalid(message, type="invalid_request_message_order", code="3230")

    def stray_result(self, n):
        return self.unanswered(())

    def unanswered(self, ids):
        return self._disorder("Not the same number of function calls and responses")

    def check_messages(self, messages):
        """As the validator in mistral-common has them."""
        barred = [("tool", "user"), ("tool", "system"), ("assistant", "system"), ("user", "tool")]
        before = None
        for message in messages:
            role, calls = message["role"], message.get("tool_calls") or []
            if (before, role) in barred:
                raise self._disorder(f"Unexpected role '{role}' after role '{before}'")
            before = role
            if role == "assistant" and not (calls or message.get("content")):
                why = "Assistant message must have either content or tool_calls, but not none."
                raise Invalid(why, type="invalid_request_assistant_message", code="3240")
            for call in calls:
                if not re.fullmatch("[a-zA-Z0-9]{9}", own := call.get("id", "null")):
                    why = f"Tool call id was {own} but must be a-z, A-Z, 0-9, with a length of 9."
                    raise Invalid(why, type="invalid_function_call", code="3280")
        if before not in ("user", "tool") and not messages[-1].get("prefix"):
            raise self._disorder(
                "Expected last role User or Tool (or Assistant with prefix True) for serving but "
                f"got {before}"
            )
        super().check_messages(messages)

    def think(self, text):
        texts = ([{"type": "text", "text": each}] for each in fragments(text))
        return [{"content": [{"type": "thinking", "thinking": each}]} for each in texts]

    def call_id(self):
        return new_id(length=9)


class GroqChat(Dialect):
    whole_calls = True
    undeclared_finish = "tool_use_failed"

    @staticmethod
    @functools.cache
    def shape():
        from groq.types.chat.completion_create_params import CompletionCreateParams

        # The API reference has stream_options, though the SDK doesn't.
        return Shape(CompletionCreateParams, {"CompletionCreateParams": {"stream_options": dict}})

    def misshapen(self, mismatch):
        if mismatch.kind != "unknown":
            return super().misshapen(mismatch)
        place, _, name = mismatch.dotted.rpartition(".")
        return Invalid(f"'{place}' : " * bool(place) + f"property '{name}' is unsupported")

    def bad_schema(self, n, suffix, name, why):
        place = f"tools[{n}].function.parameters"
        return Invalid(f"invalid JSON schema for tool {name}, {place}: {why}", param=place)

    def too_long(self):
        why = "Please reduce the length of the messages or completion."
        return Invalid(why, param="messages", code="context_length_exceeded")

    def too_much_output(self, place):
        return Invalid(
            f"`{place}` must be less than or equal to `{self.p.max_output}`, the maximum value for "
            f"`{place}` is less than the `context_window` for this model",
            param=place,
        )

    def end(self, reply):
        if reply.finish != "tool_use_failed":
            return super().end(reply)
        why = "Tool call validation failed: attempted to call tool which was not in request.tools"
        return [b"event: error\n" + event(error(why, code=reply.finish))]

    def last(self, finish):
        yield self.chunk({}, finish, x_groq={"id": new_id("req_"), "usage": self.usage()})


class XAIChat(Dialect):
    shape = shape_of(extra={ASSISTANT: {"reasoning_content": str | None}}, search_parameters=dict)
    reasoning_key = "reasoning_content"
    whole_calls, most_tools = True, 200
    last = Chat.last

    def error(self, invalid):
        return {"code": "Client specified an invalid argument", "error": invalid.message}

    def check(self):
        for name in ("stop", "presence_penalty", "frequency_penalty"):  # The guide to reasoning.
            if self.p.thinking and self.body.get(name):
                raise Invalid(f"Argument not supported on this model: {name}")
        super().check()

    def too_long(self):
        return Invalid(
            f"This model's maximum prompt length is {self.p.window} but the request contains "
            f"{self.tokens} tokens."
        )

    def usage(self):
        """Reasoning is in the total, but not in completion_tokens."""
        ticks = {"cost_in_usd_ticks": round(self.cost() * 1e10)}
        return super().usage() | {"completion_tokens": self.output - self.thought, **ticks}


class DeepSeekChat(Dialect):
    shape = shape_of(extra={ASSISTANT: {"reasoning_content": str | None}}, thinking=dict)
    reasoning_key, efforts = "reasoning_content", _EFFORTS
    least_cached = 128

    def misshapen(self, mismatch):
        why = super().misshapen(mismatch).message
        return Invalid(f"Failed to deserialize the JSON body into the target type: {why}")

    def check(self):
        super().check()
        self.thinks &= self.body.get("thinking", {}).get("type") != "disabled"
        for n, message in enumerate(self.body["messages"]):
            if message["role"] == "developer":
                raise Invalid(f"messages[{n}].role: unknown variant `developer`")
            lacks = message.get("tool_calls") and message.get("reasoning_content") is None
            if lacks and self.thinks and self.body.get("tools"):
                why = "The `reasoning_content` in the thinking mode must be passed back to the API."
                raise Invalid(why, code="invalid_request_error")

    def too_much_output(self, place):
        why = f"the valid range of max_tokens is [1, {self.p.max_output}]"
        return Invalid(f"Invalid max_tokens value, {why}")

    def call_id(self):
        return new_id(f"call_{self.calls:02}_")

    def usage(self):
        return super().usage() | {
            "prompt_cache_hit_tokens": self.cached,
            "prompt_cache_miss_tokens": self.tokens - self.cached,
        }


class LMStudioChat(Dialect):
    shape = shape_of(
        extra={ASSISTANT: {"reasoning_content": str | None, "reasoning": str | None}},
        top_k=int,
        repeat_penalty=float,
        ttl=int,
    )
    reasoning_key, efforts = "reasoning_content", _EFFORTS
    most_tools = least_cached = None
    last = Chat.last

    def error(self, invalid):
        return {"error": invalid.message}

    def check_size(self, place):
        if self.tokens > self.p.window:
            raise Invalid(
                f"Trying to keep the first {self.tokens} tokens when context the overflows. "
                f"However, the model is loaded with context length of only {self.p.window} tokens, "
                "which is not enough. Try to load the model with a larger context length, or "
                "provide a shorter input"
            )

    def call_id(self):
        return new_id(length=9, alphabet="0123456789")


class OpenRouterChat(Dialect):
    """A request for Claude is put into Anthropic's format, for its binding and its cache."""

    shape = shape_of(
        extra={
            ASSISTANT: {"reasoning": str | None, "reasoning_details": list[dict]},
            "ChatCompletionContentPartTextParam": {"cache_control": dict},
            "ChatCompletionContentPartImageParam": {"cache_control": dict},
            "ChatCompletionFunctionToolParam": {"cache_control": dict},
        },
        **dict.fromkeys(["reasoning", "provider", "usage", "cache_control"], dict),
        **dict.fromkeys(["models", "plugins", "transforms", "session_id", "top_k", "min_p"], Any),
    )
    efforts, most_tools, tool_images = _EFFORTS, None, True
    run = None

    def error(self, invalid):
        if "raw" in invalid.fields:
            body = {"message": "Provider returned error", "metadata": invalid.fields}
            return {"error": body | {"code": invalid.status}}
        return {"error": {"message": invalid.message, "code": invalid.status}}

    def check_effort(self, place, effort):
        """An effort that the model lacks is mapped to its nearest."""
        reasoning = self.body.get("reasoning", {})
        effort = reasoning.get("effort", effort)
        if effort and effort not in self.efforts:
            raise Invalid(f"reasoning.effort: Invalid option: expected one of {self.efforts}")
        self.thinks = self.p.thinking and effort != "none" and reasoning.get("enabled", True)

    def check(self):
        try:
            if self.p.model.startswith("anthropic/"):
                self.run = messages.Prompt(self.p, self._for_claude())
                self.run.check()
        except Invalid as invalid:
            raw = json.dumps(messages.error(invalid.message))
            raise Invalid(invalid.message, raw=raw, provider_name="Anthropic") from None
        super().check()

    def _for_claude(self):
        body = {"tools": [], "system": [], "messages": []}
        body["cache_control"] = self.body.get("cache_control")
        body["output_config"] = {"effort": self.body.get("reasoning")}
        for tool in self.body.get("tools", []):
            function = tool["function"] | {"cache_control": tool.get("cache_control")}
            body["tools"].append({"input_schema": function.pop("parameters", None), **function})
        for message in self.body["messages"]:
            role, blocks = message["role"], parts(message.get("content") or None)
            if role in ("system", "developer"):
                body["system"] += blocks
                continue
            if role == "tool":
                result = {"type": "tool_result", "tool_use_id": message["tool_call_id"]}
                role, blocks = "user", [result | {"content": blocks}]
            thinking = [
                {"type": "thinking", "thinking": d.get("text", ""), "signature": d.get("signature")}
                for d in message.get("reasoning_details", [])
            ]
            calls = [call | {"type": "tool_use"} for call in message.get("tool_calls", [])]
            body["messages"].append({"role": role, "content": [*thinking, *blocks, *calls]})
        return body

    def prompt(self):
        return self.run.seen() if self.run else super().prompt()

    def cache(self):
        return self.run.cache() if self.run else super().cache()

    def check_size(self, place):
        if (asked := self.tokens + (self.limit or 0)) > self.p.window:
            raise Invalid(
                f"This endpoint's maximum context length is {self.p.window} tokens. However, you "
                f"requested about {asked} tokens ({self.tokens} of text input, {self.limit or 0} "
                "in the output). Please reduce the length of either one."
            )

    def begin(self, reply):
        self.thoughts = 0
        yield b": OPENROUTER PROCESSING\n\n"
        yield from super().begin(reply)

    def think(self, text):
        form = "anthropic-claude-v1" if self.run else "unknown"
        detail = {"type": "reasoning.text", "format": form, "index": self.thoughts}
        self.thoughts += 1
        for each in fragments(text):
            yield {"reasoning": each, "reasoning_details": [detail | {"text": each}]}
        if self.run:
            yield {"reasoning_details": [detail | {"signature": self.run.sign(text)}]}

    def call_id(self):
        return new_id("toolu_01", 22) if self.run else super().call_id()

    def last(self, finish):
        yield self.chunk({}, finish)
        yield self.chunk({"content": ""}, usage=self.usage() | {"cost": self.cost()})
