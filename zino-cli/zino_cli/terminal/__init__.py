"""What is shown to the user and asked of them, such that no model or tool can forge it."""
