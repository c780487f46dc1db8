"""OpenAI's Chat Completions, and the rules that its Responses API shares with it."""

import functools
import json
import re
import time

from support.model import Think
from support.providers.server import (
    Call,
    Exchange,
    Invalid,
    fragments,
    new_id,
    parts,
    schema_error,
    subschemas,
)
from support.providers.shapes import Shape


def error(message, type="invalid_request_error", param=None, code=None):
    return {"error": {"message": message, "type": type, "param": param, "code": code}}


def event(value):
    return f"data: {json.dumps(value)}\n\n".encode()


def openai_shape(extra=None, **top):
    from openai.types.chat.completion_create_params import CompletionCreateParamsBase as Request

    return Shape(Request, {Request.__name__: {"stream": bool, **top}, **(extra or {})})


class OpenAIRules(Exchange):
    """Limits that the SDK's types don't state are worded as in public bug reports."""

    efforts = ("none", "low", "medium", "high", "xhigh")
    most_tools, longest_name = 128, 64

    def error(self, invalid):
        return error(invalid.message, **invalid.fields)

    def misshapen(self, mismatch):
        place, expected = mismatch.indexed, mismatch.expected
        message, code = {
            "unknown": (f"Unknown parameter: '{place}'.", "unknown_parameter"),
            "missing": (f"Missing required parameter: '{place}'.", "missing_required_parameter"),
            "value": (
                f"Invalid value: {mismatch.value!r}. Supported values are: {expected}.",
                "invalid_value",
            ),
            "type": (f"Invalid type for '{place}': expected {expected}.", "invalid_type"),
        }[mismatch.kind]
        return Invalid(message, param=place, code=code)

    def check_length(self, place, value, most):
        kind = "string" if isinstance(value, str) else "array"
        if not value:
            why = f"empty {kind}. Expected a minimum length of 1."
            raise Invalid(f"Invalid '{place}': {why}", param=place, code=f"empty_{kind}")
        if most and len(value) > most:
            some = f"{'a' if kind == 'string' else 'an'} {kind}"
            raise Invalid(
                f"Invalid '{place}': {kind} too long. Expected {some} with maximum length {most}, "
                f"but got {some} with length {len(value)} instead.",
                param=place,
                code=f"{kind}_above_max_length",
            )

    def check_tools(self, functions, suffix=""):
        if functions:
            self.check_length("tools", functions, self.most_tools)
        for n, function in enumerate(functions):
            if "name" in function:
                self.check_name(f"tools[{n}]{suffix}.name", function["name"])
            schema, refuses = function.get("parameters"), self.p.refuses_schema
            if schema and (why := self.schema_fault(schema, function.get("strict"))):
                raise self.bad_schema(n, suffix, function["name"], why)
            if schema and refuses and refuses(schema):
                raise self.bad_schema(n, suffix, function["name"], "the schema is not supported.")
        if self.body.get("tool_choice") != "none":
            self.declared = {function.get("name") for function in functions}

    def check_name(self, place, name):
        self.check_length(place, name, self.longest_name)
        if not re.fullmatch("[a-zA-Z0-9_-]+", name):
            raise Invalid(
                f"Invalid '{place}': string does not match pattern. Expected a string that matches "
                "the pattern '^[a-zA-Z0-9_-]+$'.",
                param=place,
                code="invalid_value",
            )

    def bad_schema(self, n, suffix, name, why):
        fields = {"param": f"tools[{n}]{suffix}.parameters", "code": "invalid_function_parameters"}
        return Invalid(f"Invalid schema for function '{name}': {why}", **fields)

    def schema_fault(self, schema, strict):
        if schema.get("type") != "object":
            got = schema.get("type")
            return f"""schema must be a JSON Schema of 'type: "object"', got 'type: "{got}"'."""
        if schema.keys() & {"oneOf", "anyOf", "allOf", "enum", "not"}:
            return (
                "schema must have type 'object' and not have 'oneOf'/'anyOf'/'allOf'/'enum'/'not' "
                "at the top level."
            )
        if why := schema_error(schema):
            return why
        for path, each in subschemas(schema):
            if "array" in each.get("type", "") and "items" not in each:
                return f"In context={path}, array schema missing items."
            if strict and each.get("type") == "object":
                if each.get("additionalProperties") is not False:
                    why = "'additionalProperties' is required to be supplied and to be false."
                    return f"In context={path}, {why}"
                if set(each.get("properties", {})) - set(each.get("required", [])):
                    return (
                        f"In context={path}, 'required' is required to be supplied and to be an "
                        "array including every key in properties."
                    )
        return None

    def unsupported(self, place, advice=""):
        message = f"Unsupported parameter: '{place}' is not supported with this model.{advice}"
        return Invalid(message, param=place, code="unsupported_parameter")

    def check_effort(self, place, effort):
        efforts = self.efforts if self.p.efforts is None else self.p.efforts
        self.thinks = bool(self.p.thinking) and effort != "none"
        if effort and not (self.p.thinking and efforts):
            raise self.unsupported(place)
        if effort and effort not in efforts:
            raise Invalid(
                f"Unsupported value: '{place}' does not support '{effort}' with this model. "
                f"Supported values are: {', '.join(map(repr, efforts))}.",
                param=place,
                code="unsupported_value",
            )

    def check_sampling(self):
        for name in ("temperature", "top_p"):
            if self.thinks and self.body.get(name) not in (None, 1):
                raise self.unsupported(name)

    def check_size(self, place):
        if (self.limit or 0) > self.p.max_output:
            raise self.too_much_output(place)
        if self.tokens > self.p.window:
            raise self.too_long()

    def too_much_output(self, place):
        return Invalid(
            f"max_tokens is too large: {self.limit}. This model supports at most "
            f"{self.p.max_output} completion tokens, whereas you provided {self.limit}.",
            param=place,
            code="invalid_value",
        )


