"""A turn's record, and what is made of it for a model."""
