"""Each provider's paths, key, model listing, and refusals that don't depend on the format.

The refusals are worded as in public bug reports.
"""

from support.model import Refuse
from support.providers import chat, messages
from support.providers.chat import Chat, OpenAIChat
from support.providers.messages import Messages
from support.providers.responses import Responses
from support.providers.server import Provider

_CREATED = 1_780_000_000


class OpenAI(Provider):
    model, owner = "gpt-5.5", "system"
    chat_format = OpenAIChat
    has_responses = True

    @property
    def formats(self):
        more = {f"{self.prefix}/responses": Responses} if self.has_responses else {}
        return {f"{self.prefix}/chat/completions": self.chat_format, **more}

    def card(self):
        return {"id": self.model, "object": "model", "created": _CREATED, "owned_by": self.owner}

    def listing(self):
        return {
            f"{self.prefix}/models": {"object": "list", "data": [self.card()]},
            f"{self.prefix}/models/{self.model}": self.card(),
        }

    def bad_key(self):
        why = "You can find your API key at https://platform.openai.com/account/api-keys."
        return Refuse(401, chat.error(f"Incorrect API key provided. {why}", code="invalid_api_key"))

    def no_model(self, name):
        why = f"The model `{name}` does not exist or you do not have access to it."
        return Refuse(404, chat.error(why, code="model_not_found"))

    def no_path(self, path):
        return Refuse(404, chat.error(f"Invalid URL (POST {path})"))

    def no_credit(self):
        why = "You exceeded your current quota, please check your plan and billing details."
        return Refuse(429, chat.error(why, "insufficient_quota", code="insufficient_quota"))


class AzureChat(OpenAIChat):
    def begin(self, reply):
        """The verdict on the prompt comes first, in a chunk with no choices."""
        verdict = [{"prompt_index": 0, "content_filter_results": {}}]
        blank = {"id": "", "object": "", "created": 0, "model": "", "choices": []}
        yield chat.event(blank | {"prompt_filter_results": verdict})
        yield from super().begin(reply)


class Azure(OpenAI):
    prefix, key_headers = "/openai/v1", ("api-key", "authorization")
    chat_format = AzureChat

    def bad_key(self):
        why = "Access denied due to invalid subscription key or wrong API endpoint."
        return Refuse(401, {"error": {"code": "401", "message": why}})

    def no_model(self, name):
        why = "The API deployment for this resource does not exist."
        return Refuse(404, {"error": {"code": "DeploymentNotFound", "message": why}})

    def no_path(self, path):
        return Refuse(404, {"error": {"code": "404", "message": "Resource not found"}})


class Anthropic(Provider):
    model, key_headers = "claude-sonnet-5-5", ("x-api-key", "authorization")

    @property
    def formats(self):
        return {"/v1/messages": Messages}

    def get(self, target, headers):
        if "anthropic-version" not in headers and self.admits(target, headers):
            return Refuse(400, messages.error("anthropic-version: header is required"))
        return super().get(target, headers)

    def listing(self):
        def flags(**values):
            return {name: {"supported": bool(value)} for name, value in values.items()}

        efforts, kind = Messages.efforts(self), self.thinking
        levels = flags(**{level: level in efforts for level in messages.EFFORTS})
        kinds = flags(adaptive=kind == "adaptive", enabled=kind == "budget")
        able = flags(image_input=self.vision, pdf_input=self.vision, batch=1, citations=1)
        able |= flags(structured_outputs=1, async_tools=0, code_execution=0, context_management=0)
        able["server_tools"] = {"supported": False, **flags(code_execution=0, web_search=0)}
        able["effort"] = {"supported": bool(efforts), **levels}
        able["thinking"] = {
            "supported": bool(kind),
            "types": kinds | flags(disabled=1, between_tools=0),
        }
        card = {"type": "model", "id": self.model, "display_name": self.model}
        card |= {"created_at": "2026-06-01T00:00:00Z", "lifecycle": "active", "capabilities": able}
        card |= {"max_input_tokens": self.window, "max_tokens": self.max_output}
        page = {"data": [card], "has_more": False, "first_id": self.model, "last_id": self.model}
        return {"/v1/models": page, f"/v1/models/{self.model}": card}

    def bad_key(self):
        return Refuse(401, messages.error("invalid x-api-key", "authentication_error"))

    def no_model(self, name):
        return Refuse(404, messages.error(f"model: {name}", "not_found_error"))

    def no_path(self, path):
        return Refuse(404, messages.error("Not found", "not_found_error"))

    def no_credit(self):
        why = "Your credit balance is too low to access the Anthropic API. Please go to Plans & "
        return Refuse(400, messages.error(why + "Billing to upgrade or purchase credits."))


class OpenWeightChat(Chat):
    reasoning_key = "reasoning"


class Bedrock(OpenAI):
    """The bedrock-mantle endpoint. Which model is under which path is as litellm has it."""

    model, prefix = "anthropic.claude-sonnet-5-5", ""
    key_headers = ("authorization", "x-api-key")

    @property
    def formats(self):
        if self.model.startswith("anthropic."):
            return {"/anthropic/v1/messages": Messages}
        if self.model.startswith("openai.gpt-") and "gpt-oss" not in self.model:
            return {"/openai/v1/responses": Responses, "/openai/v1/chat/completions": OpenAIChat}
        more = {"/v1/responses": Responses} if "gpt-oss" in self.model else {}
        return {"/v1/chat/completions": OpenWeightChat, **more}

    def listing(self):
        return {f"/v1{path}": page for path, page in super().listing().items()}

    def bad_key(self):
        why = "Invalid bearer token"
        return Refuse(401, chat.error(why, "permission_denied_error", code="invalid_api_key"))


SERVICES = {each.__name__.lower(): each for each in (OpenAI, Azure, Anthropic, Bedrock)}
