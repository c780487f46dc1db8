"""Carries out a plan on the host, as a transaction that can be taken back.

It is a program of its own, so that one sudo covers a whole plan, and so that the plan ends well
when zino-cli or the terminal is gone. It runs as root, and at boot, so it needs only the standard
library and the modules at the top of zino_common.
"""

SYSTEM_FOLDER = "/var/lib/zino-plans"
"""For the records of plans that ran through sudo, in a folder for each user's number."""
OPEN, REVERTED = ".open", ".reverted"
"""Markers beside a record, so that one listing finds those that need someone's attention."""
