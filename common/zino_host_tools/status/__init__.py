"""The views of the tool `host_status`."""
