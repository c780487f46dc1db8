"""Rules, and the patterns that they name hosts, paths and addresses by."""
