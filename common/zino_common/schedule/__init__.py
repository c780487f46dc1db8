"""When a job is due, by cron, an interval or a time. No I/O."""
