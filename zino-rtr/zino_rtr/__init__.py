"""The router: the only service that talks to model APIs and holds their keys."""

import sys

# Where rich, click and pygments are installed, httpx would load them all for its own command.
sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
