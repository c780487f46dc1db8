"""The system-prompt builder."""
