"""What the tests share: a scripted model server, and a real ZINO to drive."""
