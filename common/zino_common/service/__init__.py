"""What every long-running process of ZINO's has: its loop, its log and its supervisor."""
