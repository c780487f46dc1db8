"""Whether one of ZINO's packages is installed."""

import importlib.util


def is_installed(name: str) -> bool:
    """`name` is what follows "zino-"."""
    # A removed package can leave its folder behind, which has no origin.
    spec = importlib.util.find_spec(f"zino_{name}")
    return spec is not None and spec.origin is not None
