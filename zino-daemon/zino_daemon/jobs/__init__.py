"""Jobs: messages that are sent for their owners, by a schedule or on demand."""
