"""What the tests of the packages add to a guest: ZINO's users, a scripted model, a terminal."""
