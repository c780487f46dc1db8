"""Strict stand-ins for hosted model providers, written from their SDKs and documentation."""

from support.providers.services import SERVICES


def serve(name, **options):
    """Starts the named provider on loopback. The options are the fields of `Provider`."""
    return SERVICES[name](**options)
