"""Gemini, in its native format and in OpenAI's. Refusals are worded as in public bug reports."""

import base64
import functools
import json
import os
import re
from typing import Literal

from pydantic.alias_generators import to_camel
from typing_extensions import TypedDict

from support.model import Think
from support.providers.chat import event
from support.providers.dialects import ASSISTANT, Dialect, shape_of
from support.providers.server import (
    Call,
    Exchange,
    Invalid,
    fragments,
    new_id,
    schema_error,
    subschemas,
)
from support.providers.shapes import Shape

# The documentation offers these for calls that another model made.
_EXEMPT = [b"skip_thought_signature_validator", b"context_engineering_is_the_way_to_go"]
_EXEMPT = [form.decode() for each in _EXEMPT for form in (each, base64.b64encode(each))]


def error(message, code=400, status="INVALID_ARGUMENT"):
    return {"error": {"code": code, "message": message, "status": status}}


def _camel(value):
    """Keys in one of their two spellings, except within what the caller or the model wrote."""
    if isinstance(value, list):
        return [_camel(each) for each in value]
    if not isinstance(value, dict):
        return value
    free = ("args", "response", "parameters", "parametersJsonSchema")
    named = {to_camel(key) if "_" in key else key: item for key, item in value.items()}
    return {key: item if key in free else _camel(item) for key, item in named.items()}


class _Rules:
    """What holds in both formats."""

    efforts = ("minimal", "low", "medium", "high")
    most_tools = 512
    signed = False

    def misshapen(self, mismatch):
        if mismatch.kind == "unknown":
            at = mismatch._replace(path=mismatch.path[:-1]).indexed
            name = f'"{mismatch.path[-1]}"' + f" at '{at}'" * bool(at)
            return Invalid(
                f"Invalid JSON payload received. Unknown name {name}: Cannot find field."
            )
        return Invalid(f"Invalid value at '{mismatch.indexed}', {json.dumps(mismatch.value)}")

    def check_functions(self, functions):
        if len(functions) > self.most_tools:
            raise Invalid(f"At most {self.most_tools} function declarations can be specified.")
        names = []
        for n, function in enumerate(functions):
            place = f"* GenerateContentRequest.tools[0].function_declarations[{n}]"
            if not re.fullmatch(
                r"[a-zA-Z_][a-zA-Z0-9_.:-]{0,127}", name := function.get("name", "")
            ):
                raise Invalid(
                    f"{place}.name: Invalid function name. Must start with a letter or an "
                    "underscore. Must be alphameric (a-z, A-Z, 0-9), underscores (_), dots (.), "
                    "colons (:), or dashes (-), with a maximum length of 128."
                )
            if name in names:
                raise Invalid(f"Duplicate function declaration found: {name}")
            names.append(name)
            if "parameters" in function and "parametersJsonSchema" in function:
                raise Invalid(f"{place}: parameters and parameters_json_schema are exclusive.")
            schema = function.get("parameters") or function.get("parametersJsonSchema")
            refuses = self.p.refuses_schema
            if schema and refuses and refuses(schema):
                raise Invalid(f"{place}.parameters: the schema is not supported.")
            if why := schema_error(function.get("parametersJsonSchema", {})):
                raise Invalid(f"{place}.parameters_json_schema: {why}")
            for path, each in subschemas(function.get("parameters")):
                at = ".".join([f"{place}.parameters", *path])
                if str(each.get("type")).lower() == "array" and "items" not in each:
                    raise Invalid(f"{at}.items: missing field.")
                if set(each.get("required", [])) - set(each.get("properties", {})):
                    raise Invalid(f"{at}.required[0]: property is not defined")
        return names

    def sign(self):
        """Only the first call of a reply is signed."""
        if self.signed or not self.p.thinking:
            return None
        self.signed = base64.b64encode(os.urandom(48)).decode()
        self.p.issued[self.signed] = True
        return self.signed

    def check_signature(self, signature, name, position):
        if self.p.thinking and not signature:
            raise Invalid(
                "Function call is missing a thought_signature in functionCall parts. This is "
                "required for tools to work correctly, and missing thought_signature may lead to "
                f"degraded model performance. Additional data, function call `default_api:{name}` "
                f", position {position + 1}. Please refer to "
                "https://ai.google.dev/gemini-api/docs/thought-signatures for more details."
            )
        if signature and signature not in _EXEMPT:
            plain = signature.translate(str.maketrans("-_", "+/"))
            if plain not in self.p.issued:
                raise Invalid("Corrupted thought signature.")

    def unanswered(self, ids):
        return Invalid(
            "Please ensure that the number of function response parts is equal to the number of "
            "function call parts of the function call turn."
        )

    def stray_result(self, n):
        why = "function response turn comes immediately after a function call turn."
        return Invalid(f"Please ensure that {why}")

    def too_long(self):
        return Invalid(
            f"The input token count ({self.tokens}) exceeds the maximum number of tokens allowed "
            f"({self.p.window})."
        )

    def too_much_output(self, place):
        return Invalid(
            f"Unable to submit request because it has a maxOutputTokens value of {self.limit} but "
            f"the supported range is from 1 (inclusive) to {self.p.max_output + 1} (exclusive). "
            "Update the value and try again."
        )


