"""Strict stand-ins for hosted model providers, written from their SDKs and documentation.

The SDKs' types are checked as installed. Many of the other rules, and the words of most refusals,
were recalled from documentation and bug reports, and none was tried against a live service.
"""

from support.providers.services import SERVICES


def serve(name, **options):
    """Starts the named provider on loopback. The options are the fields of `Provider`."""
    return SERVICES[name](**options)
