"""Setting an installation up, backing it up, and finding what is wrong with it."""
