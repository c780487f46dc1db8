"""A turn, from its acceptance to its end. Begin with pipeline.py."""
