"""Finding why a unit failed, and keeping what was found."""
