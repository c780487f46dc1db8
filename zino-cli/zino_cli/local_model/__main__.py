"""For `zino-cli setup` and zino-model.service: `install FOLDER`, or `serve FOLDER PORT`."""

import os
import signal
import sys
from pathlib import Path

from . import ConsoleReport, LocalModelError, install, server_command

try:
    match sys.argv[1:]:
        case ["install", folder]:
            signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
            install(Path(folder), ConsoleReport())
        case ["serve", folder, port]:
            command = server_command(Path(folder), int(port))
            os.execve(command.argv[0], command.argv, command.environment)
        case _:
            sys.exit(__doc__)
except (LocalModelError, OSError) as error:
    sys.exit(str(error))
