"""What a long-running process has: its loop, its log, its supervisor and its links to others."""
