"""`python3 -m zino_daemon.reload SOCKET`: the unit's ExecReload, which must work without zino-cli.

SIGHUP reloads too, but can't tell systemd that the new configuration was refused.
"""

import sys

from zino_common.errors import ZinoError
from zino_sdk.client import blocking

if __name__ == "__main__":
    try:
        blocking.call(sys.argv[1], "config.reload")
    except ZinoError as error:
        sys.exit(error.message)
