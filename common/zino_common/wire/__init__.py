"""Operations and messages between processes: framing, calls, sockets and TLS."""
