"""The files of the user's own that go with a request. No service can read them."""
