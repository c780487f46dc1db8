"""The failures that a user can act on."""


class LocalModelError(Exception):
    """Says what failed and what to do next; show it without a traceback."""


class RefusedError(LocalModelError):
    """The hub answers, but won't give out this model. Trying again won't help."""


class TooLargeError(LocalModelError):
    """This machine lacks the memory or the disk for this model. Another may fit."""
