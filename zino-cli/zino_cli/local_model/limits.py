"""What to tell the user that a small model can and can't do."""

SMALL = (
    "It can do everyday tasks of one to three steps, but not open-ended repairs or long pieces of "
    "coding. It makes mistakes, so check what matters."
)
WEAK = (
    "It can do a simple task of one step, but often fails at two, and it makes things up. "
    "Check everything that it says it found or did."
)


def limits_by_size(parameters: int) -> str | None:
    """For a model of which nothing else is known. None if it is large, or its size is unknown."""
    if not 0 < parameters < 10e9:
        return None
    return WEAK if parameters < 2.5e9 else SMALL


def caution(name: str, limits: str) -> str:
    return f"{name} is a small model. {limits}"
