"""Care of data: backups, their restoring, and signed archives of an exam. Both kinds of file are bundles."""
