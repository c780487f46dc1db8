"""The agent runtime: finds calls in model output, has them run, and continues."""
