"""--here: a zino-exc of the user's own works in the current folder."""
