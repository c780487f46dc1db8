"""What ZINO's services share: the wire, messages, configuration and the service skeleton.

Private to ZINO. Other programs use the socket (docs/protocol.md).
"""

__version__ = "0.1.0"
PROTOCOL = 2
"""Of the private calls between the daemon and its services. A release that changes them adds 1."""
