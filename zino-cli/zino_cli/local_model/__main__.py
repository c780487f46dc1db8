"""For `zino-cli setup` and zino-model.service: `install FOLDER`, or `serve FOLDER PORT`."""

import os
import signal
import sys
from pathlib import Path

from . import ConsoleReport, LocalModelError, install
from .ollama import Layout, environment

try:
    match sys.argv[1:]:
        case ["install", folder]:
            signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
            install(Path(folder), ConsoleReport())
        case ["serve", folder, port]:
            layout = Layout(Path(folder))
            os.execle(layout.program, layout.program, "serve", environment(layout, int(port)))
        case _:
            sys.exit(__doc__)
except (LocalModelError, OSError) as error:
    sys.exit(str(error))
