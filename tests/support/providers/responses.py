"""OpenAI's Responses API, which here stores nothing. Refusals are worded as in public reports."""

import functools
import itertools
import time

from support.model import Think
from support.providers.chat import OpenAIRules, event
from support.providers.server import Call, Invalid, fragments, new_id, parts
from support.providers.shapes import Mismatch, Shape


def _item_id(prefix):
    return new_id(f"{prefix}_", 50, "0123456789abcdef")


class Responses(OpenAIRules):
    most_tools, longest_name = None, 128

    @staticmethod
    @functools.cache
    def shape():
        from openai.types.responses.response_create_params import ResponseCreateParamsBase

        # The service doesn't insist on these: OpenAI's own guides and Codex leave them out.
        optional = {
            "FunctionToolParam": ["strict"],
            "ResponseInputImageParam": ["detail"],
            "ResponseOutputMessageParam": ["id", "status", "type"],
            "ResponseOutputTextParam": ["annotations"],
        }
        extra = {"ResponseCreateParamsBase": {"stream": bool}}
        return Shape(ResponseCreateParamsBase, extra, optional)

    def prompt(self):
        effort = (self.body.get("reasoning") or {}).get("effort")
        return [effort, self.body.get("tools"), self.body.get("instructions"), *self.items]

    def check(self):
        body = self.body
        items = body.get("input", [])
        self.items = [{"role": "user", "content": items}] if isinstance(items, str) else items
        self.check_length("input", self.items, None)
        if body.get("store") is not False:
            self.p.faults.append("store isn't false, so the provider would keep the conversation")
        if previous := body.get("previous_response_id"):
            why = f"Previous response with id '{previous}' not found."
            raise Invalid(why, param="previous_response_id", code="previous_response_not_found")
        self.check_effort("reasoning.effort", (body.get("reasoning") or {}).get("effort"))
        self.check_sampling()
        if not self.p.thinking and "reasoning.encrypted_content" in (body.get("include") or []):
            raise Invalid("Encrypted content is not supported with this model.", param="include")
        self.check_tools(body.get("tools", []))
        self._check_content()
        self._check_reasoning()
        self._check_pairs()
        self.limit = body.get("max_output_tokens")
        if self.limit is not None and self.limit < 16:
            raise Invalid(
                "Invalid 'max_output_tokens': integer below minimum value. Expected a value >= 16, "
                f"but got {self.limit} instead.",
                param="max_output_tokens",
                code="integer_below_min_value",
            )
        self.check_size("max_output_tokens")

    def too_long(self):
        return Invalid(
            "Your input exceeds the context window of this model. Please adjust your input and try "
            "again.",
            param="input",
            code="context_length_exceeded",
        )

    def _check_content(self):
        for n, item in enumerate(self.items):
            for m, part in enumerate(parts(item.get("content") or item.get("output"))):
                kind = part.get("type", "")
                if item.get("role") == "assistant" and kind.startswith("input_"):
                    path, known = ("input", n, "content", m), "'output_text' and 'refusal'"
                    raise self.misshapen(Mismatch("value", path, known, kind))
                if kind == "input_image" and not self.p.vision:
                    raise Invalid("This model does not support image inputs.", param="input")

    def _check_reasoning(self):
        turn = max((n for n, i in enumerate(self.items) if i.get("role") == "user"), default=0)
        ids, sealed = set(), set()
        for n, item in enumerate(self.items):
            kind, own = item.get("type", "message"), item.get("id")
            if own in ids:
                raise Invalid(f"Duplicate item found with id {own}.", param="input")
            ids |= {own} - {None}
            prefix = {"function_call": "fc", "message": "msg", "reasoning": "rs"}.get(kind, "")
            if own and not own.startswith(prefix):
                why = f"'{own}'. Expected an ID that begins with '{prefix}'."
                raise Invalid(f"Invalid 'input[{n}].id': {why}", param=f"input[{n}].id")
            if kind in ("reasoning", "item_reference"):
                self._check_sealed(item, self.items[n + 1 : n + 2])
                sealed.add(own)
            elif (needed := self.p.issued.get(own)) and needed not in sealed:
                raise Invalid(
                    f"Item '{own}' of type '{kind}' was provided without its required 'reasoning' "
                    f"item: '{needed}'.",
                    param="input",
                )
            elif kind == "function_call" and n > turn and self.p.wants_reasoning:
                needed = self.p.issued.get(item["call_id"])
                if needed and needed not in sealed:
                    self.p.faults.append(f"input[{n}]: the call's reasoning item wasn't sent back")

    def _check_sealed(self, item, following):
        own = item["id"]
        if not item.get("encrypted_content"):
            raise Invalid(
                f"Item with id '{own}' not found. Items are not persisted when `store` is set to "
                "false. Try again with `store` set to true, or remove this item from your input.",
                404,
                param="input",
            )
        if self.p.issued.get(item["encrypted_content"]) != own:
            why = f"The encrypted content for item {own} could not be verified."
            raise Invalid(why, code="invalid_encrypted_content")
        if not following or following[0].get("role", "assistant") != "assistant":
            why = "was provided without its required following item."
            raise Invalid(f"Item '{own}' of type 'reasoning' {why}", param="input")

    def _check_pairs(self):
        calls, answered = [], set()
        for n, item in enumerate(self.items):
            call_id = item.get("call_id")
            if item.get("type") == "function_call":
                self.check_length(f"input[{n}].call_id", call_id, 64)
                self.check_name(f"input[{n}].name", item["name"])
                calls.append(call_id)
            elif item.get("type") == "function_call_output":
                if call_id not in calls:
                    why = f"No tool call found for function call output with call_id {call_id}."
                    raise Invalid(why, param="input")
                answered.add(call_id)
        for call_id in calls:
            if call_id not in answered:
                raise Invalid(f"No tool output found for function call {call_id}.", param="input")

    def _event(self, kind, **fields):
        value = {"type": f"response.{kind}", "sequence_number": next(self.numbers), **fields}
        return f"event: response.{kind}\n".encode() + event(value)

    def _about(self, kind, **fields):
        return self._event(kind, item_id=self.item["id"], output_index=len(self.done), **fields)

    def _response(self, kind, status, **fields):
        response = {"id": self.id, "object": "response", "created_at": int(time.time())}
        response |= {"model": self.p.model, "status": status, "output": self.done, "tools": []}
        response |= {"tool_choice": "auto", "parallel_tool_calls": True, "error": None}
        return self._event(kind, response=response | fields)

    def _open(self, prefix, **item):
        self.item = {"id": _item_id(prefix), **item}
        if prefix != "rs":
            self.p.issued[self.item["id"]] = self.reasoning
        return self._event("output_item.added", output_index=len(self.done), item=self.item)

    def _close(self, **fields):
        self.done.append(self.item | fields)
        self.item = None
        return self._event("output_item.done", output_index=len(self.done) - 1, item=self.done[-1])

    def _close_message(self):
        if self.item:
            part = {"type": "output_text", "text": self.text, "annotations": []}
            yield self._about("output_text.done", content_index=0, text=self.text, logprobs=[])
            yield self._about("content_part.done", content_index=0, part=part)
            yield self._close(status="completed", content=[part])

    def begin(self, reply):
        self.id, self.numbers, self.done = _item_id("resp"), itertools.count(), []
        self.item = self.reasoning = None
        self.cut = reply.pieces[-1] if reply.finish == "length" and reply.pieces else None
        yield self._response("created", "in_progress")
        yield self._response("in_progress", "in_progress")

    def piece(self, piece):
        if not isinstance(piece, str):
            yield from self._close_message()
        match piece:
            case str():
                if not self.item:
                    self.text, phase = "", "commentary" if self.called else "final_answer"
                    fields = {"role": "assistant", "status": "in_progress", "phase": phase}
                    yield self._open("msg", type="message", content=[], **fields)
                    part = {"type": "output_text", "text": "", "annotations": []}
                    yield self._about("content_part.added", content_index=0, part=part)
                self.text += piece
                yield self._about("output_text.delta", content_index=0, delta=piece, logprobs=[])
            case Think(text):
                yield from self._think(text)
            case Call(name, arguments):
                call = {"call_id": new_id("call_"), "name": name, "arguments": ""}
                self.p.issued[call["call_id"]] = self.reasoning
                yield self._open("fc", type="function_call", status="in_progress", **call)
                for fragment in fragments(arguments):
                    time.sleep(self.p.pace)
                    yield self._about("function_call_arguments.delta", delta=fragment)
                yield self._about("function_call_arguments.done", arguments=arguments)
                status = "incomplete" if piece is self.cut else "completed"
                yield self._close(status=status, arguments=arguments)

    def _think(self, text):
        sealed, summary = new_id("gAAAAA", 120), []
        yield self._open("rs", type="reasoning", summary=[], encrypted_content=sealed[:40])
        self.reasoning = self.p.issued[sealed] = self.item["id"]
        if text and (self.body.get("reasoning") or {}).get("summary"):
            summary = [{"type": "summary_text", "text": text}]
            about = functools.partial(self._about, summary_index=0)
            yield about("reasoning_summary_part.added", part=summary[0] | {"text": ""})
            yield from (about("reasoning_summary_text.delta", delta=f) for f in fragments(text))
            yield about("reasoning_summary_text.done", text=text)
            yield about("reasoning_summary_part.done", part=summary[0])
        yield self._close(summary=summary, encrypted_content=sealed)

    def end(self, reply):
        yield from self._close_message()
        usage = {
            "input_tokens": self.tokens,
            "input_tokens_details": {
                "cached_tokens": self.cached,
                "cache_write_tokens": self.written,
            },
            "output_tokens": self.output,
            "output_tokens_details": {"reasoning_tokens": self.thought},
            "total_tokens": self.tokens + self.output,
        }
        if reply.finish == "stop":
            yield self._response("completed", "completed", usage=usage)
        elif reply.finish in ("server_error", "rate_limit_exceeded", "invalid_prompt"):
            error = {"code": reply.finish, "message": "The model failed to generate a response."}
            yield self._response("failed", "failed", error=error)
        else:
            why = {"reason": "max_output_tokens" if reply.finish == "length" else reply.finish}
            yield self._response("incomplete", "incomplete", usage=usage, incomplete_details=why)
