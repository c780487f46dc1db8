"""What clients reach: the socket, and every operation on it, in one class for each subject."""
