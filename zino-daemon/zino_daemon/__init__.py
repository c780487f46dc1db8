"""The central daemon: knows the caller, routes every call, records every turn."""
