"""Run as `python3 -IBS FOLDER`, with an order on its input, or a record's folder for the timer."""

import sys
from pathlib import Path

if __name__ == "__main__":
    sys.path[:] = [*sys.path[1:], str(Path(__file__).parent.parent)]
    from zino_plans import orders

    if sys.argv[1:]:
        orders.wait_for_confirmation(sys.argv[1])
    else:
        orders.serve()
