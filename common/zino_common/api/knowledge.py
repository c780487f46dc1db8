"""Documents that can be searched and cited."""
