"""The machine: how many threads a call may use."""
