"""What each tool is, and the code of those that are built in."""
