"""The operations between the daemon and its services. Private: both ends are one release."""

# ruff: noqa: F403
from typing import TYPE_CHECKING

from ..lazy import load_on_demand

if TYPE_CHECKING:
    from .agr import *
    from .builders import *
    from .daemon import *
    from .exc import *
    from .forgetting import *
    from .here import *
    from .mem import *
    from .rtr import *
    from .service import *
    from .shared import *
    from .workflows import *
else:
    load_on_demand(__name__)
