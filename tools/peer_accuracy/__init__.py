"""Compares fastact's errors with those of other libraries. docs/dev/sweep.md gives the method."""
