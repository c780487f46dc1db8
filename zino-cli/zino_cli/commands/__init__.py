"""One module for each group of commands. The function NAME_command runs the command NAME."""
