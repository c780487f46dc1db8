"""The operations between the daemon and its services. Private: both ends are one release."""

# ruff: noqa: F403
from .agr import *
from .builders import *
from .daemon import *
from .exc import *
from .mem import *
from .rtr import *
from .service import *
from .shared import *
from .workflows import *
