"""Each provider's paths, key, model listing, and refusals that don't depend on the format.

The refusals are worded as in public bug reports.
"""

from support.model import Refuse
from support.providers import chat, dialects, gemini, messages
from support.providers.chat import OpenAIChat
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
        return {"/v1/chat/completions": dialects.Dialect, **more}

    def listing(self):
        return {f"/v1{path}": page for path, page in super().listing().items()}

    def bad_key(self):
        why = "Invalid bearer token"
        return Refuse(401, chat.error(why, "permission_denied_error", code="invalid_api_key"))


class Compatible(OpenAI):
    has_responses = False

    def modalities(self):
        return ["text", "image"] if self.vision else ["text"]

    def bad_key(self):
        return Refuse(401, chat.error("Invalid API Key", code="invalid_api_key"))


class Gemini(Compatible):
    """Its own paths take the key in x-goog-api-key, and OpenAI's take it as a bearer token."""

    model, prefix, chat_format = "gemini-3.5-flash", "/v1beta/openai", gemini.GeminiChat
    key_headers = ("x-goog-api-key",)

    def admits(self, target, headers):
        if target.startswith(self.prefix):
            return headers["authorization"] == f"Bearer {self.key}"
        return super().admits(target, headers)

    def card(self):
        return {"id": f"models/{self.model}", "object": "model", "owned_by": "google"}

    def listing(self):
        card = {"name": f"models/{self.model}", "version": "001", "displayName": self.model}
        card |= {"inputTokenLimit": self.window, "outputTokenLimit": self.max_output}
        card |= {"supportedGenerationMethods": ["generateContent"], "thinking": bool(self.thinking)}
        pages = super().listing()
        for folder in ("/v1/models", "/v1beta/models"):
            pages |= {folder: {"models": [card]}, f"{folder}/{self.model}": card}
        return pages

    def bad_key(self):
        return Refuse(400, [gemini.error("API key not valid. Please pass a valid API key.")])

    def no_model(self, name):
        why = "is not found for API version v1beta, or is not supported for generateContent."
        return Refuse(404, [gemini.error(f"models/{name} {why}", 404, "NOT_FOUND")])

    def no_path(self, path):
        return Refuse(404, "")

    def no_credit(self):
        why = "You exceeded your current quota, please check your plan and billing details."
        return Refuse(429, [gemini.error(why, 429, "RESOURCE_EXHAUSTED")])


class Vertex(Provider):
    """Express mode, which lists no models."""

    model, key_headers = "gemini-3.5-flash", ("x-goog-api-key",)

    @property
    def formats(self):
        path = f"/v1/publishers/google/models/{self.model}:streamGenerateContent"
        return {path: gemini.GenerateContent}

    def listing(self):
        return {}

    def bad_key(self):
        why = "API keys are not supported by this API. Expected OAuth2 access token or other "
        why += "authentication credentials that assert a principal."
        return Refuse(401, gemini.error(why, 401, "UNAUTHENTICATED"))

    def no_model(self, name):
        why = f"Publisher Model `{name}` was not found or your project does not have access to it."
        return Refuse(404, gemini.error(why, 404, "NOT_FOUND"))

    def no_path(self, path):
        if path.startswith("/v1/publishers/") and path.endswith(":streamGenerateContent"):
            return self.no_model(path.removeprefix("/v1/").partition(":")[0])
        return Refuse(404, "<!DOCTYPE html><title>Error 404 (Not Found)!!1</title>")

    def no_credit(self):
        why = "This API method requires billing to be enabled."
        return Refuse(403, gemini.error(why, 403, "PERMISSION_DENIED"))


class Mistral(Compatible):
    model, owner, chat_format = "mistral-medium-latest", "mistralai", dialects.MistralChat

    def card(self):
        efforts = self.chat_format.efforts if self.efforts is None else self.efforts
        able = {"completion_chat": True, "function_calling": True, "vision": self.vision}
        return super().card() | {
            "type": "base",
            "aliases": [],
            "capabilities": able | {"reasoning": bool(self.thinking)},
            "max_context_length": self.window,
            "reasoning_efforts": list(efforts) if self.thinking else None,
        }

    def bad_key(self):
        return Refuse(401, {"detail": "Unauthorized"})

    def no_model(self, name):
        body = {"object": "error", "message": f"Invalid model: {name}", "type": "invalid_model"}
        return Refuse(400, body | {"param": None, "code": "1500"})

    def no_path(self, path):
        return Refuse(404, {"message": "no Route matched with those values"})

    def no_credit(self):
        return Refuse(402, {"detail": "Check your subscription on https://admin.mistral.ai"})


class Groq(Compatible):
    model, prefix, chat_format = "openai/gpt-oss-120b", "/openai/v1", dialects.GroqChat

    def card(self):
        limits = {"context_window": self.window, "max_completion_tokens": self.max_output}
        return super().card() | {"active": True, **limits}

    def no_path(self, path):
        return Refuse(404, chat.error(f"Unknown request URL: POST {path}.", code="unknown_url"))

    def no_credit(self):
        why = "Organization has blocked API access because a spend alert threshold was met."
        return Refuse(400, chat.error(why, code="blocked_api_access"))


