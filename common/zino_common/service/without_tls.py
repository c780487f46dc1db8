"""Import this first in a process that makes no TLS connection through asyncio.

asyncio loads OpenSSL only if it can, which costs each process 1.5 MiB. `ssl` stays importable.
"""

import importlib
import sys

if "ssl" not in sys.modules:
    sys.modules["ssl"] = None  # type: ignore[assignment]
    try:
        importlib.import_module("asyncio")
    finally:
        del sys.modules["ssl"]
