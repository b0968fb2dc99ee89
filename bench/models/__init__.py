"""Time whole models with fastact, and with rivals in its place: `python -m bench.models`."""
