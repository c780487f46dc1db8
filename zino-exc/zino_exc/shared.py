"""What all calls have in common, under one configuration."""

from dataclasses import dataclass

from zino_common import ops
from zino_common.places import Places

from .definitions import Executor
from .keeper import Keeper
from .network.secrets import Secrets
from .packages import Registries
from .shells import Shells
from .spares import Spares
from .workspaces import Workspaces


@dataclass
class Shared:
    settings: ops.Configuration
    executors: dict[str, Executor]
    workspaces: Workspaces
    registries: Registries
    secrets: Secrets
    spares: Spares
    # These outlast a reload.
    keeper: Keeper
    shells: Shells
    slots: Places
