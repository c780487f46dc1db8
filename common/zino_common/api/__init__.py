"""The operations and events that clients use. Public: docs/protocol.md. Add, never reshape."""

# ruff: noqa: F403
from .authority import *
from .bundles import *
from .channels import *
from .daemon import *
from .jobs import *
from .knowledge import *
from .lending import *
from .mcp import *
from .memory import *
from .models import *
from .preferences import *
from .roles import *
from .scope import *
from .store import *
from .teams import *
from .tokens import *
from .training import *
from .turns import *
from .workflows import *
from .workspace import *
