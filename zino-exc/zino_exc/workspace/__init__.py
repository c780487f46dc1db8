"""The folders that calls work in: their files, their history and undo."""
