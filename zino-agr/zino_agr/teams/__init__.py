"""What the tools for skills, sub-agents and teams mean."""