class GeminiChat(_Rules, Dialect):
    """Calls come whole and without an index, and end with "stop", as public bug reports show."""

    shape = shape_of(
        extra={
            ASSISTANT: {"extra_content": dict},
            "ChatCompletionMessageFunctionToolCallParam": {"extra_content": dict},
        },
        extra_body=dict,
        # OpenAI's, but unknown here.
        **dict.fromkeys(["store", "prompt_cache_key", "metadata", "logit_bias"], None),
    )
    whole_calls = True
    undeclared_finish = "function_call_filter: UNEXPECTED_TOOL_CALL"

    def error(self, invalid):
        return [error(invalid.message)]

    def check_tools(self, functions, suffix=""):
        declared = [
            {"name": f["name"], "parametersJsonSchema": f.get("parameters", {})} for f in functions
        ]
        names = self.check_functions(declared)
        self.declared = () if self.body.get("tool_choice") == "none" else names

    def check(self):
        super().check()
        self.config = self.body.get("extra_body", {}).get("google", {}).get("thinking_config", {})
        if self.config and self.body.get("reasoning_effort"):
            why = (
                "Expected one of either `reasoning_effort` or custom `thinking_config`; found both."
            )
            raise Invalid(why)
        for n, message in self.this_turn():
            for call in message.get("tool_calls", [])[:1]:
                signature = call.get("extra_content", {}).get("google", {}).get("thought_signature")
                self.check_signature(signature, call["function"]["name"], n)

    def think(self, text):
        if self.config.get("include_thoughts"):
            yield {"content": f"<thought>{text}", "extra_content": {"google": {"thought": True}}}
            yield {"content": "</thought>"}

    def opening(self, function):
        call = {"id": new_id(length=8).lower(), "type": "function", "function": function}
        if signature := self.sign():
            call["extra_content"] = {"google": {"thought_signature": signature}}
        return call

    def last(self, finish):
        """Thinking is in the total alone."""
        usage = self.usage() | {"completion_tokens": self.output - self.thought}
        del usage["completion_tokens_details"]
        asked = (self.body.get("stream_options") or {}).get("include_usage")
        finish = "stop" if finish == "tool_calls" else finish
        yield self.chunk({}, finish, **{"usage": usage} if asked else {})


