"""Setting an installation up, and judging its configuration."""
