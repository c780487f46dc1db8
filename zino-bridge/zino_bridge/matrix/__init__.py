"""The parts of services/matrix.py."""
