"""Debian guests with a real systemd, for the tests of the packages."""
