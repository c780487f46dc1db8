"""The REST server and the web page: a client of the daemon for those who hold a token."""
