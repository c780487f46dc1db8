"""What forgetting means wherever a text is kept: how it is found, and what takes its place."""
