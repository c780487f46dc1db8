"""What zino-host and those who call it have in common."""
