"""Running a workflow from here."""
