"""Writes etc/models.json anew from LiteLLM's table of models: `make models`.

The table is read from LiteLLM's newest wheel, which is downloaded but neither installed nor run.
"""

import datetime
import json
import re
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path
from typing import Any

from zino_common.config.settings import EFFORTS

Entry = dict[str, Any]

TARGET = Path(__file__).parents[1] / "etc/models.json"
_IN_WHEEL = "litellm/model_prices_and_context_window_backup.json"
_PRESETS = {
    **{name: name for name in ("openai", "anthropic", "gemini", "deepseek", "mistral")},
    **{name: name for name in ("groq", "xai", "azure")},
    "bedrock_mantle": "bedrock",
    "vertex_ai": "vertex",
    "vertex_ai-language-models": "vertex",
}
_RATES = {
    "input": "input_cost_per_token",
    "output": "output_cost_per_token",
    "cached_input": "cache_read_input_token_cost",
    "cache_write": "cache_creation_input_token_cost",
}
_FACTS = {
    "window": "max_input_tokens",
    "max_output": "max_output_tokens",
    "vision": "supports_vision",
    "tools": "supports_function_calling",
    "temperature": "supports_sampling_params",
    "breakpoints": "supports_prompt_cache_breakpoint",
}
_TIER = re.compile(r"input_cost_per_token_above_(\d+)k_tokens")


def converted(table: dict[str, Entry]) -> dict[str, Entry]:
    """By PRESET/MODEL. Entries for one region are left out."""
    models = {}
    for key, entry in table.items():
        preset = _PRESETS.get(entry.get("litellm_provider", ""))
        name = key.partition("/")[2] or key
        regional = "/" in name and preset != "groq"
        if preset and not regional and entry.get("mode") in ("chat", "responses", "embedding"):
            models[f"{preset}/{name}"] = _facts(entry, preset)
    return dict(sorted(models.items()))


def _facts(entry: Entry, preset: str) -> Entry:
    facts = {ours: entry.get(theirs) for ours, theirs in _FACTS.items()}
    facts |= {"prices": _prices(entry), "efforts": _efforts(entry)}
    if entry.get("supports_reasoning") and "supports_assistant_prefill" in entry:
        # Only Claude's thinking has these two kinds.
        claude = preset in ("anthropic", "bedrock")
        facts["adaptive"] = bool(entry.get("supports_adaptive_thinking")) if claude else None
    known = {key: value for key, value in facts.items() if value is not None}
    return known | {key: int(known[key]) for key in ("window", "max_output") if key in known}


def _prices(entry: Entry) -> Entry | None:
    """A zero is as often a blank as a gift, so it stays unknown."""
    prices = _rates(entry, "")
    if entry["mode"] == "embedding":
        prices["output"] = 0
    if not {"input", "output"} <= prices.keys():
        return None
    if tier := min((int(found[1]) for key in entry if (found := _TIER.fullmatch(key))), default=0):
        longer = prices | _rates(entry, f"_above_{tier}k_tokens")
        prices["long_prompt"] = longer | {"above": tier * 1000}
    return prices


def _rates(entry: Entry, suffix: str) -> Entry:
    given = {ours: entry.get(theirs + suffix) for ours, theirs in _RATES.items()}
    return {key: round(rate * 1e6, 6) for key, rate in given.items() if rate}


def _efforts(entry: Entry) -> list[str] | None:
    """Those that the table doesn't rule out. The server is the judge of the rest."""
    if levels := entry.get("reasoning_effort_levels"):
        return [level for level in EFFORTS if level in levels]
    if not entry.get("supports_reasoning"):
        return [] if entry.get("supports_reasoning") is False else None
    usual = {"low", "medium", "high"} | (set() if entry.get("thinking_always_on") else {"none"})
    return [
        each for each in EFFORTS if entry.get(f"supports_{each}_reasoning_effort", each in usual)
    ]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        download = ["download", "--quiet", "--no-deps", "--only-binary", ":all:", "--dest", folder]
        subprocess.run([sys.executable, "-m", "pip", *download, "litellm"], check=True)
        (wheel,) = Path(folder).iterdir()
        with zipfile.ZipFile(wheel) as archive:
            models = converted(json.loads(archive.read(_IN_WHEEL)))
    source = f"LiteLLM {wheel.name.split('-')[1]}"
    head = json.dumps({"date": datetime.date.today().isoformat(), "source": source})
    # A line for each model, so that a refresh reads well as a diff.
    lines = ",\n".join(json.dumps({name: facts})[1:-1] for name, facts in models.items())
    TARGET.write_text(f'{head[:-1]}, "models": {{\n{lines}\n}}}}\n')
    print(f"{TARGET}: {len(models)} models from {source}")


if __name__ == "__main__":
    main()
