"""What passes between processes: frames, calls and sockets; HTTP and server-sent events."""
