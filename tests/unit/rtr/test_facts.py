import importlib.util
import json

import pytest

from support import CHECKOUT
from zino_common import files
from zino_common.config.presets import presets
from zino_common.config.settings import LongPrompt, Prices
from zino_common.typed import decode
from zino_rtr import model_list
from zino_rtr.facts import Facts, choose_profile, from_table, nearest_effort


def test_every_entry_of_the_table_can_be_read():
    table = json.loads((files.shipped() / "models.json").read_text())
    assert len([decode(Facts, entry) for entry in table["models"].values()]) > 100
    assert {name.partition("/")[0] for name in table["models"]} <= presets().keys()


@pytest.mark.parametrize(
    "provider",
    [name for name, p in presets().items() if p.suggested_model and name != "openrouter"],
)
def test_each_suggested_model_has_a_window_and_a_price(provider):
    facts = from_table(provider, presets()[provider].suggested_model)
    assert facts.window >= 100_000 and facts.prices.input > 0 and facts.tools


def test_the_public_table_is_converted_and_its_zeros_stay_unknown():
    spec = importlib.util.spec_from_file_location("refresh", CHECKOUT / "scripts/refresh_models.py")
    spec.loader.exec_module(refresh := importlib.util.module_from_spec(spec))
    usual = {"litellm_provider": "azure", "mode": "chat", "output_cost_per_token": 2e-6}
    dear = {"input_cost_per_token": 1e-6, "input_cost_per_token_above_200k_tokens": 3e-6}
    table = {
        "azure/a": usual | dear | {"max_input_tokens": 9e5, "supports_reasoning": False},
        "azure/eu/a": usual | dear,
        "azure/b": usual | {"input_cost_per_token": 0},
        "azure/c": usual | {"mode": "image_generation"},
    }
    models = {name: decode(Facts, entry) for name, entry in refresh.converted(table).items()}
    prices = Prices(1, 2, long_prompt=LongPrompt(3, 2, above=200_000))
    assert models == {"azure/a": Facts(900_000, efforts=[], prices=prices), "azure/b": Facts()}


@pytest.mark.parametrize(
    ("pricing", "prices"),
    [
        ({"prompt": "0.000002", "completion": "0.00001"}, Prices(2, 10)),
        ({"prompt": "0", "completion": "0"}, Prices(0, 0)),
        ({"prompt": "-1", "completion": "-1"}, None),
        ({"prompt": "nan", "completion": "1"}, None),
        ({"input": 0.2, "output": 0.2}, None),
    ],
    ids=["priced", "free", "varying", "no number", "another's units"],
)
def test_a_listed_price_is_taken_only_if_it_is_one(pricing, prices):
    assert model_list.facts_of({"pricing": pricing}, priced=True).prices == prices


def test_flags_where_others_have_objects_do_not_cost_the_window():
    able = {"thinking": True, "reasoning_effort": True, "effort": True}
    entry = {"context_length": 9000, "capabilities": able, "architecture": "llama", "meta": []}
    assert model_list.facts_of(entry, priced=False).window == 9000


def test_a_listed_price_keeps_the_tables_rates_for_long_prompts_only_if_they_agree():
    tabled = Facts(prices=Prices(1, 2, long_prompt=LongPrompt(3, 4, above=10)))
    assert Facts(prices=Prices(1, 2)).over(tabled).prices == tabled.prices
    assert Facts(prices=Prices(5, 6)).over(tabled).prices == Prices(5, 6)


@pytest.mark.parametrize(
    ("wanted", "offered", "given"),
    [
        ("max", ["low", "high"], "high"),
        ("medium", ["low", "high"], "high"),
        ("minimal", ["none", "high"], "high"),
        ("none", ["low", "high"], "low"),
        ("high", [], None),
    ],
)
def test_a_model_gets_the_nearest_effort_that_it_has(wanted, offered, given):
    assert nearest_effort(wanted, offered) == given


@pytest.mark.parametrize(
    ("name", "told", "window", "profile"),
    [
        ("qwen3:4b", None, 262_144, "small"),
        ("SmolLM2-360M-Instruct", None, 32_768, "small"),
        ("gemma3n:e4b", None, 32_768, "small"),
        ("Llama-3.3-70B-Instruct-Q4_K_M", None, 8192, "capable"),
        ("qwen3-30b-a3b", None, 32_768, "capable"),
        ("mixtral-8x7b", None, 32_768, "capable"),
        ("qwen2.5-turbo-1m", None, 32_768, "capable"),
        ("claude-haiku-4-5", None, 200_000, "capable"),
        ("q4.gguf", 3 * 10**9, 65_536, "small"),
        ("distilled-from-7b", 32 * 10**9, 8192, "capable"),
        ("unknown", None, 8192, "small"),
        ("llama-70b", None, 4096, "small"),
    ],
)
def test_the_size_decides_and_else_the_window(name, told, window, profile):
    assert choose_profile(name, told, window) == profile