class Chat(OpenAIRules):
    """What other providers' dialects start from."""

    longest_id = None
    tool_images = False
    whole_calls = False
    reasoning_key = None

    shape = staticmethod(functools.cache(openai_shape))

    def prompt(self):
        return [self.body.get("tools"), *self.body["messages"]]

    def check(self):
        body = self.body
        self.check_length("messages", body["messages"], None)
        if body.get("tools") == []:
            self.check_length("tools", [], None)
        self.check_effort("reasoning_effort", body.get("reasoning_effort"))
        self.check_tools(
            [tool.get("function", {}) for tool in body.get("tools") or []], ".function"
        )
        self.check_messages(body["messages"])
        place = "max_completion_tokens" if "max_completion_tokens" in body else "max_tokens"
        self.limit = body.get(place)
        self.check_size(place)

    def too_long(self):
        return Invalid(
            f"This model's maximum context length is {self.p.window} tokens. However, your "
            f"messages resulted in {self.tokens} tokens. Please reduce the length of the messages.",
            param="messages",
            code="context_length_exceeded",
        )

    def validate(self):
        # This has words of its own, which come before the type's.
        for n, message in enumerate(self.body.get("messages", [])):
            if any(part.get("type") == "image_url" for part in parts(message.get("content"))):
                role = message.get("role")
                if not self.p.vision:
                    why = "Invalid content type. image_url is only supported by certain models."
                    raise Invalid(why, param=f"messages.[{n}].content")
                if role != "user" and not (role == "tool" and self.tool_images):
                    raise Invalid(
                        f"Invalid 'messages[{n}]'. Image URLs are only allowed for messages with "
                        f"role 'user', but this message with role '{role}' contains an image URL.",
                        param=f"messages[{n}]",
                        code="invalid_value",
                    )
        super().validate()

    def check_messages(self, messages):
        awaited = []
        for n, message in enumerate([*messages, {"role": None}]):
            if message["role"] == "tool":
                if message.get("tool_call_id") not in awaited:
                    raise self.stray_result(n)
                awaited.remove(message["tool_call_id"])
                continue
            if awaited:
                raise self.unanswered(awaited)
            calls = message.get("tool_calls")
            if calls == []:
                self.check_length(f"messages[{n}].tool_calls", calls, None)
            if message["role"] == "assistant" and message.get("content") is None and not calls:
                why = "Invalid value for 'content': expected a string, got null."
                raise Invalid(why, param=f"messages.[{n}].content")
            awaited = [call.get("id") for call in calls or []]
            for m, each in enumerate(awaited):
                self.check_length(f"messages[{n}].tool_calls[{m}].id", each, self.longest_id)

    def stray_result(self, n):
        return Invalid(
            "Invalid parameter: messages with role 'tool' must be a response to a preceeding "
            "message with 'tool_calls'.",
            param=f"messages.[{n}].role",
        )

    def unanswered(self, ids):
        return Invalid(
            "An assistant message with 'tool_calls' must be followed by tool messages responding "
            "to each 'tool_call_id'. The following tool_call_ids did not have response messages: "
            + ", ".join(ids),
            param="messages",
        )

    def this_turn(self):
        """The model's messages since the user's last, with their places."""
        messages = list(enumerate(self.body["messages"]))
        start = max((n for n, each in messages if each["role"] == "user"), default=0)
        return [(n, each) for n, each in messages[start:] if each["role"] == "assistant"]

    def chunk(self, delta, finish=None, **more):
        choices = [] if delta is None else [{"index": 0, "delta": delta, "finish_reason": finish}]
        head = {"id": self.id, "object": "chat.completion.chunk", "created": int(time.time())}
        return event(head | {"model": self.p.model, "choices": choices, **more})

    def begin(self, reply):
        self.id, self.calls = new_id("chatcmpl-"), 0
        yield self.chunk({"role": "assistant", "content": ""})

    def piece(self, piece):
        match piece:
            case str():
                yield self.chunk({"content": piece})
            case Think(text):
                yield from map(self.chunk, self.think(text))
            case Call(name, arguments):
                function = {"name": name, "arguments": arguments if self.whole_calls else ""}
                yield self.chunk({"tool_calls": [self.opening(function)]})
                for fragment in () if self.whole_calls else fragments(arguments):
                    time.sleep(self.p.pace)
                    more = {"index": self.calls, "function": {"arguments": fragment}}
                    yield self.chunk({"tool_calls": [more]})
                self.calls += 1
            case _:
                yield self.chunk(piece)

    def think(self, text):
        return [{self.reasoning_key: each} for each in fragments(text) if self.reasoning_key]

    def call_id(self):
        return new_id("call_")

    def opening(self, function):
        return {"index": self.calls, "id": self.call_id(), "type": "function", "function": function}

    def usage(self):
        written = {"cache_write_tokens": self.written} if self.written else {}
        return {
            "prompt_tokens": self.tokens,
            "completion_tokens": self.output,
            "total_tokens": self.tokens + self.output,
            "prompt_tokens_details": {"cached_tokens": self.cached, **written},
            "completion_tokens_details": {"reasoning_tokens": self.thought},
        }

    def end(self, reply):
        yield from self.last(
            "tool_calls" if self.called and reply.finish == "stop" else reply.finish
        )
        yield b"data: [DONE]\n\n"

    def last(self, finish):
        yield self.chunk({}, finish)
        if (self.body.get("stream_options") or {}).get("include_usage"):
            yield self.chunk(None, usage=self.usage())


class OpenAIChat(Chat):
    longest_id = 40

    def check(self):
        body, p = self.body, self.p
        if p.responses_only:
            why = "This model is only supported in v1/responses and not in v1/chat/completions."
            raise Invalid(why, 404, param="model")
        if p.responses_only_tools and body.get("tools") and body.get("reasoning_effort") != "none":
            raise Invalid(
                f"Function tools with reasoning_effort are not supported for {p.model} in "
                "/v1/chat/completions. To use function tools, use /v1/responses or set "
                "reasoning_effort to 'none'.",
                param="reasoning_effort",
            )
        if p.thinking and "max_tokens" in body:
            raise self.unsupported("max_tokens", " Use 'max_completion_tokens' instead.")
        for name in ("tool_choice", "parallel_tool_calls"):
            if name in body and "tools" not in body:
                why = f"'{name}' is only allowed when 'tools' are specified."
                raise Invalid(f"Invalid value for '{name}': {why}", param=name)
        super().check()
        self.check_sampling()
