"""Changes to the host with nobody at a terminal: proposals, root's actions, and a chat's yes."""
