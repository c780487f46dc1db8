"""Debian guests with a real systemd, for the tests of the packages and the repair benchmark."""


class GuestError(Exception):
    """A guest couldn't be made or booted, or a command failed in it."""
