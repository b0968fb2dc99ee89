"""The one path from a call's arguments to a job for the C core. It takes only plain arrays."""
