"""What belongs to the process: how many threads a call may use, and its caches."""
