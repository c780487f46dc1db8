"""What all calls have in common, under one configuration."""

from dataclasses import dataclass

from zino_common import ops
from zino_common.fair_semaphore import FairSemaphore

from ..network.secrets import Secrets
from ..sandbox.packages import Registries
from ..sandbox.spares import Spares
from ..workspace.workspace_ops import Keeper
from ..workspace.workspaces import Workspaces
from .definitions import Executor
from .shells import Shells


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
    slots: FairSemaphore
