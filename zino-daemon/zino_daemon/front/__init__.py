"""What clients reach: the socket, and every operation on it."""
