"""Check, time and report rows. Nothing here knows a particular suite or peer."""
