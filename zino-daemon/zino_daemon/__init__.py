"""The front door and referee: knows the caller, routes every call, records every turn."""
