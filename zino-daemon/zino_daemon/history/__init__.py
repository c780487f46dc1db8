"""What the daemon hands to zino-mem, and when."""
