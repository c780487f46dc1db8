"""The settings, and the files that they and the prompts are read from."""
