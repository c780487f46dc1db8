"""`unit_status`: the state of systemd units, why one fails, and a plan that would mend it."""