class GenerateContent(_Rules, Exchange):
    undeclared_finish = "UNEXPECTED_TOOL_CALL"

    @staticmethod
    @functools.cache
    def shape():
        from google.genai import types

        fields = {
            "contents": list[types.Content],
            "system_instruction": types.Content,
            "tools": list[types.Tool],
            "tool_config": types.ToolConfig,
            "generation_config": types.GenerationConfig,
            "safety_settings": list[types.SafetySetting],
            "cached_content": str,
            "labels": dict[str, str],
        }
        fields |= {to_camel(name): hint for name, hint in fields.items()}
        extra = {"Content": {"role": Literal["user", "model", "system"]}}
        extra["Schema"] = {"$ref": str, "$defs": dict[str, types.Schema]}
        return Shape(TypedDict("Request", fields), extra)

    @property
    def streamed(self):
        return "alt=sse" in self.target

    def error(self, invalid):
        return error(invalid.message)

    def prompt(self):
        return [self.body.get("systemInstruction"), self.body.get("tools"), *self.body["contents"]]

    def check(self):
        body = self.body = _camel(self.body)
        if not body.get("contents"):
            raise Invalid(
                "Unable to submit request because at least one contents field is required."
            )
        functions = [
            f for tool in body.get("tools", []) for f in tool.get("functionDeclarations", [])
        ]
        names = self.check_functions(functions)
        mode = body.get("toolConfig", {}).get("functionCallingConfig", {}).get("mode")
        self.declared = () if mode == "NONE" else names
        self._check_contents(body["contents"])
        generation = body.get("generationConfig", {})
        self.config, self.thinks = generation.get("thinkingConfig", {}), self.p.thinking
        level = self.config.get("thinkingLevel", "").lower()
        if level and "thinkingBudget" in self.config:
            raise Invalid("You can only set only one of thinking budget and thinking level.")
        efforts = self.efforts if self.p.efforts is None else self.p.efforts
        if level and not (self.thinks and level in efforts):
            raise Invalid(f"Thinking level {level.upper()} is not supported for this model.")
        self.limit = generation.get("maxOutputTokens")
        if (self.limit or 0) > self.p.max_output:
            raise self.too_much_output("maxOutputTokens")
        if self.tokens > self.p.window:
            raise self.too_long()

    def _check_contents(self, contents):
        awaited, turn = 0, []
        for n, content in enumerate(contents):
            role, parts = content.get("role"), content.get("parts")
            if role not in ("user", "model"):
                raise Invalid("Please use a valid role: user, model.")
            if not parts:
                why = "it must include at least one parts field, which describes the prompt input."
                raise Invalid(f"Unable to submit request because {why}")
            if role == "user" and all(part == {"text": ""} for part in parts):
                raise Invalid("Unable to submit request because it must have a text parameter.")
            results = [part["functionResponse"] for part in parts if "functionResponse" in part]
            inner = [part for result in results for part in result.get("parts", [])]
            if not self.p.vision and any("inlineData" in part for part in [*parts, *inner]):
                raise Invalid("Image input modality is not enabled for this model")
            if role == "model":  # The SDK's chats send a reply back as one content for each chunk.
                calls = [part for part in parts if "functionCall" in part]
                turn += [(n, calls[0])] if calls and not awaited else []
                awaited += len(calls)
                continue
            if len(results) != awaited:
                raise self.unanswered(()) if awaited else self.stray_result(n)
            # The documentation starts a turn at the user's last message that isn't a result.
            awaited, turn = 0, turn if results else []
        if awaited:
            raise self.unanswered(())
        for n, part in turn:
            self.check_signature(part.get("thoughtSignature"), part["functionCall"].get("name"), n)

    def _chunk(self, part, usage=None, **more):
        candidate = {"content": {"role": "model", "parts": [part]}, **more}
        usage = {"trafficType": "ON_DEMAND", **(usage or {})}
        head = {"modelVersion": self.p.model, "responseId": self.id}
        return event({"candidates": [candidate], "usageMetadata": usage, **head})[:-2] + b"\r\n\r\n"

    def _signed(self, part):
        return part | {"thoughtSignature": signature} if (signature := self.sign()) else part

    def begin(self, reply):
        self.id = new_id()
        return ()

    def piece(self, piece):
        match piece:
            case str():
                yield self._chunk({"text": piece})
            case Think(text):
                for each in fragments(text) if self.config.get("includeThoughts") else ():
                    yield self._chunk({"text": each, "thought": True})
            case Call(name, arguments):
                try:
                    call = {"name": name, "args": json.loads(arguments)}
                except ValueError:  # A call that was cut off isn't sent.
                    return
                yield self._chunk(self._signed({"functionCall": call}))
            case _:
                yield self._chunk(piece)

    def end(self, reply):
        usage = {
            "promptTokenCount": self.tokens,
            "cachedContentTokenCount": self.cached,
            "candidatesTokenCount": self.output - self.thought,
            "thoughtsTokenCount": self.thought,
            "totalTokenCount": self.tokens + self.output,
        }
        usage = {name: count for name, count in usage.items() if count}
        finish = {"stop": "STOP", "length": "MAX_TOKENS"}.get(reply.finish, reply.finish)
        yield self._chunk(self._signed({"text": ""}), usage, finishReason=finish)
