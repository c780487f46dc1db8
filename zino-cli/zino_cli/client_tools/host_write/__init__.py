"""Acts on the host as the caller. Each step is approved here, whatever the daemon says."""