class XAI(Compatible):
    model, owner, chat_format = "grok-4.7", "xai", dialects.XAIChat
    has_responses = True

    def listing(self):
        """Prices are in cents for 100 million tokens."""
        kinds = zip(("prompt", "completion", "cached_prompt"), self.price, strict=False)
        card = self.card() | {f"{kind}_text_token_price": round(p * 1e4) for kind, p in kinds}
        card |= {
            "aliases": [],
            "input_modalities": self.modalities(),
            "output_modalities": ["text"],
        }
        return super().listing() | {
            "/v1/language-models": {"models": [card]},
            f"/v1/language-models/{self.model}": card,
        }

    def card(self):
        return super().card() | {"context_length": self.window}

    def bad_key(self):
        why = "Incorrect API key provided. You can obtain an API key from https://console.x.ai."
        return Refuse(400, {"code": "Client specified an invalid argument", "error": why})

    def no_model(self, name):
        why = f"The model {name} does not exist or your team does not have access to it."
        return Refuse(404, {"code": "Some requested entity was not found", "error": why})

    def no_credit(self):
        why = (
            "Your team has either used all available credits or reached its monthly spending limit."
        )
        code = "The caller does not have permission to execute the specified operation"
        return Refuse(403, {"code": code, "error": why})


class OpenRouter(Compatible):
    model, prefix, chat_format = "anthropic/claude-sonnet-5.5", "/api/v1", dialects.OpenRouterChat
    open_listing = True

    def listing(self):
        kinds = ("prompt", "completion", "input_cache_read", "input_cache_write")
        prices = zip(kinds, self.price, strict=True)
        card = {"id": self.model, "name": self.model, "created": _CREATED}
        card |= {
            "context_length": self.window,
            "pricing": {kind: f"{price / 1e6:.10f}" for kind, price in prices},
            "top_provider": {
                "context_length": self.window,
                "max_completion_tokens": self.max_output,
            },
            "architecture": {"input_modalities": self.modalities(), "output_modalities": ["text"]},
            "supported_parameters": ["max_tokens", "stop", "tools", "tool_choice"]
            + (["reasoning", "include_reasoning"] if self.thinking else ["temperature"]),
        }
        return {"/api/v1/models": {"data": [card]}}

    def _refuse(self, status, message):
        return Refuse(status, {"error": {"message": message, "code": status}})

    def bad_key(self):
        return self._refuse(401, "User not found.")

    def no_model(self, name):
        return self._refuse(400, f"{name} is not a valid model ID")

    def no_path(self, path):
        return self._refuse(404, "Not Found")

    def no_credit(self):
        why = "Insufficient credits. Add more using https://openrouter.ai/settings/credits"
        return self._refuse(402, why)


class DeepSeek(Compatible):
    model, prefix, chat_format = "deepseek-v4-pro", "", dialects.DeepSeekChat

    @property
    def formats(self):
        return super().formats | {"/v1/chat/completions": self.chat_format}

    def listing(self):
        card = {"id": self.model, "object": "model", "owned_by": "deepseek"}
        return {path: {"object": "list", "data": [card]} for path in ("/models", "/v1/models")}

    def bad_key(self):
        why = "Authentication Fails, Your api key: **** is invalid"
        return Refuse(401, chat.error(why, "authentication_error", code="invalid_request_error"))

    def no_model(self, name):
        return Refuse(400, chat.error("Model Not Exist", code="invalid_request_error"))

    def no_path(self, path):
        return Refuse(404, "")

    def no_credit(self):
        body = chat.error("Insufficient Balance", "unknown_error", code="invalid_request_error")
        return Refuse(402, body)


class LMStudio(Compatible):
    """`window` is the length that the model is loaded with. It wants no key unless given one."""

    model, chat_format = "qwen/qwen3.8-27b", dialects.LMStudioChat
    key, window, max_window = None, 32_768, 262_144

    def admits(self, target, headers):
        return not self.key or super().admits(target, headers)

    def listing(self):
        plain = {"id": self.model, "object": "model", "owned_by": "organization_owner"}
        old = {"id": self.model, "object": "model", "type": "vlm" if self.vision else "llm"}
        old |= {"state": "loaded", "capabilities": ["tool_use"]}
        old |= {"max_context_length": self.max_window, "loaded_context_length": self.window}
        new = {"type": "llm", "key": self.model, "max_context_length": self.max_window}
        new["loaded_instances"] = [{"id": self.model, "config": {"context_length": self.window}}]
        new["capabilities"] = {"vision": self.vision, "trained_for_tool_use": True}
        return {
            "/v1/models": {"object": "list", "data": [plain]},
            "/api/v0/models": {"object": "list", "data": [old]},
            f"/api/v0/models/{self.model}": old,
            "/api/v1/models": {"models": [new]},
        }

    def no_model(self, name):
        why = f'Invalid model identifier "{name}". Please specify a valid downloaded model.'
        return Refuse(400, chat.error(why, param="model", code="model_not_found"))

    def no_path(self, path):
        return Refuse(200, {"error": f"Unexpected endpoint or method. ({path})"})


SERVICES = {
    each.__name__.lower(): each
    for each in (OpenAI, Azure, Anthropic, Bedrock, Vertex, *Compatible.__subclasses__())
}
