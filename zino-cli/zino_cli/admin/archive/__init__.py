"""A backup: one gzipped tar of an installation's configuration and state.

manifest.json    first: the format, ZINO's version and the time
config/          next: zino.yaml, whatever it was called, and what lies beside it
state/SERVICE/   last: databases as snapshots, and all other files as they were
"""
