"""Exit statuses. Public."""

OK = 0
FAILED = 1
USAGE = 2
LIMIT = 3
NOT_PERMITTED = 4
UNREACHABLE = 69
INTERRUPTED = 130


def for_error(code: str) -> int:
    statuses = {
        "usage": USAGE,
        "bad_request": USAGE,
        "budget": LIMIT,
        "forbidden": NOT_PERMITTED,
        "daemon_unreachable": UNREACHABLE,
        "stopping": UNREACHABLE,
        "cancelled": INTERRUPTED,
    }
    return statuses.get(code, FAILED)


def for_stop(reason: str) -> int:
    return {"answer": OK, "cancelled": INTERRUPTED}.get(reason, LIMIT)
