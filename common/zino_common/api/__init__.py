"""The operations and events that clients use. Public: docs/protocol.md. Add, never reshape."""

# ruff: noqa: F403
from typing import TYPE_CHECKING

from ..lazy import load_on_demand

if TYPE_CHECKING:
    from .authority import *
    from .bridge import *
    from .channels import *
    from .daemon import *
    from .events import *
    from .forgetting import *
    from .jobs import *
    from .knowledge import *
    from .memory import *
    from .models import *
    from .notes import *
    from .outbox import *
    from .plans import *
    from .projects import *
    from .prompts import *
    from .roles import *
    from .scope import *
    from .tools import *
    from .turns import *
    from .users import *
    from .workflows import *
    from .workspace import *
else:
    load_on_demand(__name__)
