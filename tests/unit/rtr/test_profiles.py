import pytest

from zino_rtr.profiles import choose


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
    assert choose(name, told, window) == profile
