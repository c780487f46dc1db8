"""A model for the contract's cases: a strict stand-in that follows a script, or a live one."""

import dataclasses
import os
import uuid
from pathlib import Path

from zino_common.config.presets import presets
from zino_common.config_file import loader

from .providers import serve

STAND_INS = {
    "openai": ("openai", "gpt-6-luna", {"wire": "responses"}),
    "openai-chat": ("openai", "gpt-5.4-mini", {}),
    "azure": ("azure", "gpt-6-luna", {}),
    "anthropic": ("anthropic", "claude-haiku-5-5", {}),
    "bedrock-claude": ("bedrock", "anthropic.claude-haiku-5-5", {}),
    "bedrock-gpt": ("bedrock", "openai.gpt-6-luna", {}),
    "bedrock-oss": ("bedrock", "openai.gpt-oss-120b", {}),
    "gemini": ("gemini", "gemini-3.8-flash", {}),
    "vertex": ("vertex", "gemini-3.8-flash", {}),
    "mistral": ("mistral", "mistral-small-latest", {}),
    "groq": ("groq", "openai/gpt-oss-120b", {}),
    "xai": ("xai", "grok-4.3", {}),
    "openrouter": ("openrouter", "anthropic/claude-haiku-5.5", {}),
    "deepseek": ("deepseek", "deepseek-flash", {}),
    "lmstudio": ("lmstudio", "qwen/qwen3-32b", {}),
}
"""The provider, the model, and more of ZINO's settings."""


def live_models(path):
    """Those of a configuration file, or else each provider's whose usual key is exported."""
    if path:
        models = loader.load(Path(path)).models
        return {
            alias: dataclasses.asdict(dataclasses.replace(model, fallback=[]))
            for alias, model in models.items()
            if alias != "embedding"
        }
    return {
        name: {"provider": name, "model": preset.suggested_model}
        for name, preset in presets().items()
        if preset.suggested_model and os.environ.get(preset.key_name)
    }


class Target:
    """Made the default model of a running ZINO. A live one has no `server`, and needs no script."""

    def __init__(self, zino, settings, server=None):
        self.zino, self.settings, self.server = zino, settings, server
        self.project = uuid.uuid4().hex  # Or a model would recall another case's answer.
        self.configure()

    @classmethod
    def stand_in(cls, zino, name, model=None, **options):
        provider, usual, more = STAND_INS[name]
        usual_options = {"key": "sk-for-the-stand-in", "max_output": 128_000}
        server = serve(provider, model=model or usual, **usual_options | options)
        settings = {"provider": provider, "model": model or usual, "base_url": server.url}
        return cls(zino, settings | {"api_key": server.key, "retries": 0} | more, server)

    def configure(self, **more):
        self.zino.configure(models={"default": self.settings | more})
        reloaded = self.zino.op("config.reload")
        assert reloaded["type"] == "done", reloaded

    def script(self, *replies):
        if self.server:
            self.server.script(*replies)

    def status(self):
        return self.zino.op("model.list")["models"][0]

    def turn(self, message, lent=(), run=None, **fields):
        """Its events. `run` gets the name and arguments of each lent call, and gives its result."""
        events, fields = [], {"project": self.project} | fields
        with self.zino.connect() as client:
            client.socket.settimeout(None if self.server is None else 60)
            client.send(id=1, op="turn.run", message=message, lend={"tools": list(lent)}, **fields)
            while not events or events[-1]["type"] == "tool_call":
                events += client.until("tool_call", "done", "error")
                if (last := events[-1])["type"] == "tool_call":
                    text = run(last["name"], last["arguments"])
                    self.zino.op("tool.result", handle=last["handle"], ok=True, text=text)
        return events

    def answer(self, message, *arguments, **fields):
        done = self.turn(message, *arguments, **fields)[-1]
        assert done.get("stop_reason") == "answer", done
        return done

    def close(self):
        if self.server:
            self.server.close()
            assert not self.server.faults, self.server.faults  # Stepping down could hide these.
